#include "source/kernel/breakpoints.h"

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <thread>

#include "source/kernel/gates.h"
#include "source/kernel/kernel_counts.h"

namespace sdt::kernel {
namespace {

std::vector<Probe> gate_probes(const ElfFile& file, GateKind kind, const ModuleProbes* sites) {
  const std::vector<FileOffset> offsets = kind == GateKind::loader ? loader_gates(file)
                                          : kind == GateKind::fork ? fork_gates(file)
                                                                   : start_gates(file);
  std::vector<Probe> gates;
  for (const FileOffset offset : offsets) {
    std::uint64_t cookie = kind == GateKind::fork ? bpf::NOTICE_FORKING : bpf::NOTICE_LOADED;
    if (kind == GateKind::start_with_semaphore_down) {
      const std::set<LinkAddr> semaphores =
          sites != nullptr ? counted_semaphores(*sites) : std::set<LinkAddr>();
      const auto gate = file.to_link_address(offset);
      if (semaphores.empty() || !gate) continue;
      cookie |= (*semaphores.begin() - *gate) << bpf::GATE_SEMAPHORE_SHIFT;
    }
    gates.push_back({.offset = offset, .cookie = cookie});
  }
  return gates;
}

}  // namespace

ArmedFile& Breakpoints::enlist(const Module& module) {
  const auto [entry, is_new] =
      files_.try_emplace(module.file->id(), ArmedFile{.file = module.file});
  if (is_new && !watch_.add(module.file->fd())) {
    warn_once_(system_error(module.file->path(), "watch it for changes", errno,
                            "do not overwrite it in place while it is traced")
                   .what());
  }
  return entry->second;
}

// Null where the file is banned.
Breakpoints::Attached* Breakpoints::attached_in(FileId id, Pid scope) {
  ArmedFile& armed = files_.at(id);
  const bool is_wide = scope == kEveryProcess;
  if (armed.ban >= (is_wide ? ArmedFile::Ban::wide : ArmedFile::Ban::all)) return nullptr;
  armed.scopes.insert(scope);
  armed.was_wide |= is_wide;
  return &scopes_[scope][id];
}

bool Breakpoints::attach_sites(ModuleProbes& module, Pid scope) {
  enlist(module.plan->module).sites = &module;
  Attached* attached = attached_in(module.plan->module.file->id(), scope);
  if (attached == nullptr || std::exchange(attached->sites, &module) != nullptr) return false;
  table_.attach(module, raw(scope), attached->links);
  // Each exec or dlopen brings the semaphores in anew, at zero.
  if (!module.manual_semaphores.empty()) attach_gates(module.plan->module, GateKind::start, scope);
  return true;
}

bool Breakpoints::has_sites(const ElfFile& file, Pid scope) const {
  const auto files = scopes_.find(scope);
  if (files == scopes_.end()) return false;
  const auto attached = files->second.find(file.id());
  return attached != files->second.end() && attached->second.sites != nullptr;
}

void Breakpoints::attach_gates(const Module& module, GateKind kind, Pid scope) {
  if (!program_.layout().has_gates) return;
  const FileId id = module.file->id();
  const auto known = files_.find(id);
  const ArmedFile* armed = known != files_.end() ? &known->second : nullptr;
  if (armed != nullptr && armed->ban == ArmedFile::Ban::all) return;
  const std::vector<Probe> gates =
      armed != nullptr && armed->gates.contains(kind)
          ? armed->gates.at(kind)
          : gate_probes(*module.file, kind, armed != nullptr ? armed->sites : nullptr);
  if (armed != nullptr || !gates.empty()) enlist(module).gates[kind] = gates;
  Attached* attached = gates.empty() ? nullptr : attached_in(id, scope);
  if (attached == nullptr || !attached->gates.insert(kind).second) return;
  Links links;
  link_gates(*module.file, gates, scope, links);
  attached->gate_links += links.size();
  attached->links.insert(attached->links.begin(), std::move_iterator(links.begin()),
                         std::move_iterator(links.end()));
}

void Breakpoints::link_gates(const ElfFile& file, const std::vector<Probe>& gates, Pid scope,
                             Links& links) {
  const auto keep = [&](UniqueFd link) {
    if (link) {
      links.push_back(std::move(link));
    } else if (errno != ESRCH) {
      warn_once_(system_error(file.path(), "watch it for new files and processes", errno,
                              "their first events may be missed")
                     .what());
    }
  };
  const Features& features = program_.features();
  const int on_gate = program_.entry_point("on_gate");
  const std::string path = fd_path(file.fd());
  if (features.uses_multi) return keep(link_all(on_gate, path, gates, raw(scope)));
  for (const Probe& gate : gates)
    keep(link_one(on_gate, features.uprobe_pmu, path, gate, raw(scope)));
}

// A file that had only gates is let go with the last of them.
Links Breakpoints::take_links(Pid scope) {
  Links links;
  auto files = scopes_.extract(scope);
  if (!files) return links;
  for (auto& [id, attached] : files.mapped()) {
    std::move(attached.links.begin(), attached.links.end(), std::back_inserter(links));
    ArmedFile& armed = files_.at(id);
    armed.scopes.erase(scope);
    if (armed.scopes.empty() && armed.sites == nullptr) {
      watch_.forget(id);
      files_.erase(id);
    }
  }
  return links;
}

void Breakpoints::remove_scope(Pid scope) { closer_.close(take_links(scope)); }

void Breakpoints::abandon_scope(Pid scope) { closer_.close(leave_to_kernel(take_links(scope))); }

void Breakpoints::ban(FileId file, ArmedFile::Ban ban) {
  ArmedFile& armed = files_.at(file);
  armed.ban = std::max(armed.ban, ban);
  std::erase_if(armed.scopes, [&](Pid scope) {
    if (ban != ArmedFile::Ban::all && scope != kEveryProcess) return false;
    closer_.close(std::move(scopes_[scope].extract(file).mapped().links));
    return true;
  });
}

// The files stay known, since copies of their breakpoints may be left.
void Breakpoints::remove_all() {
  for (auto& [scope, files] : std::exchange(scopes_, {})) {
    for (auto& [id, attached] : files) closer_.close(std::move(attached.links));
  }
  for (auto& [id, armed] : files_) armed.scopes.clear();
}

void Breakpoints::drop_needless_sites() {
  // Links of the turn before would else count again.
  if (!closer_.has_closed(end_of_turn_) || !table_.prepare_turn()) return;
  Links old;
  for (auto& [scope, files] : scopes_) {
    for (auto& [id, attached] : files) {
      if (attached.sites == nullptr) continue;
      std::move(attached.links.begin() + static_cast<long>(attached.gate_links),
                attached.links.end(), std::back_inserter(old));
      attached.links.resize(attached.gate_links);
      table_.attach(*attached.sites, raw(scope), attached.links);
    }
  }
  table_.begin_turn();
  closer_.close(std::move(old));
  end_of_turn_ = closer_.mark();
}

void Breakpoints::await_removals(std::optional<std::chrono::milliseconds> limit) {
  if (!limit) return closer_.wait();
  const auto deadline = std::chrono::steady_clock::now() + *limit;
  while (!closer_.has_closed(closer_.mark()) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Breakpoints::heed_file_changes(bool is_readable) {
  using Kind = FileWatch::Change::Kind;
  for (const auto& [id, kind] : watch_.take_changes(is_readable)) {
    ArmedFile& armed = files_.at(id);
    const std::string& path = armed.file->path();
    if (kind == Kind::copied_up) {
      warn(path +
           " has been copied up by overlayfs, as after a chmod: processes that load it from here "
           "on may give no events; start sdt-trace again for them");
      continue;
    }
    ban(id, ArmedFile::Ban::all);
    armed.is_overwritten = true;
    waiting_writers_[id] = closer_.mark();
    warn(path + (kind == Kind::written ? " has been written to" : " is being opened for writing") +
         ": breakpoints would corrupt code that is overwritten in place, so they are removed and "
         "it is not traced from here on; start sdt-trace again for the new content");
  }
  std::erase_if(waiting_writers_, [this](const auto& writer) {
    if (!closer_.has_closed(writer.second)) return false;
    watch_.forget(writer.first);
    return true;
  });
}

}  // namespace sdt::kernel
