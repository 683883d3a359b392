#include "source/inprocess/inprocess_engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "process/command.h"
#include "process/command_modules.h"
#include "process/semaphores.h"
#include "source/inprocess/agent_link.h"
#include "source/inprocess/collector.h"
#include "source/inprocess/geometry.h"
#include "source/inprocess/inherited_filters.h"
#include "source/inprocess/libc_hooks.h"
#include "source/inprocess/patcher.h"
#include "source/inprocess/preload.h"
#include "source/inprocess/stray_finder.h"
#include "source/inprocess/troubles.h"
#include "source/survivors.h"

namespace sdt {
namespace inprocess {
namespace {

using std::chrono::milliseconds;

// A hit wakes nobody, so we look: often while hits come, less often while they do not.
constexpr milliseconds kShortestNap{1};
constexpr milliseconds kLongestNap{8};
constexpr std::size_t kBytesPerPoll = 512 << 10;
constexpr std::chrono::seconds kLongestWaitForAgent{10};
constexpr std::size_t kMostProcessWarnings = 10;

class InprocessEngine final : public Source {
 public:
  InprocessEngine(const SourceSetup& setup, const CommandTarget& target)
      : words_(target.words),
        user_(target.user),
        planner_(setup.planner),
        sink_(setup.sink),
        verdict_(try_inherited_filters()),
        agent_(user_),
        program_(plan_command()),
        rings_(choose_geometry(planner_)),
        bulletin_(rings_.geometry(), planner_.tests()),
        listener_(rings_, bulletin_),
        strays_(rings_, agent_.path(), listener_.variable_start()),
        troubles_(rings_.shared()),
        collector_(setup, rings_) {
    if (planner_.any(&Question::stack)) collector_.images().share_tables(bulletin_.unwind_words());
  }

  ~InprocessEngine() override { detach(); }

  void start() override {
    planner_.confirm(program_);
    command_ = std::make_unique<Command>(
        words_, CommandOptions{.environment = {agent_.variable(), listener_.variable(verdict_)},
                               .user = user_});
    command_->release();
    await_first_agent(program_);
  }

  bool poll(std::chrono::nanoseconds timeout) override {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (;;) {
      warn_of_troubles(strays_.look(command_->pid(), false), false);
      watch_.look();
      collector_.names().look();
      publish_clock();
      // Ready pages save the program time; reading can wait for as long as there are more.
      const bool is_preparing = rings_.geometry().uses_queues != 0 && rings_.prepare_pages();
      const std::size_t budget = is_preparing ? kBytesPerPoll / 32 : kBytesPerPoll;
      const std::size_t delivered = sink_.has_room() ? collector_.reader().read(budget) : 0;
      if (delivered > 0) nap_ = kShortestNap;
      const auto left =
          std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
      // With a backlog we go straight on; after a trickle we let the next batch gather.
      const bool is_busy = is_preparing || delivered >= kBytesPerPoll / 8;
      const Wake wake = wait(is_busy ? milliseconds{} : std::min(nap_, left));
      if (wake == Wake::command_ended) {
        survivors_ = strays_.survivors();
        return false;
      }
      if (wake != Wake::timeout || is_busy || delivered > 0 || left <= nap_) return true;
      nap_ = std::min(2 * nap_, kLongestNap);
    }
  }

  void finish() override {
    // Once we have detached, no agent starts.
    const std::vector<std::string> strays = strays_.look(command_->pid(), true);
    detach();
    collector_.finish();
    warn_of_troubles(strays, true);
    warn_of_survivors(survivors_, ::geteuid() != 0);
  }

  std::vector<Row> take_totals(QuestionId question) override {
    return collector_.take_totals(question);
  }
  Losses losses(QuestionId question) override { return collector_.losses(question); }
  [[nodiscard]] Engine engine() const override { return Engine::inprocess; }
  Command* command() override { return command_.get(); }

 private:
  enum class Wake : std::uint8_t { timeout, signal, agent, command_ended };

  // What the shared memory must hold depends on the sites. Returns the command's program.
  std::string plan_command() {
    const CommandModules found = find_command_modules(words_, user_);
    require_preloadable(*found.modules.front().file, user_);
    planner_.allow_vector_registers();
    planner_.plan(found.modules);
    return found.program;
  }

