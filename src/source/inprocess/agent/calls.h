// Every system call that the agent makes. A seccomp filter may kill the program for any of them, so
// each filter is judged against this table, and the agent makes only the calls that it allows.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

// Stands for an argument that differs from one call to the next.
#define SDT_ANY INT64_MIN

// X(row, system call, whether it may wait, arguments). A filter can tell calls apart by their
// arguments, so some have two rows.
#define SDT_CALLS(X)                                                                         \
  X(SYS_clock_gettime, clock_gettime, 0, 1, SDT_ANY)                                         \
  X(SYS_close, close, 0, SDT_ANY)                                                            \
  X(SYS_connect, connect, 1, SDT_ANY, SDT_ANY, 27)                                           \
  X(SYS_fcntl, fcntl, 0, SDT_ANY, F_DUPFD_CLOEXEC, 3)                                        \
  X(SYS_getcwd, getcwd, 0, SDT_ANY, SDT_ANY)                                                 \
  X(SYS_getpid, getpid, 0, 0)                                                                \
  X(SYS_gettid, gettid, 0, 0)                                                                \
  X(SYS_madvise, madvise, 0, SDT_ANY, SDT_ANY, MADV_WIPEONFORK)                              \
  X(keep_from_cores, madvise, 0, SDT_ANY, SDT_ANY, MADV_DONTDUMP)                            \
  X(SYS_mmap, mmap, 0, 0, SDT_ANY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1)  \
  X(map_shared, mmap, 0, 0, SDT_ANY, PROT_READ | PROT_WRITE, MAP_SHARED, SDT_ANY, SDT_ANY)   \
  X(map_code, mmap, 0, SDT_ANY, SDT_ANY, PROT_READ | PROT_EXEC,                              \
    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1)                                   \
  X(map_own_code, mmap, 0, SDT_ANY, SDT_ANY, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, \
    SDT_ANY, SDT_ANY)                                                                        \
  X(SYS_mprotect, mprotect, 0, SDT_ANY, SDT_ANY, PROT_READ | PROT_WRITE | PROT_EXEC)         \
  X(SYS_mremap, mremap, 0, SDT_ANY, 0, SDT_ANY, MREMAP_MAYMOVE)                              \
  X(SYS_munlock, munlock, 0, SDT_ANY, SDT_ANY)                                               \
  X(SYS_munmap, munmap, 0, SDT_ANY, SDT_ANY)                                                 \
  X(SYS_openat, openat, 0, AT_FDCWD, SDT_ANY, O_RDWR | O_CLOEXEC)                            \
  X(open_to_read, openat, 0, AT_FDCWD, SDT_ANY, O_RDONLY | O_CLOEXEC)                        \
  X(SYS_prctl, prctl, 0, PR_GET_NAME, SDT_ANY)                                               \
  X(SYS_prlimit64, prlimit64, 0, 0, RLIMIT_AS, 0, SDT_ANY)                                   \
  X(SYS_process_vm_readv, process_vm_readv, 0, SDT_ANY, SDT_ANY, 1, SDT_ANY, 1)              \
  X(SYS_pwrite64, pwrite64, 0, SDT_ANY, SDT_ANY, SDT_ANY, SDT_ANY)                           \
  X(SYS_read, read, 0, SDT_ANY, SDT_ANY, SDT_ANY)                                            \
  X(SYS_recvfrom, recvfrom, 1, SDT_ANY, SDT_ANY, SDT_ANY, MSG_NOSIGNAL)                      \
  X(SYS_recvmsg, recvmsg, 1, SDT_ANY, SDT_ANY, MSG_CMSG_CLOEXEC)                             \
  X(SYS_rt_sigprocmask, rt_sigprocmask, 0, -1, SDT_ANY, 0, 8)                                \
  X(SYS_sendto, sendto, 1, SDT_ANY, SDT_ANY, SDT_ANY, MSG_NOSIGNAL)                          \
  X(SYS_setsockopt, setsockopt, 0, SDT_ANY, SOL_SOCKET, SO_RCVTIMEO, SDT_ANY, 16)            \
  X(set_send_timeout, setsockopt, 0, SDT_ANY, SOL_SOCKET, SO_SNDTIMEO, SDT_ANY, 16)          \
  X(SYS_sigaltstack, sigaltstack, 0, 0, SDT_ANY)                                             \
  X(SYS_socket, socket, 0, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC)                              \
  X(SYS_newfstatat, newfstatat, 0, AT_FDCWD, SDT_ANY, SDT_ANY, 0)                            \
  X(SYS_tgkill, tgkill, 0, SDT_ANY, SDT_ANY, 0)

#define SDT_CALL_ENUMERATOR(row, ...) SDT_CALL_##row,
enum sdt_call {
  SDT_CALLS(SDT_CALL_ENUMERATOR) SDT_CALL_COUNT,
  SDT_CALL_RDTSC = SDT_CALL_COUNT,  // no system call, but a program can forbid it too
};

struct sdt_call_row {
  int32_t number;
  uint32_t may_wait;
  int64_t arguments[6];
};
#define SDT_CALL_ROW(row, name, may_wait, ...) {SYS_##name, may_wait, {__VA_ARGS__}},

// Sets of calls.
#define SDT_BIT(call) (UINT64_C(1) << SDT_CALL_##call)
#define SDT_ALL_SYSTEM_CALLS (SDT_BIT(COUNT) - 1)
#define SDT_CALLS_TO_REPORT                                                                   \
  (SDT_BIT(SYS_socket) | SDT_BIT(SYS_connect) | SDT_BIT(SYS_sendto) | SDT_BIT(SYS_recvfrom) | \
   SDT_BIT(SYS_recvmsg) | SDT_BIT(SYS_close) | SDT_BIT(SYS_mmap) | SDT_BIT(SYS_munmap))
#define SDT_CALLS_TO_START (SDT_CALLS_TO_REPORT | SDT_BIT(map_shared) | SDT_BIT(SYS_madvise))

// What is known of a process's filters. It goes through an exec at the end of SDT_AGENT_VARIABLE,
// as one number in hex: the count, then the calls.
struct sdt_verdict {
  uint64_t forbidden;
  uint32_t filters;  // how many it accounts for
};
enum { SDT_VERDICT_DIGITS = 16, SDT_VERDICT_COUNT_SHIFT = 48 };
