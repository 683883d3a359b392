// Modules, as an engine meets them -> the sites to attach, each with its plan.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "catalog/attachable.h"
#include "query/plan.h"
#include "query/question.h"
#include "site/description.h"

namespace sdt {

class Planner;

struct Selection {
  std::vector<Description> probes;  // -e; with none, every marker of an executable
  std::vector<Description> ends;    // --latency
  // Gives names and kinds to the arguments of a site that may have none.
  // Returns the site's Binding::type_info_args.
  std::function<std::uint64_t(const Module&, Site&)> declare;
  std::uint64_t max_probes = kDefaultMaxProbes;
  bool wait = false;        // a description may match nothing until a later dlopen or exec
  bool could_wait = false;  // the target is one that can load more files
  // Called at the end of confirm(); it too may throw.
  std::function<void(Planner&)> on_confirmed;
};

// Selected sites of one probe that are not traced, for one reason.
struct SkippedSites {
  std::string probe;
  std::string file;
  LinkAddr address{};  // of the first
  std::string reason;
  std::uint64_t count = 1;
};

// Plans, bindings and sites stay where they are for as long as the planner lives.
class Planner {
 public:
  Planner(const Question& question, Selection selection);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  ~Planner();

  // Null where nothing in the module is selected; the same plan each time for the same file.
  // Sites with a problem are reported and left out. After confirm() it throws nothing: a module
  // that does not suit the question is passed over with a warning.
  const ModulePlan* plan(const Module& module);

  // To be called after the first modules and before anything is attached or started; an engine that
  // takes over from another calls it again, which does nothing.
  // Throws if a description matches nothing, a name is unknown or there are too many sites.
  void confirm(const std::string& target_name);

  // An engine cannot attach this site: warns, and leaves it out of what is said to be attached.
  void skip(const SitePlan& site, const std::string& reason);
  // Gives the first few distinct warnings about sites.
  void warn_once(const std::string& text);
  [[nodiscard]] bool has_warned(const std::string& text) const;

  [[nodiscard]] const SitePlan& site(SiteId id) const { return *sites_[raw(id)]; }
  [[nodiscard]] std::size_t site_count() const { return sites_.size(); }
  [[nodiscard]] bool is_skipped(SiteId id) const;
  // Those since the last call, whether the planner left them out or an engine.
  std::vector<SkippedSites> take_skipped();
  [[nodiscard]] std::uint64_t skipped_count() const;
  [[nodiscard]] std::vector<const ModulePlan*> modules() const;
  [[nodiscard]] const Selection& selection() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::vector<const SitePlan*> sites_;
};

}  // namespace sdt