  Wake wait(milliseconds timeout) {
    std::vector<pollfd> watches = listener_.watches();
    watches.push_back({.fd = command_->end_fd(), .events = POLLIN});
    const int ready =
        ::poll(watches.data(), watches.size(), std::max<int>(0, static_cast<int>(timeout.count())));
    if (ready <= 0) return ready == 0 ? Wake::timeout : Wake::signal;
    if (watches.back().revents != 0) return Wake::command_ended;
    if (UniqueFd socket = listener_.welcome_next()) serve(std::move(socket));
    return Wake::agent;
  }

  void publish_clock() { collector_.reader().clock().publish(bulletin_.content()); }

  // So that the sites that cannot be reached are known before the run is announced.
  void await_first_agent(const std::string& program) {
    const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForAgent;
    while (!has_met_agent_) {
      const Wake wake = wait(milliseconds{100});
      if (wake == Wake::signal) return;
      if (listener_.has_met_other_release()) {
        command_->finish();
        throw Error({.subject = agent_.path(),
                     .cause = "it belongs to another release of sdt",
                     .remedy = "install the commands and the agent together"});
      }
      if (wake == Wake::command_ended && !has_met_agent_) {
        throw Error({.subject = program,
                     .cause = fmt::format("it ended with status {}, and the agent never started",
                                          command_->finish().value_or(0)),
                     .remedy = "check that it runs by itself"});
      }
      if (std::chrono::steady_clock::now() < deadline) continue;
      warn(program + ": the agent has not started in it yet; a security policy may forbid it");
      return;
    }
  }

  void serve(UniqueFd socket) {
    std::optional<AgentLink> agent;
    try {
      agent.emplace(std::move(socket));
      if (agent->report().start_error != 0) return tell_of_failed_start(*agent);
      const Image image = patch_process(*agent);
      if (!std::exchange(has_met_agent_, true)) require_reachable_site();
      publish_clock();
      agent->dismiss(image);
    } catch (const AgentGone&) {
      // If it still lives, it counts the failure among its troubles.
    }
  }

  void tell_of_failed_start(const AgentLink& agent) {
    const std::string why =
        fmt::format("the agent cannot map its shared memory: {}",
                    std::strerror(static_cast<int>(agent.report().start_error)));
    if (has_met_agent_) return warn_once(strays_.name_stray(command_->pid(), agent.pid(), why));
    command_->finish();
    throw Error({.subject = words_.front(),
                 .cause = why,
                 .remedy = "raise its limits (ulimit -v, ulimit -n), or use --engine kernel"});
  }

  // The command has run none of its own code yet, and must not.
  void require_reachable_site() {
    for (std::uint32_t id = 0; id < planner_.sites().size(); ++id) {
      if (!planner_.sites().is_skipped(SiteId{id})) return;
    }
    if (planner_.options().wait) return;
    command_->finish();
    throw Error({.subject = words_.front(),
                 .cause = "the in-process engine can reach none of the selected sites",
                 .remedy = "run as root, with --engine kernel"});
  }

  Image patch_process(AgentLink& agent) {
    try {
      collector_.pids().remember(agent.pid());
      collector_.names().on_process(agent.pid());
      const ProcessModules process = read_modules(agent.pid());
      for (const Error& error : process.unreadable) warn_once(error.what());
      const SemaphoreLock lock(agent.pid());
      Patcher patcher(agent, watch_);
      if (agent.report().loader_event != 0 && !patcher.hook_loader(process.modules)) {
        warn_once(
            "cannot hook the dynamic loader, which a debugger or another tracer may hold: "
            "libraries that are opened later are not traced");
      }
      for (const Module& module : process.modules) {
        if (const auto index = index_if_new(agent, module)) patch(patcher, module, *index);
      }
      // Last, so that it takes no page that a marker's jump must land on.
      for (const Module& module : process.modules) {
        if (const auto index = index_if_new(agent, module)) hook_libc(agent, module, *index);
      }
      return planner_.any(&Question::stack) ? collector_.images().add(process.modules) : Image{};
    } catch (const Error& error) {
      warn_once(fmt::format("new code in a process is not traced: {}", error.what()));
      return {};
    }
  }

