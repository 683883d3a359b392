// Modules, as a source meets them -> the sites to attach, each with its hit program.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "catalog/attachable.h"
#include "catalog/tail_calls.h"
#include "query/question.h"
#include "query/recorded_sites.h"
#include "query/site_table.h"

namespace sdt {

class Planner;
class QuestionPlanner;
struct PlanningState;

// What holds for all questions of a run.
struct PlanOptions {
  // Gives names and kinds to the arguments of a site that may have none.
  // Returns SiteValues::type_infos.
  std::function<std::uint64_t(const Module&, Site&)> declare;
  std::uint64_t max_probes = kDefaultMaxProbes;
  std::uint32_t string_size = kDefaultStringSize;  // bytes kept of a string, without a NUL
  bool wait = false;        // a description may match nothing until a later dlopen or exec
  bool could_wait = false;  // the target is one that can load more files
  bool has_budget = false;  // sources must tell what sites cost, and be able to drop them
  // Called at the end of confirm(); it too may throw.
  std::function<void(Planner&)> on_confirmed;
};

// Sites may share an address, as the entry and the return of an empty function do: they must then
// fire in this order.
struct ModulePlan {
  Module module;  // as first seen: its bias is that process's
  std::span<const SitePlan> sites;
};

// Selected sites of one probe that are not traced, for one reason.
struct SkippedSites {
  std::string probe;
  std::string file;
  LinkAddr address{};  // of the first
  std::string reason;
  std::uint64_t count = 1;
};

class Planner {
 public:
  Planner(std::vector<Question> questions, PlanOptions options);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  ~Planner();

  // The modules that are planned from now on are patched, so the kernel's limits do not apply.
  void bypass_kernel();

  // Null where nothing in the module is selected; the same plan each time for the same file.
  // Sites with a problem are reported and left out. After confirm() it throws nothing: a module
  // that does not suit the questions is passed over with a warning.
  const ModulePlan* plan(const Module& module);
  // The same for all modules of a process, between which tail calls are then followed.
  void plan(std::span<const Module> modules);
  // The module is about to be attached, and so can get no waypoints but these.
  std::span<const TailWaypoint> seal(const ModulePlan& plan);
  // The file must outlive the planner.
  void plan(const RecordedFile& recorded);

  // To be called after the first modules and before anything is attached or started; a source that
  // takes over from another calls it again, which does nothing.
  // Throws if a description matches nothing, a name is unknown or there are too many sites.
  void confirm(const std::string& target_name);

  // A source cannot attach this site: warns, and leaves it out of what is said to be attached.
  void skip(const SitePlan& site, const std::string& reason);
  void record_skip(SkippedSites skipped);
  // Gives the first few distinct warnings about sites.
  void warn_once(const std::string& text);
  [[nodiscard]] bool has_warned(const std::string& text) const;
  // Those since the last call, whether the planner left them out or a source.
  std::vector<SkippedSites> take_skipped();
  [[nodiscard]] std::uint64_t skipped_count() const;

  // For a budget. Sources heed both at Source::drop_unneeded_probes().
  void turn_off(TurnedOff off);
  void ignore_tail_calls() { ignores_tail_calls_ = true; }
  [[nodiscard]] bool ignores_tail_calls() const { return ignores_tail_calls_; }
  // Those since the last call.
  std::vector<TurnedOff> take_turned_off() { return std::exchange(turned_off_, {}); }

  [[nodiscard]] const SiteTable& sites() const;
  [[nodiscard]] const std::deque<ModulePlan>& modules() const { return modules_; }
  [[nodiscard]] const PlanOptions& options() const;
  [[nodiscard]] const std::vector<Question>& questions() const { return questions_; }
  [[nodiscard]] const Question& question(QuestionId id) const { return questions_[raw(id)]; }
  // Whether any question has this.
  template <typename Property>
  [[nodiscard]] bool any(Property property) const {
    for (const Question& question : questions_) {
      if (std::invoke(property, question)) return true;
    }
    return false;
  }
  // Otherwise only the markers of executables are selected.
  [[nodiscard]] bool has_descriptions() const;

  // What the steps HIT_OP_TEST refer to.
  [[nodiscard]] const std::vector<hit_test>& tests() const;
  // See Compiler::judge().
  [[nodiscard]] const HitProgram& judge(QuestionId id) const;
  // See Binder::shared_name().
  [[nodiscard]] const std::string& shared_name(QuestionId id) const;
  // No site, now or later, has a scope at or above this.
  [[nodiscard]] std::size_t scope_limit() const;

 private:
  std::span<SitePlan> add(TracedFile file, std::vector<SitePlan> sites);
  [[nodiscard]] std::uint64_t planned() const;

  std::vector<Question> questions_;
  std::unique_ptr<PlanningState> state_;
  std::vector<std::unique_ptr<QuestionPlanner>> planners_;
  std::deque<ModulePlan> modules_;
  std::map<FileId, const ModulePlan*> plan_of_;
  // Files that are no longer held open, by their versions: an inode may come back with other
  // content.
  std::set<std::tuple<FileId, std::int64_t, std::int64_t, bool>> barren_;
  bool is_replay_ = false;
  bool ignores_tail_calls_ = false;
  std::vector<TurnedOff> turned_off_;
  std::map<FileId, TailRoutes> tail_routes_;
};

}  // namespace sdt
