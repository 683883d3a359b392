#include "catalog/tail_calls.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "catalog/analysis.h"
#include "catalog/waypoints.h"
#include "code/entry.h"
#include "code/implementations.h"
#include "elf/dynamic_symbols.h"

namespace sdt {
namespace {

class TailCallFollower {
 public:
  TailCallFollower(std::span<const Module> modules, KernelAbilities kernel,
                   std::map<FileId, TailRoutes>& routes)
      : routes_(routes), kernel_(kernel) {
    for (const Module& module : modules) {
      const auto is_same = [&](const File& file) { return file.id() == module.file->id(); };
      if (std::none_of(files_.begin(), files_.end(), is_same)) files_.emplace_back(module);
    }
  }

  void run() {
    for (File& file : files_) {
      const auto known = routes_.find(file.id());
      if (known == routes_.end()) continue;
      for (const LinkAddr start : std::exchange(known->second.new_callers, {})) {
        const Function* caller = file.code().functions().starting_at(start);
        if (caller != nullptr) pending_.push_back({&file, caller});
      }
    }
    for (; !pending_.empty(); pending_.pop_front()) watch(pending_.front());
  }

 private:
  struct File {
    explicit File(const Module& loaded) : module(loaded) {}

    [[nodiscard]] FileId id() const { return module.file->id(); }
    const Program& code() const { return analysis->program(); }
    bool exports(std::string_view name) {
      if (!exported) {
        exported.emplace();
        for (const Symbol& symbol : read_dynamic_symbols(*module.file)) {
          exported->insert(symbol.name);
        }
      }
      return exported->contains(name);
    }

    const Module& module;
    std::shared_ptr<Analysis> analysis = Analysis::of(module);
    std::optional<std::set<std::string_view>> exported;
  };

  struct Callee {
    File* file = nullptr;
    const Function* function = nullptr;
  };

  void add(File& file, std::optional<Waypoint> point, TailWay way) {
    if (!point) return;
    point->offset = file.module.as_mapped(point->offset);
    routes_[file.id()].waypoints.push_back({*point, way});
  }

  // Without this, a call that an exception has left would be taken for the next one in its frame.
  std::optional<Waypoint> entry_of(const Body& body, std::vector<Waypoint>& loops) const {
    const Program& program = body.graph().program();
    for (const EntryChoice choice : {EntryChoice::cheapest, EntryChoice::earliest}) {
      const EntryPoint entry = find_entry_point(body, kernel_, choice);
      if (entry.instruction == nullptr || !fits_waypoint(entry.frame_offset)) continue;
      for (const Instruction* jump : entry.loop_backs) {
        if (const auto point = make_waypoint(program, kernel_, *jump, 0)) loops.push_back(*point);
      }
      return make_waypoint(program, kernel_, *entry.instruction, entry.frame_offset);
    }
    return std::nullopt;
  }

  void watch(Callee caller) {
    File& file = *caller.file;
    if (!routes_[file.id()].watched.insert(caller.function->start).second) return;
    const Body body(file.code(), *caller.function);
    std::vector<Waypoint> loops;
    add(file, entry_of(body, loops), TailWay::enters);
    for (const Waypoint& jump : loops) add(file, jump, TailWay::jumps);
    for (const Exit& exit : find_exits(body).found) {
      if (!exit.is_tail_call) continue;
      const auto point = waypoint_at_exit(file.code(), kernel_, exit);
      const std::vector<Callee> callees = point ? callees_of(file, exit) : std::vector<Callee>{};
      const bool is_followed =
          !callees.empty() &&
          std::all_of(callees.begin(), callees.end(), [&](Callee each) { return follow(each); });
      add(file, point, is_followed ? TailWay::jumps : TailWay::escapes);
    }
  }

  bool follow(Callee callee) {
    File& file = *callee.file;
    TailRoutes& routes = routes_[file.id()];
    if (routes.followed.contains(callee.function->start)) return true;
    if (routes.is_sealed) return false;
    try {
      const Body body(file.code(), *callee.function);
      if (std::vector<Waypoint> loops; !entry_of(body, loops)) return false;
      const Exits exits = find_exits(body);
      if (exits.found.empty() && exits.doubt) return false;
      for (const Exit& exit : exits.found) {
        if (exit.is_tail_call) continue;
        add(file, waypoint_at_exit(file.code(), kernel_, exit), TailWay::returns);
      }
    } catch (const Error&) {
      return false;  // it is too large to be analysed
    }
    routes.followed.insert(callee.function->start);
    pending_.push_back(callee);
    return true;
  }

  // Empty where only the running program knows.
  std::vector<Callee> callees_of(File& file, const Exit& exit) {
    const Program& program = file.code();
    if (const Function* own =
            exit.target ? program.functions().containing(*exit.target) : nullptr) {
      return program.is_cold_part(*own) ? std::vector<Callee>{} : std::vector{Callee{&file, own}};
    }
    const auto slot = program.slot_of(*exit.instruction);
    if (!slot) return {};
    if (const auto resolver = program.pointers().resolver(*slot)) return chosen_by(file, *resolver);
    return defining(program.pointers().symbol(*slot));
  }

  static std::vector<Callee> chosen_by(File& file, LinkAddr resolver) {
    const Function* function = file.code().functions().starting_at(resolver);
    if (function == nullptr) return {};
    const Implementations chosen = find_implementations(file.code(), *function);
    std::vector<Callee> callees;
    for (const Function* each : chosen.functions) {
      if (!chosen.may_be_elsewhere) callees.push_back({&file, each});
    }
    return callees;
  }

  // The loader picks one of them.
  std::vector<Callee> defining(std::string_view symbol) {
    std::vector<Callee> callees;
    for (File& file : files_) {
      if (symbol.empty() || !file.exports(symbol)) continue;
      for (const Function& function : file.code().functions().all()) {
        for (const FunctionName& name : function.names) {
          if (name.name != symbol || name.is_local) continue;
          const std::vector<Callee> bodies = name.is_indirect
                                                 ? chosen_by(file, function.start)
                                                 : std::vector{Callee{&file, &function}};
          if (bodies.empty()) return {};
          callees.insert(callees.end(), bodies.begin(), bodies.end());
        }
      }
    }
    return callees;
  }

  std::map<FileId, TailRoutes>& routes_;
  KernelAbilities kernel_;
  std::deque<File> files_;
  std::deque<Callee> pending_;
};

}  // namespace

void follow_tail_calls(std::span<const Module> modules, KernelAbilities kernel,
                       std::map<FileId, TailRoutes>& routes) {
  TailCallFollower(modules, kernel, routes).run();
}

}  // namespace sdt
