#include "provider/observe.h"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "base/error.h"
#include "base/files.h"
#include "elf/elf_file.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

// gdb 13 cannot read RISC-V's operands, so there we name the register for it.
std::string gdb_value(const Site& site, std::size_t index, Arch arch) {
  if (arch != Arch::riscv) return fmt::format("$_probe_arg{}", index);
  const auto& arg = site.args[index];
  const char* const type = arg.type.size == 8 ? "long" : "int";
  return fmt::format("(({} {})${})", arg.type.is_signed ? "signed" : "unsigned", type,
                     arg.spec.substr(arg.spec.find('@') + 1));
}

std::string gdb_print(const Site& site, std::size_t index, Arch arch) {
  const auto& arg = site.args[index];
  const auto value = gdb_value(site, index, arch);
  if (arg.type.kind != Kind::string) return fmt::format("echo \\040\noutput {}\n", value);
  if (!arg.length_index) return fmt::format("printf \" \\\"%s\\\"\", (char*){}\n", value);
  return fmt::format("echo \\040\noutput *(char*){}@{}\n", value,
                     gdb_value(site, *arg.length_index, arch));
}

std::string gdb_breakpoints(const std::string& program) {
  const auto arch = ElfFile(program).machine().arch;
  std::string script;
  std::set<std::string> seen;
  for (const auto& site : sites_of(program)) {
    if (site.problem || !seen.insert(probe_name(site)).second) continue;
    script += fmt::format("break -probe-stap {}\ncommands\nsilent\necho HIT {}\n", probe_name(site),
                          site.name);
    for (std::size_t i = 0; i < site.args.size(); ++i) script += gdb_print(site, i, arch);
    script += "echo \\n\ncontinue\nend\n";
  }
  return script;
}

}  // namespace

Lines hits_under_gdb(const Scratch& scratch, const std::string& program, const std::string& qemu) {
  const Command gdb = {
      "gdb-multiarch",          "-nx", "-batch", "-readnever", "-iex", "set auto-load off", "-iex",
      "set auto-solib-add off", "-x"};
  std::string output;
  if (qemu.empty()) {
    const auto script = gdb_breakpoints(program) + "run </dev/null >/dev/null\n";
    output = output_of(gdb + Command{scratch.write("script.gdb", script), program});
  } else {
    const auto socket = program + ".socket";
    Child emulator({"sh", "-c", "exec \"$@\" </dev/null", "sh", qemu, "-g", socket, program});
    // The path exists a moment before it is listened on, but this table shows both.
    const auto is_listening = [&] {
      for (const auto& line : lines(read_file("/proc/net/unix"))) {
        if (line.ends_with(socket) && line.find(" 00010000 ") != std::string::npos) return true;
      }
      return false;
    };
    EXPECT_TRUE(eventually(is_listening));
    const auto script = "target remote " + socket + "\n" + gdb_breakpoints(program) + "continue\n";
    output = output_of(gdb + Command{scratch.write("script.gdb", script), program});
    EXPECT_EQ(emulator.finish().status, 0);
  }
  Lines hits;
  for (const auto& line : lines(output)) {
    if (line.starts_with("HIT ")) hits.push_back(line.substr(4));
  }
  return hits;
}

KernelEvents::KernelEvents(const std::string& file, const Lines& markers)
    : group_(fmt::format("provider_test_{}", ::getpid())),
      instance_(std::in_place),
      attach_{tool("sdt-attach"), "--group", group_, file} {
  for (const auto& marker : markers) attach_ = attach_ + Command{"-e", marker};
  const auto attached = run(attach_);
  if (attached.status != 0) throw Error({.cause = attached.err});
  EXPECT_EQ(attached.err.find("warning"), std::string::npos) << attached.err;
}

KernelEvents::~KernelEvents() {
  instance_.reset();  // which disables the events
  EXPECT_EQ(run(attach_ + Command{"--remove"}).status, 0);
}

}  // namespace sdt::test
