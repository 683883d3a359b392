// One question's part in planning: it selects sites, and gives each its program.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "query/compiler.h"
#include "query/pairings.h"
#include "query/planning_state.h"

namespace sdt {

class QuestionPlanner {
 public:
  QuestionPlanner(const Question& question, QuestionId id, PlanningState& state);

  // Each appends the selected sites, and returns how many there are. Those past `room` are only
  // counted.
  std::uint64_t gather(const Module& module, std::uint64_t room, std::vector<SitePlan>& sites);
  std::uint64_t gather(const RecordedFile& recorded, std::vector<SitePlan>& sites);
  void accept(std::uint64_t count) { planned_ += count; }

  // Sites that pair by name may have their other half in another file. So they are adopted, and
  // get their roles once all files that come together have been gathered.
  void adopt(SitePlan& plan);
  void pair_by_name();

  // Throws if a description matches nothing or a name is unknown.
  void require_an_answer(const std::string& target_name, bool is_recording);
  [[nodiscard]] bool has_matched_all() const;
  void warn_of_unknown_name();

  [[nodiscard]] std::uint64_t planned() const { return planned_; }
  [[nodiscard]] const std::string& shared_name() const { return binder_.shared_name(); }
  [[nodiscard]] const HitProgram& judge() const { return judge_; }

 private:
  // One file's sites while they are gathered.
  struct Draft {
    std::vector<SitePlan>& sites;
    std::string path;
    std::uint8_t word_size = 8;
    std::uint64_t room = UINT64_MAX;
    std::uint64_t usable = 0;
    std::uint64_t unusable = 0;
    std::string first_problem;
  };

  void add(SitePlan plan, const ElfFile* file, Draft& draft);
  void leave_out(const Site& site, const std::string& problem, Draft& draft);
  void warn_of_limits(const Site& site, const HitProgram& program, bool is_recorded);
  [[nodiscard]] Error with_hint_to_wait(Diagnosis diagnosis) const;

  const Question& question_;
  QuestionId id_;
  PlanningState& state_;
  Terms terms_;
  Binder binder_;
  Compiler compiler_;
  HitProgram judge_;
  Pairings pairings_;
  Selector starts_;
  Selector ends_;
  RecordedSelector recorded_starts_;
  RecordedSelector recorded_ends_;
  std::vector<SitePlan*> adopted_;
  std::size_t files_ = 0;
  std::uint64_t planned_ = 0;  // before confirm(), also those past the limit
};

}  // namespace sdt
