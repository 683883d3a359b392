#include "commands/trace/trace.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "commands/trace/declarations.h"
#include "commands/trace/flag_values.h"
#include "commands/trace/inquiry.h"
#include "commands/trace/snapshot_flags.h"
#include "run/run.h"
#include "source/recording/recording.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxQuestions = 16;
static_assert(3 * kMaxQuestions <= HIT_MAX_QUESTIONS);

void refuse_live_flags(const TraceFlags& flags) {
  const bool annotates = std::any_of(flags.questions.begin(), flags.questions.end(),
                                     std::mem_fn(&QuestionFlags::annotate));
  const bool keeps_latest =
      std::any_of(flags.questions.begin(), flags.questions.end(),
                  [](const QuestionFlags& each) { return !each.last.empty(); });
  for (const auto& [flag, is_given] : {std::pair("--wait", flags.wait),
                                       {"--engine", flags.engine.value_or("auto") != "auto"},
                                       {"--signatures", !flags.signatures.empty()},
                                       {"--budget", flags.budget.has_value()},
                                       {"--last", keeps_latest},
                                       {"--annotate", annotates}}) {
    if (!is_given) continue;
    throw wrong_flag(flag, "it needs the program, and --from reads only a recording",
                     "give it when you record");
  }
}

FileTarget file_target(const std::string& path) {
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (file && Recording::is_one(file.get())) {
    throw wrong_flag(path, "it is a recording, not a program", "read it with --from");
  }
  return {path};
}

Target choose_target(const TraceFlags& flags) {
  const std::size_t count =
      flags.files.size() + (flags.pid ? 1 : 0) + (flags.command ? 1 : 0) + (flags.from ? 1 : 0);
  if (count != 1) {
    throw wrong_flag("", count == 0 ? "no target" : "more than one target",
                     "name one FILE, one -p PID, --from RECORDING, or a command after --");
  }
  if (flags.user && !flags.command) {
    throw wrong_flag("--user", "it applies only to a command", "drop it, or name one after --");
  }
  if (flags.from) {
    refuse_live_flags(flags);
    return RecordingTarget{std::make_shared<Recording>(*flags.from)};
  }
  if (flags.pid) return ProcessTarget{to_pid(*flags.pid)};
  if (!flags.command) return file_target(flags.files.front());
  if (flags.command->empty()) throw wrong_flag("--", "no command follows", "name one to run");
  return CommandTarget{*flags.command,
                       flags.user ? std::optional(find_user(*flags.user)) : std::nullopt};
}

EngineChoice choose_engine(const std::string& name) {
  if (name == "auto") return EngineChoice::automatic;
  if (name == "kernel") return EngineChoice::kernel;
  if (name == "inprocess") return EngineChoice::inprocess;
  throw wrong_flag("--engine", fmt::format("'{}' is not an engine", name),
                   "use auto, kernel or inprocess");
}

std::uint32_t choose_string_size(const TraceFlags& flags, const Target& target) {
  const auto* replay = std::get_if<RecordingTarget>(&target);
  const std::uint32_t recorded =
      replay != nullptr ? replay->recording->notes().run.value_or(recording::RunNote{}).string_size
                        : 0;
  const std::uint64_t size =
      flags.string_size.value_or(replay != nullptr ? recorded : kDefaultStringSize);
  if (size == 0 || size > kMaxStringSize) {
    throw wrong_flag("--string-size", fmt::format("{} is out of range", size),
                     fmt::format("give 1 to {} bytes", kMaxStringSize));
  }
  if (replay != nullptr && size > recorded) {
    throw wrong_flag("--string-size", fmt::format("only {} bytes of each were recorded", recorded),
                     fmt::format("record again with --string-size {}", size));
  }
  return size;
}

PlanOptions plan_options(const TraceFlags& flags, const Target& target) {
  if (flags.wait && !flags.files.empty()) {
    throw wrong_flag("--wait", "a file gains no probes by waiting", "use it with -p or a command");
  }
  if (flags.max_probes == 0U) throw wrong_flag("--max-probes", "0 allows nothing", "raise it");
  return {.declare = make_declarer(flags.signatures),
          .max_probes = flags.max_probes.value_or(kDefaultMaxProbes),
          .string_size = choose_string_size(flags, target),
          .wait = flags.wait,
          .could_wait = !flags.wait && (flags.pid || flags.command)};
}

std::vector<Inquiry> make_inquiries(const std::vector<QuestionFlags>& questions) {
  if (questions.size() > kMaxQuestions) {
    throw wrong_flag("--and", fmt::format("more than {} questions", kMaxQuestions),
                     "record once with --record, and ask the others with --from");
  }
  std::vector<Inquiry> inquiries;
  std::optional<bool> is_json;  // on standard output
  for (const QuestionFlags& flags : questions) {
    if (questions.size() > 1 && flags == QuestionFlags{}) {
      throw wrong_flag("--and", fmt::format("question {} is empty", inquiries.size() + 1),
                       "put its flags between one --and and the next");
    }
    const auto& printing = inquiries.emplace_back(make_inquiry(flags)).printing;
    if (!printing || printing->path) continue;
    if (is_json.value_or(flags.json) != flags.json) {
      throw wrong_flag("--json", "questions that share standard output cannot mix JSON and text",
                       "give --json to each of them, or a file of its own to one, with -o");
    }
    is_json = flags.json;
  }
  apply_snapshot_flags(questions, inquiries);
  return inquiries;
}

}  // namespace

int run_trace(const TraceFlags& flags) {
  Request request{.target = choose_target(flags),
                  .engine = choose_engine(flags.engine.value_or("auto")),
                  .inquiries = make_inquiries(flags.questions),
                  .inputs = flags.signatures};
  if (flags.duration) request.duration = parse_seconds("--duration", *flags.duration);
  if (flags.budget) request.budget = parse_percent("--budget", *flags.budget);
  if (flags.from) request.inputs.push_back(*flags.from);
  request.plan = plan_options(flags, request.target);
  return run(request);
}

}  // namespace sdt
