#include "code/indirect_jumps.h"

#include <algorithm>
#include <set>

#include "code/jump_values.h"

namespace sdt {
namespace {

constexpr std::uint64_t kLongestTable = 1 << 16;
constexpr std::int64_t kStepsPerFunction = 4'000'000;

// `is_exact`: every way to the jump goes through this table.
bool is_believable(const JumpTable& table, bool is_exact) {
  return is_exact && table.length && *table.length <= kLongestTable;
}

class JumpFollower {
 public:
  explicit JumpFollower(FlowGraph& graph) : graph_(graph), program_(graph.program()) {}

  std::map<LinkAddr, JumpKind> run() {
    // New code holds new jumps, and new ways to the old ones.
    for (std::size_t known = 0; known != graph_.instructions().size() && budget_ > 0;) {
      known = graph_.instructions().size();
      for (std::size_t i = 0; i < graph_.instructions().size(); ++i) {
        if (graph_.instructions()[i].flow == Flow::indirect_jump) follow(graph_.instructions()[i]);
      }
      if (known == graph_.instructions().size() && has_open_jump() && graph_.has_gaps()) {
        follow_stored_labels();
      }
    }
    for (auto& [address, kind] : kinds_) {
      if (has_stored_labels_ && is_open(address, kind)) kind = JumpKind::computed;
    }
    return std::move(kinds_);
  }

 private:
  bool is_open(LinkAddr address, JumpKind kind) const {
    return kind < JumpKind::unchecked && graph_.starting_at(address)->reference == Reference::none;
  }

  bool has_open_jump() const {
    return std::any_of(kinds_.begin(), kinds_.end(),
                       [&](const auto& jump) { return is_open(jump.first, jump.second); });
  }

  // By value, since following moves the graph's instructions.
  void follow(const Instruction jump) {
    JumpKind& kind = kinds_[jump.address];
    if (settled_.contains(jump.address)) return;
    const std::vector<JumpValue> values = program_.instructions().trace_jump(graph_, jump, budget_);
    for (const JumpValue& value : values) {
      const bool is_exact = values.size() == 1;
      const bool is_own = value.base && graph_.contains(*value.base);
      if (!value.has_unknown_term && value.entry_of &&
          follow_table(jump.address, *value.entry_of, value.base, is_exact)) {
        kind = is_believable(*value.entry_of, is_exact) ? JumpKind::internal : JumpKind::unchecked;
        if (is_exact && (value.entry_of->length || !value.base)) settled_.insert(jump.address);
      } else if (!value.has_unknown_term && !value.entry_of && is_own &&
                 *value.base != graph_.function().start &&
                 (is_exact || graph_.is_in_step(*value.base))) {
        graph_.follow_jump(jump.address, *value.base);
        kind = is_exact ? JumpKind::internal : JumpKind::unchecked;
      } else if (is_own || (value.base && value.entry_of)) {
        kind = std::max(kind, JumpKind::computed);
      }
    }
    if (budget_ <= 0) kind = std::clamp(kind, JumpKind::computed, JumpKind::unchecked);
  }

  std::optional<LinkAddr> read_entry(const JumpTable& table, LinkAddr slot,
                                     std::optional<LinkAddr> base) const {
    if (table.entry_size == 8 && !base) return program_.pointers().target(slot);
    ByteReader reader(program_.file().bytes_from(slot));
    const auto entry = extend(reader.number(table.entry_size), table.entry_size, table.is_signed);
    if (!reader.ok() || (!base && !program_.is_fixed_address(entry))) return std::nullopt;
    return base.value_or(LinkAddr{}) + (entry << table.shift);
  }

  // For a case that cannot happen, compilers write the end of some stretch of code, or null.
  bool is_placeholder(LinkAddr target) const {
    const Function* before = program_.functions().containing(target + -1);
    return raw(target) == 0 || (before != nullptr && before->end() == target) ||
           program_.functions().starting_at(target) != nullptr;
  }

  void adopt_cold_part_at(LinkAddr target) {
    const Function* part =
        graph_.contains(target) ? nullptr : program_.functions().containing(target);
    if (part != nullptr && program_.is_split_from(*part, graph_.function())) graph_.adopt(*part);
  }

  // The entries of a table whose index is checked are believed. Any other table is read only as
  // long as its entries lead to where an instruction would start anyway, so reading past its end
  // can never make up a boundary. Tells whether any entry led into the function.
  bool follow_table(std::optional<LinkAddr> jump, const JumpTable& table,
                    std::optional<LinkAddr> base, bool is_exact) {
    const bool is_believed = is_believable(table, is_exact);
    const std::uint64_t length = std::min(table.length.value_or(kLongestTable), kLongestTable);
    bool is_internal = false;
    std::vector<LinkAddr> other_starts;
    for (std::uint64_t i = 0; i < length && --budget_ > 0; ++i) {
      const LinkAddr slot = table.address + i * table.entry_size;
      if (graph_.is_covered(slot)) break;
      if (!is_believed && base && i > 0 && graph_.takes_address(slot)) break;  // the next table
      const auto target = read_entry(table, slot, base);
      if (!target || *target - table.address < (i + 1) * table.entry_size) break;
      // The start of nameless code may be a function to call, unless the table is one of labels.
      const Function* other = program_.functions().starting_at(*target);
      if (other == nullptr || !other->names.empty() || base) {
        adopt_cold_part_at(*target);
      } else {
        other_starts.push_back(*target);
      }
      // A pointer to the function itself is for calling it.
      if (!graph_.contains(*target) || (!base && *target == graph_.function().start)) {
        const bool is_function_table = !base && !is_internal && i >= 8;
        if (is_believed || (is_placeholder(*target) && !is_function_table)) continue;
        break;
      }
      // The sweep cannot cross a table that lies in the code, just before its first case.
      const bool follows_table = *target - slot <= (kLongestTable * table.entry_size) &&
                                 graph_.contains(slot) && i == 0 && is_exact;
      if (!is_believed && !follows_table && !graph_.is_in_step(*target)) break;
      jump ? graph_.follow_jump(*jump, *target) : graph_.follow(*target);
      is_internal = true;
    }
    if (is_internal) {
      for (const LinkAddr start : other_starts) adopt_cold_part_at(start);
    }
    return is_internal;
  }

  // A threaded interpreter hands out its table of labels, and later jumps to what it is given.
  void follow_stored_labels() {
    for (const std::size_t end = graph_.instructions().size(); searched_ < end; ++searched_) {
      for (const auto& [table, how] : graph_.referenced_by(graph_.instructions()[searched_])) {
        if (graph_.contains(table) || raw(table) % 8 != 0) continue;
        has_stored_labels_ |= follow_table(std::nullopt, {.address = table}, std::nullopt, false);
      }
    }
  }

  FlowGraph& graph_;
  const Program& program_;
  std::map<LinkAddr, JumpKind> kinds_;
  std::set<LinkAddr> settled_;
  std::int64_t budget_ = kStepsPerFunction;
  std::size_t searched_ = 0;
  bool has_stored_labels_ = false;
};

}  // namespace

std::map<LinkAddr, JumpKind> follow_indirect_jumps(FlowGraph& graph) {
  return JumpFollower(graph).run();
}

}  // namespace sdt
