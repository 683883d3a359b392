// The data that passes between the BPF program and sdt-trace. Both compile this one file.
#pragma once

#include <linux/types.h>

#include "hit/program.h"
#include "hit/tables.h"
#include "hit/unwind_tables.h"
#include "hit/ways.h"

#ifdef __cplusplus
namespace sdt::bpf {
#endif

enum {
  MAX_SLOTS = 1024,
  MAX_TICKETS = 1024,
  TRAP_COUNTS = 64,
  PAGE_BYTES = 4096,  // every page is a whole number of these
  HOLD_SIGNAL = 23,   // SIGURG: should we die before we intercept it, programs ignore it
  // What a workspace has before its area: a thread's record, and a hit's but for its texts.
  HEAD_ROOM = 16 + HIT_MAX_HEAD,
  LONGEST_STACK_RECORD = 16 + 8 + 8 * HIT_MAX_FRAMES,
};

// ---- The run. It is read-only, so the verifier drops the code that a run does not need.

// Where this kernel has the members that we read, named STRUCTURE_MEMBER.
struct kernel_offsets {
  __u32 task_pid, task_tgid, task_group_leader, task_thread_pid, task_signal, task_mm;
  __u32 task_comm, task_self_exec_id, task_blocked, task_thread_pointer, task_narrow_thread_pointer;
  __u32 signal_live, signal_flags, mm_exec_vm, mm_start_stack, mm_flags;
  __u32 pid_level, pid_numbers, upid_nr, upid_ns, upid_size, namespace_inum;
};

struct config {
  __u64 hash_seed;
  __u64 hold_limit;        // nanoseconds that a thread may spin while it waits for the tracer
  __u32 pid_namespace;     // the inode of the tracer's; 0 for the initial one
  __u32 tracer_pid;        // never a target: its own output would feed it
  __u32 site_capacity;     // entries in each stripe of `site_counts`
  __u32 count_stripes;     // a power of two
  __u32 slot_count;        // entries in `workspaces`
  __u32 slots_per_cpu;     // where each processor starts to look for a free one
  __u32 wake_level;        // bytes waiting in a ring at which the tracer is woken
  __u32 features;          // of enum hit_feature
  __u32 scope_limit;       // nests in each value of `threads`
  __u32 short_start_size;  // of the values of `starts` and `matches`
  struct hit_limits limits;
  __u8 is_timed;
  __u8 has_budget;
  __u8 tells_of_threads;  // the tracer wants to know when a thread that has had hits ends
  __u8 tells_of_names;
  __u8 follows_members;  // only the processes in `members` are targets
  __u8 is_supervised;    // the tracer is the ptracer of all targets
};

// ---- What both sides write.

struct troubles {
  __u64 members;  // children that `members` had no room for
  __u64 holds;    // threads that went on before the tracer had dealt with them
  __u64 gaps;     // records that were lost
};

// Odd while a workspace is in use. It only ever grows, so the tracer can wait out one use.
struct slot_lock {
  __u64 turn;
  __u64 rest_of_cache_line[7];
};

// Processors may share one and then miss some, which is good enough for advice.
struct trap_count {
  __u64 count;
  __u64 rest_of_cache_line[7];
};

struct state {
  __u32 is_off;       // the run is over, or the tracer is dead
  __u32 is_stalled;   // a hold ran into its limit, and the tracer has not been heard from since
  __u32 is_wide;      // the sites are attached for all processes, so a fork need not wait
  __u32 narrow_root;  // the target itself while it is a narrow member, which spares a lookup
  __u32 hears_all;    // strangers have breakpoints too, so the tracer wants news of them
  __u32 is_odd_turn;  // a budget replaces links by fewer, and only those of one turn count
  __u32 ignores_tail_calls;
  __u32 rest_of_cache_line[9];
  struct troubles troubles;
  __u64 rest_of_next_line[5];
  struct trap_count traps[TRAP_COUNTS];
  struct hit_question_state questions[HIT_MAX_QUESTIONS];
  __u64 losses[HIT_MAX_QUESTIONS][HIT_LOSS_KINDS];
  __u64 incarnations;  // of processes that have had matched starts
  __u64 retired;       // how many of those have ended, or called exec
  __u64 stack_count;
  struct slot_lock locks[MAX_SLOTS];
  // Not in the config, so that the tracer can find them while the kernel checks the program.
  struct kernel_offsets offsets;
  __u32 last_ticket;
  __u32 released[MAX_TICKETS];  // ticket T may go on once entry T % MAX_TICKETS holds T
};

// ---- Sites.

// A probe's cookie is its first stop. Sites that share an address are a chain of stops, since the
// kernel promises no order among several probes there.
//   bits 0-23 site, 24-46 where its program lies in `steps`, 47 its turn,
//   48-52 condition, 53-57 flags, 58-63 the frame's offset in words
enum { STOP_FIELD_MASK = 0xffffff, STOP_PROGRAM_SHIFT = 24, STOP_CONDITION_SHIFT = 48 };
enum { STOP_FRAME_SHIFT = 58 };
// Only a waypoint can have the second. Its test lies in place of a program.
enum { CONDITION_ALWAYS = 16, CONDITION_OF_REGISTER };
#define STOP_IS_OF_ODD_TURN (1ULL << 47)
#define STOP_HAS_NEXT (1ULL << 53)     // `next_stops` has it, under this stop's site
#define STOP_IS_WAYPOINT (1ULL << 54)  // no site: its low bits are from enum hit_way
#define STOP_HEEDS_LOOPS (1ULL << 55)  // an entry that a loop can reach
#define STOP_IS_NARROW (1ULL << 56)    // the probe was attached to one process
#define STOP_HEEDS_JOINS (1ULL << 57)  // an exit that another function's call can reach

// A member's hits come through the probes attached to it alone, or through those attached to all.
// Until its exec a command is still our own launcher, and that flag makes it listen to neither.
enum membership { MEMBER_WIDE, MEMBER_NARROW, MEMBER_IS_LAUNCHER };

// A thread, a process or one of its goroutines. The kernel's own ids change in no pid namespace.
struct strand {
  __u64 owner;  // as in hit_place
  __u64 goroutine;
};

struct start_key {
  struct hit_place place;
  __u64 strand;  // a goroutine, or in `matches` the process's incarnation
};

// As it lies in `threads`, with only as many nests as the run has scopes.
struct thread {
  __u64 id;  // pid << 32 | tid, in the tracer's namespace; for a process, its incarnation
  __u64 name[HIT_NAME_SIZE / 8];  // as the tracer knows it
  struct hit_nest nests[HIT_MAX_SCOPES];
};

// A bound on struct hit, which only the BPF program knows.
enum { HIT_BYTES = 1024 + 8 * HIT_REGISTERS };

// ---- Processes.

enum notice_kind {
  NOTICE_FORKED,
  NOTICE_EXECED,
  NOTICE_EXITED,
  NOTICE_LEADER_LEFT,  // the main thread ended, and others go on
  NOTICE_STRANGER,     // a process that is no member has called exec
  NOTICE_TRAPPED,      // a struct trap: it ran into a breakpoint that is no uprobe
  NOTICE_GAVE_UP,      // a struct trap: it has uprobes, and kills itself with SIGTRAP
  // The thread waits until its ticket is released:
  NOTICE_LOADED,    // it may have mapped new files
  NOTICE_FORKING,   // it is about to have a child
  NOTICE_UNMAPPED,  // its stack is wanted, and the tracer does not know its mappings
};

struct notice {
  __u32 kind, pid, ticket;
};

// A gate's cookie is the kind of its notice. Its upper half may be the distance to a semaphore: the
// gate then holds only a thread that finds it down.
enum { GATE_SEMAPHORE_SHIFT = 32 };

enum { SAMPLE_BYTES = 32 };

struct trap {
  struct notice notice;
  __u32 is_member;
  char name[16];  // the thread's
  __u64 address;  // of the breakpoint
  __u8 code[SAMPLE_BYTES];
};

// The code around a breakpoint is sampled from it on, or as late as fits in its page.
static inline __u64 sample_start(__u64 address) {
  const __u64 latest = (address | (PAGE_BYTES - 1)) + 1 - SAMPLE_BYTES;
  return address < latest ? address : latest;
}

#ifdef __cplusplus
}  // namespace sdt::bpf
#endif
