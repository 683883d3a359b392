#include "source/kernel/layout.h"

#include <algorithm>
#include <bit>

#include "source/kernel/specs.h"

namespace sdt::kernel {
namespace {

constexpr std::uint64_t kMebibyte = 1 << 20;
constexpr std::uint32_t kStackBytes = 64 * 1024;
constexpr std::uint64_t kMaxLateSites = 1 << 20;
constexpr std::uint64_t kMaxCounters = 1 << 20;
constexpr std::uint64_t kBytesForStarts = 256 * kMebibyte;
constexpr std::uint64_t kBytesForWorkspaces = kMebibyte;
// A row of a histogram takes one entry for each bucket that it uses.
constexpr std::uint64_t kBucketsPerRow = 4;

struct Needs {
  std::uint32_t strings = 0;  // at any one site
  bool evaluator = false;
};

Needs survey(const Question& question, const Planner& planner) {
  Needs needs;
  if (question.only_counts_sites()) return needs;
  // The strings of a site that comes later share this room, and are cut where it runs out.
  needs.strings = planner.selection().wait ? 4 : 1;
  for (std::uint32_t id = 0; id < planner.site_count(); ++id) {
    const SitePlan& plan = planner.site(SiteId{id});
    std::uint32_t strings = 0;
    for (const std::uint8_t index : read_arguments(plan)) {
      strings += plan.site.args[index].type.kind == Kind::string ? 1 : 0;
    }
    needs.strings = std::max(needs.strings, strings);
    needs.evaluator |= needs_evaluator(plan, question);
  }
  return needs;
}

bool tests_text(const Comparison& comparison) {
  return comparison.op == Comparison::Op::is_set ||
         std::holds_alternative<std::string>(comparison.literal);
}

void describe_question(const Question& question, bpf::config& config) {
  const Filter& filter = question.filter;
  config.answer = static_cast<std::uint8_t>(question.answer);
  config.counts_only = question.only_counts_sites();
  config.pairs = question.pairs;
  config.key_count = question.keys.size();
  config.string_size = question.string_size;
  config.stack_size = question.stack ? kStackBytes : 0;
  config.test_count = filter.branches.size();
  config.has_text_tests =
      std::any_of(filter.comparisons.begin(), filter.comparisons.end(), tests_text);
  for (std::size_t i = 0; i < filter.branches.size(); ++i) {
    config.branches[i] = {filter.branches[i].on_true, filter.branches[i].on_false};
  }
}

std::uint32_t round_up_to_8(std::uint32_t size) { return (size + 7) & ~7U; }

void size_records(std::uint32_t strings, std::uint32_t cpu_count, Layout& layout) {
  bpf::config& config = layout.config;
  // With a word to spare, a record reaches this limit only if it needed more.
  config.text_limit = round_up_to_8(sizeof(bpf::record) + bpf::MAX_OPERANDS * sizeof(bpf::value) +
                                    strings * config.string_size + 8);
  const std::uint32_t stack = config.stack_size != 0 ? bpf::REG_COUNT * 8 + config.stack_size : 0;
  config.record_capacity = config.text_limit + stack;
  config.area_limit = config.record_capacity * (config.pairs != 0 ? 2 : 1);
  const std::uint32_t overhang = std::max<std::uint32_t>(config.string_size, bpf::PAGE_BYTES) + 64;
  layout.workspace_size = round_up_to_8(sizeof(bpf::workspace) + config.area_limit + overhang);

  // Each thread that is preempted in the middle of a hit keeps a workspace.
  const std::uint64_t wanted =
      std::max<std::uint64_t>(kBytesForWorkspaces / layout.workspace_size, 32 + 2 * cpu_count);
  config.slot_count = config.counts_only != 0 ? 1 : std::min<std::uint64_t>(wanted, bpf::MAX_SLOTS);
  config.slots_per_cpu = std::max(config.slot_count / cpu_count, 1U);
}

std::uint32_t event_ring_size(const Layout& layout) {
  const bpf::config& config = layout.config;
  if (config.counts_only != 0) return bpf::PAGE_BYTES;
  if (!layout.streams) return 4 * kMebibyte;
  return std::clamp(std::bit_ceil(std::uint64_t{256} * config.record_capacity), 8 * kMebibyte,
                    32 * kMebibyte);
}

}  // namespace

Layout make_layout(const Question& question, const Planner& planner, std::uint32_t cpu_count) {
  Layout layout;
  bpf::config& config = layout.config;
  const Needs needs = survey(question, planner);
  describe_question(question, config);
  size_records(needs.strings, cpu_count, layout);

  const std::uint64_t sites = planner.site_count();
  config.site_capacity = std::min<std::uint64_t>(
      std::clamp<std::uint64_t>(planner.selection().max_probes, sites + 1, sites + kMaxLateSites),
      bpf::STEP_FIELD_MASK);
  const bool counts_by_site =
      question.answer == Question::Answer::count && question.keys.empty() && !question.pairs;
  const std::uint64_t stripes =
      std::clamp<std::uint64_t>(kMaxCounters / config.site_capacity, 1, std::bit_ceil(cpu_count));
  config.count_stripes = counts_by_site ? std::bit_floor(stripes) : 0;

  layout.streams = question.answer == Question::Answer::events || question.stack || needs.evaluator;
  layout.event_ring_size = event_ring_size(layout);
  config.wake_level = layout.event_ring_size / 16;
  if (question.answer != Question::Answer::events && !question.stack && !counts_by_site) {
    const bool has_buckets = question.answer == Question::Answer::histogram;
    layout.row_capacity = kMaxRows * (has_buckets ? kBucketsPerRow : 1);
  }
  if (question.pairs) {
    layout.start_capacity = std::min(kMaxOpenStarts, kBytesForStarts / config.record_capacity);
  }
  return layout;
}

}  // namespace sdt::kernel
