#include "source/kernel/members.h"

#include <bpf/bpf.h>

#include <set>

#include "source/kernel/site_upkeep.h"

namespace sdt::kernel {
namespace {

constexpr int kMaxMemberSteps = 1 << 17;

}  // namespace

void Members::set_root(Pid pid, bool is_launcher) {
  root_ = pid;
  is_launching_ = is_launcher;
}

void Members::on_exec(Pid pid) {
  if (pid != root_ || !std::exchange(is_launching_, false)) return;
  if (program_.layout().config.is_supervised != 0) set(pid, of_root_);
}

void Members::set(Pid pid, bpf::membership membership) {
  std::uint32_t value = membership;
  if (pid == root_) {
    of_root_ = membership;
    if (is_launching_) value |= bpf::MEMBER_IS_LAUNCHER;
    store_shared(program_.state().narrow_root, value == bpf::MEMBER_NARROW ? raw(pid) : 0);
  }
  const int result = bpf_map_update_elem(map_, &pid, &value, BPF_ANY);
  if (result != 0) throw system_error("", "add a process to the kernel's table", -result);
}

bool Members::add_as_wide(Pid pid) const {
  const std::uint32_t membership = bpf::MEMBER_WIDE;
  return bpf_map_update_elem(map_, &pid, &membership, BPF_NOEXIST) == 0;
}

std::vector<Pid> Members::live() const {
  // A key that is deleted meanwhile sends the walk back to the first.
  std::set<Pid> members;
  Pid pid{};
  for (int steps = 0; steps < kMaxMemberSteps && bpf_map_get_next_key(map_, &pid, &pid) == 0;
       ++steps) {
    members.insert(pid);
  }
  std::erase_if(members, has_exited);
  return {members.begin(), members.end()};
}

}  // namespace sdt::kernel
