#include "source/kernel/kernel_offsets.h"

#include <bpf/btf.h>
#include <gtest/gtest.h>

#include <memory>

#include "base/error.h"

namespace sdt::kernel {
namespace {

using Types = std::unique_ptr<btf, decltype(&btf__free)>;

// Each member is a word, so its offset is 8 times its position.
Types made_up_btf(const char* name_of_tgid = "tgid") {
  Types types(btf__new_empty(), &btf__free);
  const int word = btf__add_int(types.get(), "long", 8, 0);
  const auto add_struct = [&](const char* name, std::initializer_list<const char*> members) {
    const int id = btf__add_struct(types.get(), name, 8 * members.size());
    std::uint32_t bits = 0;
    for (const char* member : members) btf__add_field(types.get(), member, word, 64 * bits++, 0);
    return id;
  };
  btf__add_enum(types.get(), "in_the_way", 4);
  btf__add_enum_value(types.get(), "ONE", 1);
  btf__add_fwd(types.get(), "task_struct", BTF_FWD_STRUCT);
  add_struct("task_struct", {"pid", name_of_tgid, "group_leader", "thread_pid", "signal", "mm",
                             "self_exec_id", "blocked", "thread", "comm"});
  add_struct("thread_struct", {"tls_array", "sp", "fsbase"});
  add_struct("signal_struct", {"live", "flags"});
  const int nameless = add_struct(nullptr, {"exec_vm", "start_stack"});
  add_struct("mm_struct", {"flags"});
  btf__add_field(types.get(), nullptr, nameless, 800, 0);
  add_struct("pid", {"level", "numbers"});
  add_struct("upid", {"nr", "ns"});
  add_struct("pid_namespace", {"idr", "ns"});
  add_struct("ns_common", {"stashed", "ops", "inum"});
  return types;
}

TEST(KernelOffsets, AreFoundInNestedAndNamelessStructures) {
  const bpf::kernel_offsets offsets = find_kernel_offsets(*made_up_btf());
  EXPECT_EQ(offsets.task_tgid, 8U);
  EXPECT_EQ(offsets.task_thread_pointer, 64U + 16);
  EXPECT_EQ(offsets.mm_start_stack, 100U + 8);
  EXPECT_EQ(offsets.namespace_inum, 8U + 16);
  EXPECT_EQ(offsets.upid_size, 16U);
}

TEST(KernelOffsets, AMemberThatHasGoneIsNamed) {
  try {
    find_kernel_offsets(*made_up_btf("renamed"));
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_EQ(error.diagnosis().cause, "struct task_struct has no tgid");
  }
}

}  // namespace
}  // namespace sdt::kernel
