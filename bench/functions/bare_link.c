// The kernel's own time to attach and detach uprobes: one uprobe_multi link to a program that does
// nothing. Usage: bare_link FILE PID OFFSETS, where OFFSETS is a file of hex numbers.
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../clock.h"

enum { kUprobeMulti = 48, kMostOffsets = 1 << 20 };

static int load_empty_program(void) {
  const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                  {.code = BPF_JMP | BPF_EXIT}};
  static union bpf_attr request;
  request.prog_type = BPF_PROG_TYPE_KPROBE;
  request.expected_attach_type = kUprobeMulti;
  request.insns = (uintptr_t)code;
  request.insn_cnt = 2;
  request.license = (uintptr_t) "GPL";
  return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
}

int main(int argc, char** argv) {
  static uint64_t offsets[kMostOffsets];
  FILE* list = argc == 4 ? fopen(argv[3], "r") : NULL;
  if (list == NULL) return 2;
  uint32_t count = 0;
  for (char line[32]; count < kMostOffsets && fgets(line, sizeof line, list) != NULL;) {
    offsets[count++] = strtoull(line, NULL, 16);
  }
  fclose(list);

  // Older headers lack this form of bpf_attr.
  const struct {
    uint32_t program, target, attach_type, link_flags;
    const void *path, *offsets, *counters, *cookies;
    uint32_t count, flags, pid, padding;
  } request = {.program = (uint32_t)load_empty_program(),
               .attach_type = kUprobeMulti,
               .path = argv[1],
               .offsets = offsets,
               .count = count,
               .pid = (uint32_t)strtoul(argv[2], NULL, 10)};
  const double start = wall_seconds();
  const int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
  if (link < 0) {
    perror("uprobe_multi");
    return 1;
  }
  close(link);
  printf("%f\n", wall_seconds() - start);
  return 0;
}
