#include "busy_server.h"

#include <csignal>
#include <nlohmann/json.hpp>

#include "process/family.h"
#include "process/mappings.h"
#include "process/memory.h"

namespace sdt::test {
namespace {

std::string bytes_in(Pid pid, const Mapping& mapping) {
  std::string bytes(mapping.end - mapping.start, '\0');
  ProcessMemory(pid, ProcessMemory::Access::read)
      .read(mapping.start, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
  return bytes;
}

std::string own_vdso() {
  for (const Mapping& mapping : read_mappings(Pid{::getpid()})) {
    if (mapping.path == "[vdso]") return bytes_in(Pid{::getpid()}, mapping);
  }
  return {};
}

}  // namespace

Counts counts_in(const std::string& output) {
  Counts counts;
  for (const std::string& line : lines(output)) {
    const auto row = nlohmann::json::parse(line);
    if (row["type"] == "lost") counts["lost"] += row["count"].get<std::uint64_t>();
    if (row["type"] != "count" || row["count"] == 0) continue;
    std::string name = row["probe"];
    for (const auto& value : row.value("by", nlohmann::json::object()))
      name += " " + value.get<std::string>();
    counts[name] += row["count"].get<std::uint64_t>();
  }
  return counts;
}

std::string traces_left_in(pid_t pid) {
  std::string traces;
  for (const Mapping& mapping : read_mappings(Pid{pid})) {
    if (mapping.path.starts_with("/memfd:") || (mapping.executable && mapping.path.empty())) {
      traces += "mapped: " + mapping.path + "\n";
    } else if (mapping.executable && mapping.path != "[vsyscall]") {
      const std::string clean =
          mapping.path == "[vdso]"
              ? own_vdso()
              : read_file(mapping.path).substr(raw(mapping.offset), mapping.end - mapping.start);
      if (!bytes_in(Pid{pid}, mapping).starts_with(clean))
        traces += "changed: " + mapping.path + "\n";
    }
  }
  return traces;
}

void BusyServer::start(const Command& words) {
  server_.emplace(Command{program_} + words, kAsOwner);
  ask("ready");
}

std::string BusyServer::ask(const std::string& request) {
  server_->send(request + "\n");
  return server_->read_line();
}

Command BusyServer::tracer(const Command& flags) const {
  return Command{tracer_, "--json", "-p", server_->pid_text()} + flags;
}

std::unique_ptr<Child> BusyServer::attach(const Command& flags) const {
  auto child = std::make_unique<Child>(tracer(flags), kAsOwner);
  child->await_err("with the in-process engine");
  return child;
}

Counts BusyServer::detach(Child& tracer) {
  tracer.signal(SIGINT);
  const Result result = tracer.finish();
  EXPECT_EQ(result.status, 0) << result;
  return counts_in(result.out);
}

pid_t BusyServer::guardian_of(const Child& tracer) {
  return raw(descendants_of(Pid{tracer.pid()}).at(0));
}

}  // namespace sdt::test
