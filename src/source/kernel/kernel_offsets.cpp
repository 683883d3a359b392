#include "source/kernel/kernel_offsets.h"

#include <bpf/btf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/files.h"

namespace sdt::kernel {
namespace {

constexpr int kMaxAnonymousNesting = 8;

Error unreadable_btf(std::string cause) {
  return Error({.subject = kKernelBtfPath,
                .cause = std::move(cause),
                .remedy = "use a newer sdt or libbpf, or --engine inprocess with a command"});
}

class Structures {
 public:
  // They all come early among the kernel's types.
  Structures(const btf& types, std::initializer_list<std::string_view> wanted) : types_(types) {
    for (std::uint32_t id = 1; id < btf__type_cnt(&types) && found_.size() < wanted.size(); ++id) {
      const btf_type* type = btf__type_by_id(&types, id);
      if (!btf_is_struct(type)) continue;
      const auto* match = std::find(wanted.begin(), wanted.end(), name(type->name_off));
      if (match != wanted.end()) found_.emplace(*match, type);
    }
  }

  [[nodiscard]] std::uint32_t offset(std::string_view structure, std::string_view member) const {
    const auto found = find_member(type_of(structure), member, 0);
    if (!found) throw unreadable_btf(fmt::format("struct {} has no {}", structure, member));
    return *found;
  }

  [[nodiscard]] std::uint32_t size(std::string_view structure) const {
    return type_of(structure)->size;
  }

 private:
  [[nodiscard]] std::string_view name(std::uint32_t at) const {
    const char* text = btf__name_by_offset(&types_, at);
    return text != nullptr ? text : "";
  }

  [[nodiscard]] const btf_type* type_of(std::string_view structure) const {
    const auto found = found_.find(structure);
    if (found == found_.end())
      throw unreadable_btf(fmt::format("there is no struct {}", structure));
    return found->second;
  }

  // Looks inside members without a name too, as C does.
  [[nodiscard]] std::optional<std::uint32_t> find_member(const btf_type* type,
                                                         std::string_view wanted, int depth) const {
    if (type == nullptr || !btf_is_composite(type) || depth > kMaxAnonymousNesting) return {};
    for (std::uint32_t i = 0; i < btf_vlen(type); ++i) {
      const btf_member& member = btf_members(type)[i];
      const std::uint32_t offset = btf_member_bit_offset(type, i) / 8;
      if (name(member.name_off) == wanted) return offset;
      if (member.name_off != 0) continue;
      const auto inner = find_member(btf__type_by_id(&types_, member.type), wanted, depth + 1);
      if (inner) return offset + *inner;
    }
    return {};
  }

  const btf& types_;
  std::map<std::string_view, const btf_type*> found_;
};

// Newer kernels let the file be mapped, which spares a read for every page.
btf* parse_kernel_types() {
  const UniqueFd file = open_regular_file(kKernelBtfPath);
  struct stat status {};
  ::fstat(file.get(), &status);
  void* start = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return btf__parse_raw(kKernelBtfPath);
  btf* types = btf__new(start, status.st_size);
  ::munmap(start, status.st_size);
  return types;
}

}  // namespace

bpf::kernel_offsets find_kernel_offsets(const btf& types) {
  const Structures kernel(types, {"task_struct", "thread_struct", "signal_struct", "mm_struct",
                                  "pid", "upid", "pid_namespace", "ns_common"});
  const auto of_task = [&](std::string_view name) { return kernel.offset("task_struct", name); };
  return {
      .task_pid = of_task("pid"),
      .task_tgid = of_task("tgid"),
      .task_group_leader = of_task("group_leader"),
      .task_thread_pid = of_task("thread_pid"),
      .task_signal = of_task("signal"),
      .task_mm = of_task("mm"),
      .task_comm = of_task("comm"),
      .task_self_exec_id = of_task("self_exec_id"),
      .task_blocked = of_task("blocked"),
      .task_thread_pointer =
          of_task("thread") + kernel.offset("thread_struct", HOST_THREAD_POINTER_MEMBER),
      .task_narrow_thread_pointer =
          of_task("thread") + kernel.offset("thread_struct", HOST_NARROW_THREAD_POINTER_MEMBER),
      .signal_live = kernel.offset("signal_struct", "live"),
      .signal_flags = kernel.offset("signal_struct", "flags"),
      .mm_exec_vm = kernel.offset("mm_struct", "exec_vm"),
      .mm_start_stack = kernel.offset("mm_struct", "start_stack"),
      .mm_flags = kernel.offset("mm_struct", "flags"),
      .pid_level = kernel.offset("pid", "level"),
      .pid_numbers = kernel.offset("pid", "numbers"),
      .upid_nr = kernel.offset("upid", "nr"),
      .upid_ns = kernel.offset("upid", "ns"),
      .upid_size = kernel.size("upid"),
      .namespace_inum = kernel.offset("pid_namespace", "ns") + kernel.offset("ns_common", "inum"),
  };
}

bpf::kernel_offsets read_kernel_offsets() {
  const std::unique_ptr<btf, decltype(&btf__free)> types(parse_kernel_types(), &btf__free);
  if (!types) throw unreadable_btf("libbpf cannot parse it, as when it has a new kind of type");
  return find_kernel_offsets(*types);
}

}  // namespace sdt::kernel
