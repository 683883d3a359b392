#include "source/kernel/layout.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <set>

#include "base/pages.h"
#include "query/limits.h"
#include "query/terms.h"

namespace sdt::kernel {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;
constexpr std::uint64_t kMaxLateSites = 1 << 20;
constexpr std::uint64_t kMaxCounters = 1 << 20;
// A table takes 16 bytes for each entry that it could hold, and time to clear them.
constexpr std::uint32_t kFewStarts = 1 << 16;
constexpr std::uint32_t kManyStarts = 1 << 20;
constexpr std::uint32_t kMostStarts = 1 << 22;
constexpr std::uint32_t kShortTexts = 256;
constexpr std::uint64_t kBytesForLongStarts = 256 * kMebibyte;
constexpr std::uint64_t kBytesForWorkspaces = kMebibyte;
constexpr std::uint64_t kCellsPerHistogram = 4;
// Sites mostly share their programs.
constexpr std::uint64_t kStepsPerLateSite = 4;
constexpr std::uint64_t kFewestLateSteps = 16384;

bool is_for_events(const Question& question) { return question.answer == Question::Answer::events; }

bool has_go_sites(const Planner& planner) {
  const auto sites = planner.sites().all();
  return std::any_of(sites.begin(), sites.end(),
                     [](const SitePlan* plan) { return plan->site.in_function.is_go; });
}

// A file that comes later may have what these need.
std::uint32_t features_of_functions(const Question& question) {
  std::uint32_t features = 0;
  for (const auto* descriptions : {&question.probes, &question.ends, &question.during,
                                   &question.until, &question.also_recorded}) {
    for (const Description& each : *descriptions) {
      if ((!each.is_marker || each.position) && question.has_scopes) features |= HIT_GOROUTINES;
      if (!each.is_marker && each.returns && !question.only_counts_sites()) {
        features |= HIT_TAIL_CALLS;
      }
    }
  }
  return features;
}

std::uint32_t features_of(const Planner& planner) {
  std::uint32_t features = 0;
  for (const hit_test& test : planner.tests()) {
    features |= HIT_FILTERS | (test.kinds[HIT_TEXT].op != HIT_TEST_MISFIT ? HIT_TEXT_TESTS : 0);
  }
  for (const Question& question : planner.questions()) {
    features |= features_of_functions(question);
    if (question.has_scopes) features |= HIT_SCOPES;
    if (!question.during.empty()) features |= HIT_DURING;
    if (question.may_match) features |= HIT_MATCHING | HIT_KEYS;
    if (question.stack) features |= HIT_STACKS;
    if (Terms(question).may_work_on_texts()) features |= HIT_TEXT_WORK | HIT_KEYS;
    if (!question.has_table()) continue;
    features |= HIT_TOTALS | (Terms(question).key_count > 0 ? HIT_KEYS : 0);
  }
  return features;
}

Layout::Work work_of(const Planner& planner, std::uint32_t features) {
  if (!planner.any(std::not_fn(&Question::only_counts_sites))) return Layout::Work::counts;
  return features == 0 ? Layout::Work::sends : Layout::Work::any;
}

void size_records(const Planner& planner, std::uint32_t cpu_count, Layout& layout) {
  // The strings of a site that comes later share this room, and are cut where it runs out.
  const std::uint32_t fewest = planner.options().wait ? 4 : 1;
  const TextCounts texts = count_texts(planner);
  bpf::config& config = layout.config;
  const hit_limits& limits = config.limits = make_limits(
      planner, {std::max(texts.at_any_site, fewest), std::max(texts.at_a_start, fewest)},
      kStackSnapshotBytes);
  const std::uint32_t longest_copy =
      std::max({limits.string_size, limits.start_size, std::uint32_t{bpf::PAGE_BYTES},
                limits.stack_size != 0 ? std::uint32_t{bpf::LONGEST_STACK_RECORD} : 0});
  layout.workspace_size = hit_whole_words(bpf::HIT_BYTES + 2 * bpf::HEAD_ROOM + limits.area_size +
                                          limits.start_size + longest_copy);

  // Each thread that is preempted in the middle of a hit keeps a workspace.
  const std::uint64_t wanted =
      std::max<std::uint64_t>(kBytesForWorkspaces / layout.workspace_size, 32 + 2 * cpu_count);
  config.slot_count =
      layout.work == Layout::Work::counts ? 1 : std::min<std::uint64_t>(wanted, bpf::MAX_SLOTS);
  config.slots_per_cpu = std::max(config.slot_count / cpu_count, 1U);
}

void size_sites(const Planner& planner, std::uint32_t cpu_count, Layout& layout) {
  bpf::config& config = layout.config;
  const std::uint64_t sites = planner.sites().size();
  const std::uint64_t most =
      std::min(planner.options().max_probes, kMaxLateSites) * planner.questions().size();
  config.site_capacity = std::min<std::uint64_t>(std::clamp(most, sites + 1, sites + kMaxLateSites),
                                                 bpf::STOP_FIELD_MASK);
  const std::uint64_t stripes =
      std::clamp<std::uint64_t>(kMaxCounters / config.site_capacity, 1, std::bit_ceil(cpu_count));
  config.count_stripes = planner.any(&Question::counts_by_site) ? std::bit_floor(stripes) : 0;
  if (layout.work == Layout::Work::counts) return;

  std::set<const HitProgram*> programs;
  std::uint64_t steps =
      std::max(kFewestLateSteps, kStepsPerLateSite * (config.site_capacity - sites));
  for (const SitePlan* plan : planner.sites().all()) {
    if (programs.insert(plan->program).second) steps += plan->program->steps.size();
  }
  layout.step_capacity = std::min<std::uint64_t>(
      steps, bpf::STOP_FIELD_MASK >> (layout.config.has_budget != 0 ? 1 : 0));
}

void size_starts(const Planner& planner, Layout& layout) {
  bpf::config& config = layout.config;
  const std::uint32_t of_threads = has_go_sites(planner) ? kManyStarts : kFewStarts;
  if (config.tells_of_threads != 0 || config.tells_of_names != 0 || config.limits.start_size != 0) {
    layout.thread_capacity = of_threads;
  }
  if (config.limits.start_size == 0) return;
  for (const Question& question : planner.questions()) {
    if (question.has_scopes) layout.start_capacity += of_threads;
    if (!question.may_match) continue;
    const std::uint32_t wanted = question.reports_open                  ? kMostStarts
                                 : question.match || question.has_spans ? kManyStarts
                                                                        : kFewStarts;
    layout.match_capacity = std::max(layout.match_capacity, wanted);
  }
  config.short_start_size = hit_texts_at(planner.options().wait ? 8 : 0);
  for (const SitePlan* plan : planner.sites().all()) {
    const HitProgram& program = *plan->program;
    if ((program.first().flags & HIT_IS_START) == 0) continue;
    config.short_start_size =
        std::max(config.short_start_size,
                 hit_texts_at(program.value_count()) + (program.text_count > 0 ? kShortTexts : 0));
  }
  config.short_start_size = std::min(config.short_start_size, config.limits.start_size);
  layout.long_start_capacity =
      std::min<std::uint64_t>(kFewStarts, kBytesForLongStarts / config.limits.start_size);
}

void size_tables(const Planner& planner, Layout& layout) {
  for (const Question& question : planner.questions()) {
    if (!question.has_table()) continue;
    const std::uint32_t keys = Terms(question).key_count;
    layout.key_count = std::max(layout.key_count, keys);
    const std::uint64_t cells = question.has_histograms() ? kCellsPerHistogram : 1;
    const bool has_heads = question.measure && keys > 0;
    layout.cell_capacity += HIT_MAX_ROWS * (cells + (has_heads ? 1 : 0));
  }
}

void size_rings(const Planner& planner, Layout& layout) {
  layout.streams = planner.any(is_for_events) || planner.any(&Question::stack) ||
                   planner.any(&Question::reports_open);
  const bool has_key_texts = layout.key_count > 0 || planner.any(&Question::stack);
  layout.key_ring_size = has_key_texts ? 4 * kMebibyte : page_size();
  if (layout.work == Layout::Work::counts) {
    layout.event_ring_size = page_size();
  } else if (layout.streams) {
    layout.event_ring_size =
        std::clamp(std::bit_ceil(std::uint64_t{256} * layout.config.limits.area_size),
                   8 * kMebibyte, 32 * kMebibyte);
  } else {
    layout.event_ring_size = 2 * kMebibyte;  // for matches that only the host can judge
  }
  layout.config.wake_level = std::max(layout.event_ring_size, layout.key_ring_size) / 16;
}

}  // namespace

Layout make_layout(const Planner& planner, std::uint32_t cpu_count) {
  Layout layout;
  bpf::config& config = layout.config;
  config.features = features_of(planner);
  config.scope_limit = std::max<std::size_t>(planner.scope_limit(), 1);
  config.is_timed = planner.any(is_for_events) || planner.any(&Question::has_pairs);
  config.has_budget = planner.options().has_budget;
  config.tells_of_threads = planner.any(&Question::is_recorded) || planner.any(&Question::is_tree);
  config.tells_of_names = planner.any(&Question::needs_names);
  layout.work = work_of(planner, config.features);
  size_records(planner, cpu_count, layout);
  size_sites(planner, cpu_count, layout);
  size_starts(planner, layout);
  size_tables(planner, layout);
  size_rings(planner, layout);
  return layout;
}

}  // namespace sdt::kernel
