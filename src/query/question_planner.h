// One question's part in planning: it gives each selected site its role and its program.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "query/compiler.h"
#include "query/pairings.h"
#include "query/planning_state.h"
#include "query/selection.h"

namespace sdt {

class QuestionPlanner {
 public:
  QuestionPlanner(Question& question, QuestionId id, PlanningState& state);

  // Appends the selected sites, and returns how many there are. Those past `room` are only counted.
  std::uint64_t gather(SiteOrigin origin, std::uint64_t room, std::vector<SitePlan>& sites);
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
  [[nodiscard]] const std::string& shared_name() const { return writing_.binder.shared_name(); }
  [[nodiscard]] const HitProgram& judge() const { return judge_; }

 private:
  // All that makes programs for one question.
  struct Writing {
    Writing(const Question& question, QuestionId id, std::uint8_t during_scope,
            std::vector<hit_test>& tests);

    Terms terms;
    Binder binder;
    Compiler compiler;
  };

  // One file's sites while they are gathered.
  struct Draft {
    SiteOrigin origin;
    std::vector<SitePlan>& sites;
    std::uint64_t room = 0;
    std::size_t number = 0;  // tells it from the other files
    std::string path;
    std::uint8_t word_size = 8;
    std::shared_ptr<Analysis> analysis;  // null for a recording
    std::set<LinkAddr> keep_registers;   // the functions whose entries do
    std::uint64_t usable = 0;
    std::uint64_t unusable = 0;
    std::string first_problem;
    std::set<std::pair<LinkAddr, std::string>> recorded_anyway;
  };

  using PlanSink = std::function<void(SitePlan&&)>;

  void select(Selection::Part part, Draft& draft, const PlanSink& sink);
  // The sites of `part`, held back until their starts have been added.
  void hold(Selection::Part part, Draft& draft, std::vector<SitePlan>& held);
  void add_catcher(SitePlan plan, Draft& draft);
  void gather_during(Draft& draft);
  void gather_entries(Selection::Part part, Role role_of_return, Draft& draft);
  void gather_subjects(Draft& draft);
  [[nodiscard]] bool pairs_spans() const;
  // Null where it is left out.
  const HitProgram* add(SitePlan plan, const Pairing& pairing, Draft& draft, Writing& writing);
  void add_subject(SitePlan plan, Role role, Draft& draft);
  SiteValues values_of(const SitePlan& plan, const Pairing& call, std::uint8_t word_size,
                       Analysis* analysis, const Writing& writing) const;
  std::optional<Pairing> keep_entry_registers(const Site& site, Draft& draft);
  void leave_out(const Site& site, const std::string& problem, Draft& draft);
  void warn_of_limits(const Site& site, const HitProgram& program, bool is_recorded);
  void require_ends(const std::string& target_name) const;
  [[nodiscard]] Error with_hint_to_wait(Diagnosis diagnosis) const;

  Question& question_;
  QuestionId id_;
  PlanningState& state_;
  Pairings pairings_;
  Writing writing_;
  const Question bare_{.purpose = Question::Purpose::recording};  // for Question::also_recorded
  Writing bare_writing_;
  HitProgram judge_;
  Selection selection_;
  std::map<std::uint32_t, const TermInfos*> entry_terms_;  // by the group of their call
  struct Adopted {
    SitePlan* plan;
    std::size_t file;
    std::shared_ptr<Analysis> analysis;
  };
  std::vector<Adopted> adopted_;
  std::weak_ptr<Analysis> latest_analysis_;
  std::size_t files_ = 0;
  std::uint64_t planned_ = 0;  // before confirm(), also those past the limit
  bool has_during_end_ = false;
};

}  // namespace sdt
