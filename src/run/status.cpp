#include "run/status.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <set>
#include <tuple>

#include "base/files.h"
#include "base/messages.h"
#include "base/text.h"
#include "process/death.h"
#include "run/known_markers.h"
#include "run/stop_signals.h"

namespace sdt {
namespace {

struct Attached {
  std::set<std::string> probes;
  std::set<std::string> files;
  std::size_t sites = 0;
  bool has_calls = false;
};

// Of one question, or of all. A site counts once, however many questions it serves.
Attached survey(const Planner& planner, std::optional<QuestionId> question = std::nullopt) {
  Attached attached;
  std::set<std::tuple<const TracedFile*, LinkAddr, const std::string*>> sites;
  for (const SitePlan* plan : planner.sites().all()) {
    if (planner.sites().is_skipped(plan->id) || plan->role >= Role::call_entry ||
        question.value_or(plan->question) != plan->question) {
      continue;
    }
    sites.emplace(plan->file, plan->site.address,
                  &*attached.probes.insert(probe_name(plan->site)).first);
    attached.files.insert(plan->file->path);
    attached.has_calls |= plan->site.kind == SiteKind::entry || plan->site.kind == SiteKind::exit;
  }
  attached.sites = sites.size();
  return attached;
}

std::string first_few(const std::set<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join({names.begin(), names.end()}, ", ");
  return fmt::format("{} and {} more", join({names.begin(), std::next(names.begin(), most)}, ", "),
                     names.size() - most);
}

std::string what_to_check(const Request& request, const Question& question,
                          const Attached& attached) {
  std::vector<std::string> checks;
  if (!question.filter.branches.empty()) checks.emplace_back("that --where lets any pass");
  if (!question.during.empty())
    checks.emplace_back("that they fire inside --during, on its thread");
  if (attached.has_calls) checks.emplace_back("that the compiler has not inlined the calls");
  if (question.pairs && !attached.has_calls)
    checks.emplace_back("that the end fires on the start's thread");
  if (std::holds_alternative<FileTarget>(request.target)) {
    checks.emplace_back(
        "that a process runs this very file, not a copy or an older build (-p PID "
        "finds the file that it does run)");
  }
  checks.emplace_back("that the program reached the probes while it was traced");
  return join(checks, ", and ");
}

std::string_view what_a_signal_suggests(int number) {
  switch (number) {
    case SIGSYS:
      return "; a seccomp filter does that at a system call that it forbids";
    case SIGKILL:
      return "; `dmesg` tells whether the kernel did that for lack of memory";
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGTRAP:
    case SIGABRT:
      return "; run it untraced to see whether the probes are the cause";
    default:
      return "";
  }
}

}  // namespace

void announce_start(const Request& request, const Planner& planner, const std::string& engine) {
  const Attached attached = survey(planner);
  std::string text = "tracing no probes yet, waiting for a file that has them,";
  if (attached.sites > 0) {
    text = fmt::format("tracing {} at {} in {}", counted(attached.probes.size(), "probe"),
                       counted(attached.sites, "site"), first_few(attached.files, 2));
  }
  text += " with the " + engine;
  if (const auto skipped = planner.skipped_count()) text += "; skipped " + counted(skipped, "site");
  const bool ends_by_itself =
      request.duration || std::holds_alternative<CommandTarget>(request.target);
  note(ends_by_itself ? text : text + "; Ctrl-C ends");
  warn_of_unreliable_markers(planner, attached.probes);
}

bool warn_if_file_was_replaced(const Request& request, const Planner& planner) {
  const auto* target = std::get_if<FileTarget>(&request.target);
  if (target == nullptr) return false;
  if (file_id_at(target->path) == planner.modules().front().module.file->id()) return false;
  warn(target->path +
       " has been replaced or removed: only processes that run the old file are traced; start "
       "sdt-trace again for the new one");
  return true;
}

void tell_of_death(const Command& command) {
  const int number = command.fatal_signal().value_or(0);
  // The user knows of these two.
  if (number == 0 || number == SIGPIPE || (number == SIGINT && stop_was_typed())) return;
  warn(fmt::format("{} was killed by {} ({}){}", command.program(), signal_name(number),
                   ::strsignal(number), what_a_signal_suggests(number)));
}

void explain_silence(const Request& request, const Planner& planner, QuestionId question,
                     unsigned number, const Command* command, int status) {
  const Attached attached = survey(planner, question);
  const std::string which = number == 0 ? "" : fmt::format(" for question {}", number);
  const std::string nothing = "no events" + which;
  if (attached.sites == 0) {
    note(nothing + ": nothing was attached; check -e against `sdt-list` of the library");
    return;
  }
  if (planner.question(question).reports_open) return note("no start is open" + which);
  note(
      fmt::format("{}; {} were {} ({} in {})", nothing,
                  std::holds_alternative<RecordingTarget>(request.target) ? "recorded" : "attached",
                  first_few(attached.probes, 8), counted(attached.sites, "site"),
                  first_few(attached.files, 4)));
  const std::vector<std::string> reasons = reasons_for_silence(attached.probes);
  for (const std::string& reason : reasons) note(reason);
  if (command != nullptr && command->fatal_signal()) return;
  if (status != 0) {
    warn(
        fmt::format("the command failed with status {} before any event; if it works untraced, it "
                    "may have noticed the probes, which change its code",
                    status));
    return;
  }
  note((reasons.empty() ? "check " : "if that is not why, check ") +
       what_to_check(request, planner.question(question), attached));
}

}  // namespace sdt
