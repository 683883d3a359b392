#include "source/inprocess/attach/attacher.h"

#include <fmt/format.h>

#include <set>

#include "base/messages.h"
#include "process/family.h"
#include "source/inprocess/attach/refusals.h"
#include "source/inprocess/attach/withdrawal.h"
#include "source/inprocess/stray_finder.h"

namespace sdt::inprocess {
namespace {

ProcessModules injectable_modules(Pid pid) {
  ProcessModules process = read_modules(pid);
  if (process.modules.empty() || !process.modules.front().is_executable) {
    if (!process.unreadable.empty()) throw Error(process.unreadable.front().diagnosis());
    throw Error(
        {fmt::format("pid {}", raw(pid)), "it runs no program of its own", "name another process"});
  }
  require_injectable(*process.modules.front().file);
  return process;
}

void require_alone(Pid pid) {
  if (has_live_agent(ProcessMemory(pid, ProcessMemory::Access::read), read_mappings(pid)))
    refuse_second_tracer(pid);
}

}  // namespace

std::vector<std::vector<Module>> modules_to_attach_to(Pid root) {
  require_attachable(root);
  require_alone(root);
  std::vector<std::vector<Module>> family = {injectable_modules(root).modules};
  for (const Pid pid : descendants_of(root)) {
    // Most children are forks, which have nothing new.
    if (file_id_at(proc_path(pid, "exe")) == family.front().front().file->id()) continue;
    try {
      family.push_back(injectable_modules(pid).modules);
    } catch (const Error&) {
      continue;  // attaching to it will tell
    }
  }
  return family;
}

Attacher::Attacher(InjectionSetup setup, const SiteTable& sites, Selecting selects, Patching patch)
    : setup_(std::move(setup)),
      sites_(sites),
      selects_(std::move(selects)),
      patch_(std::move(patch)),
      guardian_(setup_.run) {}

Attacher::~Attacher() {
  for (const std::string& failure : withdraw_everywhere(setup_.run))
    warn("patches stay in a process, where they do no harm: " + failure);
}

std::unique_ptr<Injection> Attacher::prepare(Pid pid) {
  const ProcessModules process = injectable_modules(pid);
  selects_(process.modules);
  auto injection = std::make_unique<Injection>(setup_, pid, process.modules, sites_.size());
  injection->seal(patch_(*injection, process));
  return injection;
}

void Attacher::attach(Pid pid) {
  with_patience(pid, [&] {
    if (shares_parents_memory(pid)) throw NotNow{"it runs in its parent's memory"};
    require_attachable(pid);
    require_alone(pid);
    if (has_injection(read_mappings(pid), "")) withdraw(pid, "");
    const auto injection = prepare(pid);
    StoppedProcess::hold(pid, [&](StoppedProcess& process) { injection->commit(process); });
  });
}

bool Attacher::attach_if_selected(Pid pid) {
  if (has_injection(read_mappings(pid), setup_.run) || !selects_(read_modules(pid).modules))
    return false;
  attach(pid);
  return true;
}

// A child that is forked from now on has its parent's agent.
void Attacher::attach_to_family(Pid root) {
  attach(root);
  std::set<Pid> seen;
  for (bool has_attached = true; std::exchange(has_attached, false);) {
    for (const Pid pid : descendants_of(root)) {
      try {
        has_attached |= seen.insert(pid).second && attach_if_selected(pid);
      } catch (const Error& error) {
        if (!has_ended(pid)) warn(fmt::format("a child is not traced: {}", error.what()));
      }
    }
  }
}

void Attacher::attach_at_entry(Command& command) {
  try {
    StoppedProcess::hold_at_entry(
        command, [&](StoppedProcess& process) { prepare(command.pid())->commit(process); });
  } catch (const NotNow& obstacle) {
    throw Error({command.program(), "the agent cannot be put in it: " + obstacle.why,
                 "run as root, with --engine kernel"});
  }
}

}  // namespace sdt::inprocess