  static std::optional<std::uint32_t> index_if_new(const AgentLink& agent, const Module& module) {
    const auto& biases = agent.new_modules();
    const auto found = std::find(biases.begin(), biases.end(), module.bias);
    if (found == biases.end()) return std::nullopt;
    return found - biases.begin();
  }

  void hook_libc(AgentLink& agent, const Module& module, std::uint32_t index) {
    if (libc_hooks_.install(agent, module, index)) return;
    warn_once(fmt::format(
        "{}: the agent cannot watch its system calls, so a seccomp filter may kill the program, "
        "and children may go untraced or get their parent's pid; use --engine kernel",
        module.file->path()));
  }

  void patch(Patcher& patcher, const Module& module, std::uint32_t index) {
    const ModulePlan* plan = planner_.plan(module);
    if (plan == nullptr) return;
    patcher.patch(surveys_.try_emplace(plan, *plan).first->second, index,
                  std::bind_front(&Planner::skip, &planner_));
  }

  void warn_once(const std::string& text) {
    if (text.empty() || warnings_.size() > kMostProcessWarnings || !warnings_.insert(text).second)
      return;
    warn(warnings_.size() > kMostProcessWarnings ? "more warnings about processes are not shown"
                                                 : text);
  }

  void warn_of_troubles(const std::vector<std::string>& strays, bool is_last) {
    for (const std::string& warning : strays) warn_once(warning);
    troubles_.look(command_->pid(), is_last);
    if (collector_.has_untimed_events() && !std::exchange(has_warned_of_clock_, true)) {
      warn(
          "a process's sandbox lets the agent read no clock, so its hits get the time at which "
          "sdt-trace last looked; use --engine kernel");
    }
    if (is_last && collector_.damaged() > 0) {
      warn(
          fmt::format("the command overwrote its trace buffers in {}; more hits may be lost than "
                      "are counted",
                      counted(collector_.damaged(), "place")));
    }
  }

  // Processes that live on take their patches out as they meet them.
  void detach() {
    bulletin_.release();
    listener_.close();
  }

  const std::vector<std::string>& words_;
  const std::optional<User>& user_;
  Planner& planner_;
  const EventSink& sink_;
  sdt_verdict verdict_;
  AgentLibrary agent_;
  std::string program_;
  RingMemory rings_;
  Bulletin bulletin_;
  AgentListener listener_;
  StrayFinder strays_;
  TroubleWatch troubles_;
  LibcHooks libc_hooks_;
  PatchWatch watch_;
  std::map<const ModulePlan*, ModuleSurvey> surveys_;
  Collector collector_;
  std::unique_ptr<Command> command_;
  std::set<std::string> warnings_;
  std::vector<Pid> survivors_;
  milliseconds nap_ = kShortestNap;
  bool has_met_agent_ = false;
  bool has_warned_of_clock_ = false;
};

}  // namespace
}  // namespace inprocess

std::optional<Error> inprocess_engine_obstacle(const SourceSetup& setup) {
  if (!runs_on_this_host({.arch = Arch::x86_64})) {
    return Error({.subject = "--engine inprocess", .cause = "it needs an x86-64 host"});
  }
  if (!std::holds_alternative<CommandTarget>(setup.target)) {
    return Error({.subject = "--engine inprocess",
                  .cause = "it traces only a command that it starts",
                  .remedy = "give the command after --, or run as root with --engine kernel"});
  }
  for (const Question& question : setup.planner.questions()) {
    for (const auto* descriptions :
         {&question.probes, &question.ends, &question.during, &question.until}) {
      const auto function = std::find_if_not(descriptions->begin(), descriptions->end(),
                                             std::mem_fn(&Description::is_marker));
      if (function == descriptions->end()) continue;
      return Error({.subject = function->text,
                    .cause = "the in-process engine traces markers, not functions",
                    .remedy = "run as root, with --engine kernel"});
    }
  }
  return std::nullopt;
}

std::unique_ptr<Source> make_inprocess_engine(const SourceSetup& setup) {
  if (auto obstacle = inprocess_engine_obstacle(setup)) throw std::move(*obstacle);
  return std::make_unique<inprocess::InprocessEngine>(setup, std::get<CommandTarget>(setup.target));
}

}  // namespace sdt
