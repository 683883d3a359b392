// Where the running kernel keeps the few members of its structures that the BPF program reads.
#pragma once

#include "source/kernel/bpf/shared.h"

struct btf;

namespace sdt::kernel {

constexpr const char* kKernelBtfPath = "/sys/kernel/btf/vmlinux";

// libbpf's CO-RE would do the same, but it searches all of the kernel's types for each structure,
// which takes half of sdt-trace's start-up time. Both throw an Error.
bpf::kernel_offsets find_kernel_offsets(const btf& types);
bpf::kernel_offsets read_kernel_offsets();

}  // namespace sdt::kernel
