#include "source/kernel/features.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "source/kernel/kernel_offsets.h"
#include "source/kernel/links.h"

namespace sdt::kernel {
namespace {

bool has_capability(unsigned number) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct sets[2] = {};
  ::syscall(SYS_capget, &header, sets);
  return (sets[number / 32].effective >> number % 32 & 1) != 0;
}

std::vector<std::string> missing_capabilities() {
  std::vector<std::string> missing;
  if (!has_capability(CAP_SYS_ADMIN)) {
    if (!has_capability(CAP_BPF)) missing.emplace_back("CAP_BPF");
    if (!has_capability(CAP_PERFMON)) missing.emplace_back("CAP_PERFMON");
  }
  return missing;
}

Error missing_privilege() {
  const std::vector<std::string> missing = missing_capabilities();
  if (missing.empty()) {
    return Error(
        {.cause = "the kernel refuses BPF programs although we have CAP_BPF and CAP_PERFMON",
         .remedy = "run outside the user namespace, seccomp filter or lockdown"});
  }
  return Error({.cause = "the kernel engine needs " + join(missing, " and "),
                .remedy = "run as root, or use --engine inprocess with a command"});
}

// A program of the kind that we load, which only reads a word by `helper`, if one is given.
UniqueFd load_trial_program(bpf_func_id helper = BPF_FUNC_unspec) {
  constexpr std::uint8_t kSet = BPF_ALU64 | BPF_MOV | BPF_K;
  constexpr std::uint8_t kAdd = BPF_ALU64 | BPF_ADD;  // a constant
  std::vector<bpf_insn> code;
  if (helper != BPF_FUNC_unspec) {
    code = {{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
            {.code = kAdd, .dst_reg = BPF_REG_1, .imm = -8},
            {.code = kSet, .dst_reg = BPF_REG_2, .imm = 8},
            {.code = kSet, .dst_reg = BPF_REG_3},
            {.code = BPF_JMP | BPF_CALL, .imm = helper}};
  }
  code.insert(code.end(), {{.code = kSet}, {.code = BPF_JMP | BPF_EXIT}});
  bpf_attr request{};
  request.prog_type = BPF_PROG_TYPE_KPROBE;
  request.expected_attach_type = kUprobeMultiAttachType;
  request.prog_flags = BPF_F_SLEEPABLE;
  request.insns = reinterpret_cast<std::uintptr_t>(code.data());
  request.insn_cnt = code.size();
  request.license = reinterpret_cast<std::uintptr_t>("GPL");
  return UniqueFd(static_cast<int>(::syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request)));
}

// Backports make a version no proof, so this only explains a failure.
bool is_older_than_supported() {
  utsname system{};
  ::uname(&system);
  return ::strverscmp(system.release, "6.1") < 0;
}

UniqueFd load_empty_program() {
  UniqueFd program = load_trial_program();
  if (program) return program;
  if (errno == EPERM || errno == EACCES) throw missing_privilege();
  if (errno == ENOSYS) {
    throw Error({.cause = "this kernel has no bpf() call (CONFIG_BPF_SYSCALL)",
                 .remedy = "use --engine inprocess with a command"});
  }
  throw Error({.cause = "this kernel lacks sleepable BPF programs for uprobes",
               .remedy = "use Linux 6.1 or later with CONFIG_BPF_EVENTS, or --engine inprocess"});
}

// The errno of a link to "/". A kernel that knows such links gets as far as finding it no file.
int try_multi_link(int program, pid_t pid) {
  const Probe probe;
  return link_all(program, "/", {&probe, 1}, pid) ? 0 : errno;
}

std::uint32_t find_uprobe_pmu(int program) {
  const auto text = try_read_file("/sys/bus/event_source/devices/uprobe/type");
  const auto type = text ? parse_unsigned(trim(*text)) : std::nullopt;
  if (!type) {
    throw Error({.cause = "this kernel has neither uprobe_multi links nor perf's uprobe events",
                 .remedy = "mount /sys, and use a kernel with CONFIG_UPROBE_EVENTS"});
  }
  if (!link_one(program, *type, "/", Probe{}, 0) && (errno == EACCES || errno == EPERM)) {
    throw Error({.cause = "attaching through perf events needs CAP_SYS_ADMIN",
                 .remedy = "run as root, or on a kernel with uprobe_multi links (Linux 6.6)"});
  }
  return *type;
}

}  // namespace

Features detect_features() {
  const char* variable = std::getenv("SDT_ATTACH");
  const std::string_view forced = variable != nullptr ? variable : "";
  if (!forced.empty() && forced != "perf" && forced != "multi") {
    throw UsageError({.subject = "SDT_ATTACH",
                      .cause = fmt::format("'{}' is no way of attaching", forced),
                      .remedy = "use perf or multi, or leave it unset"});
  }
  const UniqueFd program = load_empty_program();
  if (::access(kKernelBtfPath, R_OK) != 0) {
    throw Error({.cause = "this kernel does not describe its types in /sys/kernel/btf/vmlinux",
                 .remedy = "mount /sys, and use a kernel with CONFIG_DEBUG_INFO_BTF"});
  }
  if (forced != "perf" && try_multi_link(program.get(), 0) == EBADF) {
    // The change that made a link's pid cover all threads also made it refuse negative ones.
    return {.uses_multi = true, .can_narrow = try_multi_link(program.get(), -1) == EINVAL};
  }
  if (forced == "multi") {
    throw Error({.subject = "SDT_ATTACH",
                 .cause = "this kernel has no uprobe_multi links",
                 .remedy = "leave it unset"});
  }
  return {.uprobe_pmu = find_uprobe_pmu(program.get())};
}

bool may_load_programs() { return missing_capabilities().empty(); }

Error explain_failed_load(int code) {
  if (code == ENOMEM) {
    return system_error("", "load the BPF program", code,
                        "free some memory, or lower --string-size");
  }
  if (!load_trial_program(BPF_FUNC_probe_read_kernel)) {
    return Error(
        {.cause = "the kernel does not let BPF programs read its memory, as under lockdown",
         .remedy =
             "boot without lockdown=confidentiality, or use --engine inprocess with a command"});
  }
  if (is_older_than_supported()) {
    return Error({.cause = "this kernel is too old for the BPF program",
                  .remedy = "use Linux 6.1 or later, or --engine inprocess with a command"});
  }
  return system_error("", "load the BPF program", code,
                      "SDT_BPF_DEBUG=1 in the environment shows what the kernel objects to");
}

}  // namespace sdt::kernel
