#include "source/inprocess/inprocess_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "process/command.h"
#include "process/command_modules.h"
#include "process/family.h"
#include "process/semaphores.h"
#include "source/inprocess/agent_link.h"
#include "source/inprocess/attach/attacher.h"
#include "source/inprocess/collector.h"
#include "source/inprocess/geometry.h"
#include "source/inprocess/inherited_filters.h"
#include "source/inprocess/patcher.h"
#include "source/inprocess/preload.h"
#include "source/inprocess/stray_finder.h"
#include "source/inprocess/troubles.h"
#include "source/moved_code.h"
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
  explicit InprocessEngine(const SourceSetup& setup)
      : wanted_command_(std::get_if<CommandTarget>(&setup.target)),
        pid_(wanted_command_ != nullptr ? Pid{} : std::get<ProcessTarget>(setup.target).pid),
        planner_(setup.planner),
        sink_(setup.sink),
        verdict_(try_inherited_filters()),
        agent_(wanted_command_ != nullptr ? wanted_command_->user : std::nullopt),
        patcher_(planner_, agent_.id(), std::bind_front(&InprocessEngine::warn_once, this)),
        program_(plan_target()),
        rings_(choose_geometry(planner_)),
        bulletin_(rings_.geometry(), planner_.tests(), has_sites_in_functions(planner_.sites())),
        listener_(rings_, bulletin_),
        strays_(rings_, agent_.path(), listener_.variable_start()),
        troubles_(rings_.shared()),
        collector_(setup, rings_) {
    if (planner_.any(&Question::stack)) collector_.images().share_tables(bulletin_.unwind_words());
  }

  ~InprocessEngine() override { detach(); }

  void start() override {
    planner_.confirm(program_);
    if (wanted_command_ == nullptr) return attach();
    CommandOptions options{.user = wanted_command_->user};
    // Its children may be programs that a loader can put the agent in.
    if (!is_musl_) options.environment = {agent_.variable(), listener_.variable(verdict_)};
    command_ = std::make_unique<Command>(wanted_command_->words, options);
    pid_ = command_->pid();
    if (is_injected_) return attacher().attach_at_entry(*command_);
    command_->release();
    await_first_agent(program_);
  }

  bool poll(std::chrono::nanoseconds timeout) override {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (;;) {
      warn_of_troubles(strays_.look(pid_, false), false);
      patcher_.watch().look();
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
        if (attacher_) std::erase(survivors_, attacher_->guardian());  // it has our rings too
        return false;
      }
      if (wake != Wake::timeout || is_busy || delivered > 0 || left <= nap_) return true;
      nap_ = std::min(2 * nap_, kLongestNap);
    }
  }

  void finish() override {
    // Once we have detached, no agent starts.
    if (process_)
      strays_.offer_strays_to([](Pid /*pid*/, const std::string& name) {
        return name + " is not traced: it was started too late for sdt-trace to attach to it";
      });
    const std::vector<std::string> strays = strays_.look(pid_, true);
    detach();
    collector_.finish();
    warn_of_troubles(strays, true);
    warn_of_survivors(survivors_);
  }

  std::vector<Row> take_totals(QuestionId question) override {
    return collector_.take_totals(question);
  }
  Losses losses(QuestionId question) override { return collector_.losses(question); }
  HistoryCuts read_history(std::uint64_t since, const BreakListener& on_break) override {
    return collector_.read_history(since, on_break);
  }
  [[nodiscard]] std::uint64_t history_turnover() const override {
    return load_shared(rings_.shared().takes) * rings_.geometry().block_size;
  }
  std::vector<SiteCost> take_costs() override { return collector_.take_costs(); }

  void drop_unneeded_probes() override {
    for (const SitePlan* plan : planner_.sites().all()) {
      if (planner_.sites().is_off(*plan)) bulletin_.turn_off(raw(plan->id));
    }
    bulletin_.content().ignores_tail_calls = planner_.ignores_tail_calls();
    std::vector<Pid> family = descendants_of(pid_);
    family.push_back(pid_);
    patcher_.remove_needless({family.begin(), family.end()});
  }

  [[nodiscard]] Engine engine() const override { return Engine::inprocess; }
  Command* command() override { return command_.get(); }

 private:
  enum class Wake : std::uint8_t { timeout, signal, agent, command_ended };

  // What the shared memory must hold depends on the sites. Returns the target's name.
  std::string plan_target() {
    planner_.bypass_kernel();
    if (wanted_command_ == nullptr) {
      for (const auto& modules : modules_to_attach_to(pid_)) patcher_.plan(modules);
      return fmt::format("pid {}", raw(pid_));
    }
    const CommandModules found =
        find_command_modules(wanted_command_->words, wanted_command_->user);
    const ElfFile& program = *found.modules.front().file;
    require_enterable(program, wanted_command_->user);
    is_injected_ = needs_injection(program);
    is_musl_ = is_injected_ && !loader_path(program).empty();
    patcher_.plan(found.modules);
    return found.program;
  }

  Attacher& attacher() {
    const InjectionSetup setup{image_.emplace(agent_.path()), rings_,  bulletin_, random_word(),
                               listener_.variable_start(),    verdict_};
    const auto patch = [this](ProcessLink& link, const ProcessModules& process) {
      const Image image = patch_process(link, process);
      if (!std::exchange(has_met_agent_, true)) require_reachable_site();
      publish_clock();
      return image;
    };
    return attacher_.emplace(setup, planner_.sites(), std::bind_front(&Patcher::plan, &patcher_),
                             patch);
  }

  void attach() {
    process_ = open_pidfd(pid_);
    if (!process_) throw process_error(pid_, "watch it", errno);
    Attacher& own = attacher();
    own.attach_to_family(pid_);
    strays_.offer_strays_to([&own](Pid pid, const std::string& name) -> std::string {
      try {
        if (!own.attach_if_selected(pid)) return {};
        return fmt::format(
            "{} was attached to a moment after its start, so its first hits are missing", name);
      } catch (const Error& error) {
        return fmt::format("{} is not traced: {}; --engine kernel can trace it", name,
                           has_ended(pid) ? "it ended before sdt-trace could attach to it"
                                          : error.diagnosis().cause);
      }
    });
  }

  Wake wait(milliseconds timeout) {
    std::vector<pollfd> watches = listener_.watches();
    watches.push_back({.fd = command_ ? command_->end_fd() : process_.get(), .events = POLLIN});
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
      const Image image = patch_new_modules(*agent);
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
    if (has_met_agent_) return warn_once(strays_.name_stray(pid_, agent.pid(), why));
    command_->finish();
    throw Error({.subject = wanted_command_->words.front(),
                 .cause = why,
                 .remedy = "raise its limits (ulimit -v, ulimit -n), or use --engine kernel"});
  }

  // A command has run none of its own code yet, and must not.
  void require_reachable_site() {
    for (std::uint32_t id = 0; id < planner_.sites().size(); ++id) {
      if (!planner_.sites().is_skipped(SiteId{id})) return;
    }
    if (planner_.options().wait) return;
    if (command_ && !is_injected_) command_->finish();
    throw Error({.subject = command_ ? wanted_command_->words.front() : program_,
                 .cause = "the in-process engine can reach none of the selected sites",
                 .remedy = "run as root, with --engine kernel"});
  }

  Image patch_process(ProcessLink& link, const ProcessModules& process) {
    collector_.pids().remember(link.pid());
    collector_.names().on_process(link.pid());
    for (const Error& error : process.unreadable) warn_once(error.what());
    patcher_.patch(link, process.modules);
    return planner_.any(&Question::stack) ? collector_.images().add(link.pid(), process.modules)
                                          : Image{};
  }

  Image patch_new_modules(AgentLink& agent) {
    try {
      const SemaphoreLock lock(agent.pid());
      return patch_process(agent, read_modules(agent.pid()));
    } catch (const Error& error) {
      warn_once(fmt::format("new code in a process is not traced: {}", error.what()));
      return {};
    }
  }

  void warn_once(const std::string& text) {
    if (text.empty() || warnings_.size() > kMostProcessWarnings || !warnings_.insert(text).second)
      return;
    warn(warnings_.size() > kMostProcessWarnings ? "more warnings about processes are not shown"
                                                 : text);
  }

  void warn_of_troubles(const std::vector<std::string>& strays, bool is_last) {
    for (const std::string& warning : strays) warn_once(warning);
    troubles_.look(pid_, is_last);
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

  // Agents that were preloaded take their patches out as they meet them.
  void detach() {
    bulletin_.release();
    listener_.close();
    attacher_.reset();
  }

  const CommandTarget* wanted_command_;  // null for a process
  Pid pid_;
  bool is_injected_ = false;  // the command
  bool is_musl_ = false;
  std::set<std::string> warnings_;
  Planner& planner_;
  const EventSink& sink_;
  sdt_verdict verdict_;
  AgentLibrary agent_;
  Patcher patcher_;
  std::string program_;
  RingMemory rings_;
  Bulletin bulletin_;
  AgentListener listener_;
  StrayFinder strays_;
  TroubleWatch troubles_;
  Collector collector_;
  std::unique_ptr<Command> command_;
  UniqueFd process_;
  std::optional<AgentImage> image_;
  std::optional<Attacher> attacher_;
  std::vector<Pid> survivors_;
  milliseconds nap_ = kShortestNap;
  bool has_met_agent_ = false;
  bool has_warned_of_clock_ = false;
};

}  // namespace
}  // namespace inprocess

std::optional<Error> inprocess_engine_obstacle(const SourceSetup& setup) {
  if (std::holds_alternative<FileTarget>(setup.target)) {
    return Error(
        {.subject = "--engine inprocess",
         .cause = "it traces a command or a process, not every user of a file",
         .remedy = "give the command after --, or -p PID, or run as root with --engine kernel"});
  }
  return std::nullopt;
}

std::unique_ptr<Source> make_inprocess_engine(const SourceSetup& setup) {
  if (auto obstacle = inprocess_engine_obstacle(setup)) throw std::move(*obstacle);
  return std::make_unique<inprocess::InprocessEngine>(setup);
}

}  // namespace sdt
