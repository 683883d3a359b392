#include "trace/kernel/kernel_offsets.h"

#include <fmt/core.h>
#include <linux/btf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace sdt::kernel {
namespace {

constexpr int kMaxAnonymousNesting = 8;
constexpr unsigned kKindEnum64 = 19;  // newer than some headers

Error unreadable_btf(std::string cause) {
  return Error({.subject = kKernelBtfPath,
                .cause = std::move(cause),
                .remedy = "this kernel is not supported yet; use --engine inprocess"});
}

// Of what follows a type's header.
std::size_t detail_size(const btf_type& type) {
  const std::size_t count = BTF_INFO_VLEN(type.info);
  switch (const unsigned kind = BTF_INFO_KIND(type.info)) {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case BTF_KIND_DECL_TAG:
      return 4;
    case BTF_KIND_ARRAY:
      return sizeof(btf_array);
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
      return 8 * count;
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case kKindEnum64:
      return 12 * count;
    default:
      if (kind > kKindEnum64) throw unreadable_btf(fmt::format("unknown kind of type {}", kind));
      return 0;
  }
}

class Structures {
 public:
  Structures(Bytes btf, std::initializer_list<std::string_view> wanted) {
    btf_header header{};
    if (btf.size() >= sizeof header) std::memcpy(&header, btf.data(), sizeof header);
    const auto section = [&](std::uint64_t offset, std::uint64_t size) {
      if (header.magic != BTF_MAGIC || header.hdr_len + offset + size > btf.size()) {
        throw unreadable_btf("it is not whole BTF");
      }
      return btf.subspan(header.hdr_len + offset, size);
    };
    types_ = section(header.type_off, header.type_len);
    names_ = as_text(section(header.str_off, header.str_len));
    for (std::size_t at = 0; at < types_.size();) {
      const auto type = read<btf_type>(at);
      if (BTF_INFO_KIND(type.info) == BTF_KIND_STRUCT) {
        const auto* found = std::find(wanted.begin(), wanted.end(), name(type.name_off));
        if (found != wanted.end()) ids_.emplace(*found, positions_.size());
      }
      positions_.push_back(at);
      at += sizeof type + detail_size(type);
    }
  }

  [[nodiscard]] std::uint32_t offset(std::string_view structure, std::string_view member) const {
    const auto found = find_member(id_of(structure), member, 0);
    if (!found) throw unreadable_btf(fmt::format("struct {} has no {}", structure, member));
    return *found;
  }

  [[nodiscard]] std::uint32_t size(std::string_view structure) const {
    return read<btf_type>(positions_[id_of(structure)]).size;
  }

 private:
  template <typename T>
  [[nodiscard]] T read(std::size_t at) const {
    if (at + sizeof(T) > types_.size()) throw unreadable_btf("a type runs past the end");
    T value;
    std::memcpy(&value, &types_[at], sizeof value);
    return value;
  }

  [[nodiscard]] std::string_view name(std::size_t at) const {
    const std::string_view rest = names_.substr(std::min(at, names_.size()));
    return rest.substr(0, rest.find('\0'));
  }

  [[nodiscard]] std::uint32_t id_of(std::string_view structure) const {
    const auto found = ids_.find(structure);
    if (found == ids_.end()) throw unreadable_btf(fmt::format("there is no struct {}", structure));
    return found->second;
  }

  // Looks inside members without a name too, as C does.
  [[nodiscard]] std::optional<std::uint32_t> find_member(std::uint32_t id, std::string_view wanted,
                                                         int depth) const {
    if (id == 0 || id >= positions_.size() || depth > kMaxAnonymousNesting) return {};
    const auto type = read<btf_type>(positions_[id]);
    const unsigned kind = BTF_INFO_KIND(type.info);
    if (kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION) return {};
    for (std::size_t i = 0; i < BTF_INFO_VLEN(type.info); ++i) {
      const auto member = read<btf_member>(positions_[id] + sizeof type + i * sizeof(btf_member));
      const std::uint32_t offset = BTF_MEMBER_BIT_OFFSET(member.offset) / 8;
      if (name(member.name_off) == wanted) return offset;
      if (member.name_off != 0) continue;
      if (const auto inner = find_member(member.type, wanted, depth + 1)) return offset + *inner;
    }
    return {};
  }

  Bytes types_;
  std::string_view names_;
  std::vector<std::uint32_t> positions_ = {0};  // by id, and ids start at 1
  std::map<std::string_view, std::uint32_t> ids_;
};

}  // namespace

bpf::kernel_offsets find_kernel_offsets(Bytes btf) {
  const Structures kernel(btf, {"task_struct", "thread_struct", "signal_struct", "mm_struct", "pid",
                                "upid", "pid_namespace", "ns_common"});
  const auto of_task = [&](std::string_view name) { return kernel.offset("task_struct", name); };
  return {
      .task_pid = of_task("pid"),
      .task_tgid = of_task("tgid"),
      .task_group_leader = of_task("group_leader"),
      .task_thread_pid = of_task("thread_pid"),
      .task_signal = of_task("signal"),
      .task_mm = of_task("mm"),
      .task_self_exec_id = of_task("self_exec_id"),
      .task_blocked = of_task("blocked"),
      .task_fsbase = of_task("thread") + kernel.offset("thread_struct", "fsbase"),
      .task_tls_array = of_task("thread") + kernel.offset("thread_struct", "tls_array"),
      .signal_live = kernel.offset("signal_struct", "live"),
      .signal_flags = kernel.offset("signal_struct", "flags"),
      .mm_exec_vm = kernel.offset("mm_struct", "exec_vm"),
      .mm_start_stack = kernel.offset("mm_struct", "start_stack"),
      .pid_level = kernel.offset("pid", "level"),
      .pid_numbers = kernel.offset("pid", "numbers"),
      .upid_nr = kernel.offset("upid", "nr"),
      .upid_ns = kernel.offset("upid", "ns"),
      .upid_size = kernel.size("upid"),
      .namespace_inum = kernel.offset("pid_namespace", "ns") + kernel.offset("ns_common", "inum"),
  };
}

bpf::kernel_offsets read_kernel_offsets() {
  const UniqueFd file = open_regular_file(kKernelBtfPath);
  struct stat status {};
  ::fstat(file.get(), &status);
  const auto size = static_cast<std::size_t>(status.st_size);
  // Newer kernels let it be mapped, which spares a read for every page.
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) {
    std::vector<std::uint8_t> bytes(size);
    std::size_t filled = 0;
    for (ssize_t count = 1; count > 0 && filled < size; filled += std::max<ssize_t>(count, 0)) {
      count = TEMP_FAILURE_RETRY(::read(file.get(), &bytes[filled], size - filled));
    }
    return find_kernel_offsets({bytes.data(), filled});
  }
  const auto unmap = [size](void* mapped) { ::munmap(mapped, size); };
  const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);
  return find_kernel_offsets({static_cast<const std::uint8_t*>(start), size});
}

}  // namespace sdt::kernel
