#include "query/limits.h"

#include <algorithm>
#include "host_cpu.h"

namespace sdt {

TextCounts count_texts(const Planner& planner) {
  TextCounts counts;
  for (const SitePlan* plan : planner.sites().all()) {
    const std::uint32_t count = plan->program->text_count;
    counts.at_any_site = std::max(counts.at_any_site, count);
    if ((plan->program->first().flags & HIT_IS_START) == 0) continue;
    counts.at_a_start = std::max(counts.at_a_start, count);
  }
  return counts;
}

hit_limits make_limits(const Planner& planner, TextCounts texts, std::uint32_t stack_size) {
  const std::uint32_t string_size = planner.options().string_size;
  hit_limits limits{.code_address_mask = host_code_address_mask(),
                    .string_size = string_size,
                    .texts = hit_whole_words(texts.at_any_site * string_size),
                    .start_texts = hit_whole_words(texts.at_a_start * string_size),
                    .stack_size = planner.any(&Question::stack) ? stack_size : 0};
  const std::uint32_t stack = limits.stack_size != 0 ? sizeof(hit_snapshot) + stack_size : 0;
  if (planner.any(&Question::has_scopes)) {
    limits.start_size = HIT_MAX_HEAD + limits.start_texts + stack;
  }
  // The end of a pair has a stack of its own only in a timeline.
  const bool has_two_stacks = planner.any(&Question::pairs_by_name);
  limits.area_size =
      limits.texts + std::max(limits.start_size, stack) + (has_two_stacks ? stack : 0);
  return limits;
}

}  // namespace sdt
