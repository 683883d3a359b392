// Where the running kernel keeps the few members of its structures that the BPF program reads.
#pragma once

#include "base/byte_reader.h"
#include "engine/shared.h"

namespace sdt::kernel {

constexpr const char* kKernelBtfPath = "/sys/kernel/btf/vmlinux";

// libbpf's CO-RE would do the same, but it copies and searches all of the kernel's types, which
// took half of sdt-trace's start-up time and memory. Both throw an Error.
bpf::kernel_offsets find_kernel_offsets(Bytes btf);
bpf::kernel_offsets read_kernel_offsets();

}  // namespace sdt::kernel
