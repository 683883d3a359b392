#include "source/kernel/tracing.h"

#include <fcntl.h>

#include <csignal>
#include <cstdio>

#include "base/files.h"
#include "base/text.h"

namespace sdt::test {

INSTANTIATE_TEST_SUITE_P(Attached, EachWay, testing::Values("", "perf"),
                         [](const auto& each) { return *each.param != 0 ? "perf" : "best"; });

void KernelTest::SetUp() { REQUIRE_ROOT(); }

Command KernelTest::tracer(const Command& flags) const {
  return Command{"env", "SDT_ATTACH=" + way_, tool("sdt-trace"), "--engine", "kernel", "--json",
                 "-o",  scratch_ / "out.json"} +
         flags;
}

Result KernelTest::trace(const Command& flags) const {
  Result result = run(tracer(flags));
  EXPECT_EQ(result.status, 0) << result;
  return result;
}

std::unique_ptr<Child> KernelTest::start_tracer(const Command& flags) const {
  auto child = std::make_unique<Child>(tracer(flags));
  child->await_err("sdt-trace: tracing");
  return child;
}

std::string KernelTest::interrupt(Child& tracer) {
  tracer.signal(SIGINT);
  const Result result = tracer.finish();
  EXPECT_EQ(result.status, 0) << result;
  return result.err;
}

Texts KernelTest::records(const std::string& type) const {
  Texts found = lines(read_file(scratch_ / "out.json"));
  std::erase_if(found, [&](const std::string& line) { return member(line, "type") != type; });
  return found;
}

Texts KernelTest::events() const {
  Texts summaries;
  for (const std::string& line : records("event")) {
    std::string summary = member(line, "probe");
    const std::size_t start = line.find(R"("args":{)") + 8;
    const std::string args = line.substr(start, line.find('}', start) - start);
    for (const auto arg : split(args, ','))
      summary += " " + std::string(arg.substr(arg.find(':') + 1));
    summaries.push_back(summary);
  }
  return summaries;
}

std::string KernelTest::copy(const std::string& fixture_name) const {
  return scratch_.copy(fixture(fixture_name));
}

std::string KernelTest::copy_kin() const {
  scratch_.copy(fixture("kernel/libearly.so"));
  return copy("kernel/kin");
}

std::string member(const std::string& json, const std::string& name) {
  const std::size_t key = json.find('"' + name + "\":");
  if (key == std::string::npos) return "";
  const std::size_t start = key + name.size() + 3;
  if (json[start] == '"') return json.substr(start + 1, json.find('"', start + 1) - start - 1);
  return json.substr(start, json.find_first_of(",}", start) - start);
}

std::string ask(Child& program, const std::string& line) {
  program.send(line + "\n");
  return program.read_line();
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

bool has_breakpoints(pid_t pid) {
  const std::string directory = "/proc/" + std::to_string(pid);
  const std::string file = read_file(directory + "/exe");
  const UniqueFd memory(::open((directory + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  for (const std::string& line : lines(read_file(directory + "/maps"))) {
    unsigned long start = 0;
    unsigned long end = 0;
    unsigned long offset = 0;
    if (std::sscanf(line.c_str(), "%lx-%lx r-xp %lx", &start, &end, &offset) != 3) continue;
    std::string code(std::min(end - start, file.size() - offset), '\0');
    EXPECT_EQ(::pread(memory.get(), code.data(), code.size(), start), std::ssize(code));
    return code != file.substr(offset, code.size());
  }
  ADD_FAILURE() << "process " << pid << " has no code";
  return false;
}

}  // namespace sdt::test
