// The data that passes between the BPF program and sdt-trace. Both compile this one file.
#pragma once

#include <linux/types.h>

#ifdef __cplusplus
namespace sdt::bpf {
#endif

enum {
  MAX_OPERANDS = 24,
  MAX_KEYS = 8,
  MAX_TESTS = 32,
  MAX_PATTERN = 256,
  MAX_NESTING = 4096,
  MAX_SLOTS = 1024,
  MAX_TICKETS = 1024,
  SUB_BUCKET_BITS = 5,
  PAGE_BYTES = 4096,
  MAX_KEY_BYTES = 32 << 20,  // of the strings of all rows in one generation
  HOLD_SIGNAL = 23,          // SIGURG: should we die before we intercept it, programs ignore it
};

// ---- The question. It is read-only, so the verifier drops the code that a run does not need.

enum answer { ANSWER_EVENTS, ANSWER_COUNT, ANSWER_HISTOGRAM };

struct branch {
  __u8 on_true;  // the next test, or one of the two below
  __u8 on_false;
};
enum { BRANCH_ACCEPT = 0xfe, BRANCH_REJECT = 0xff };

// Where this kernel has the members that we read, named STRUCTURE_MEMBER.
struct kernel_offsets {
  __u32 task_pid, task_tgid, task_group_leader, task_thread_pid, task_signal, task_mm;
  __u32 task_self_exec_id, task_blocked, task_fsbase, task_tls_array;
  __u32 signal_live, signal_flags, mm_exec_vm, mm_start_stack, mm_flags;
  __u32 pid_level, pid_numbers, upid_nr, upid_ns, upid_size, namespace_inum;
};

struct config {
  __u64 hash_seed;
  __u64 hold_limit;       // nanoseconds that a thread may spin while it waits for the tracer
  __u32 pid_namespace;    // the inode of the tracer's; 0 for the initial one
  __u32 tracer_pid;       // never a target: its own output would feed it
  __u32 site_capacity;    // entries in each stripe of `site_counts`
  __u32 count_stripes;    // a power of two
  __u32 slot_count;       // entries in `workspaces`
  __u32 slots_per_cpu;    // where each processor starts to look for a free one
  __u32 string_size;      // bytes kept of a string
  __u32 text_limit;       // where a record's strings must end
  __u32 stack_size;       // bytes kept of a stack; 0 for none
  __u32 record_capacity;  // the largest record
  __u32 area_limit;       // the highest offset in a workspace's area
  __u32 wake_level;       // bytes waiting in `events` at which the tracer is woken
  __u8 answer;
  __u8 counts_only;  // nothing of a hit matters but its site
  __u8 pairs;
  __u8 test_count;
  __u8 has_text_tests;
  __u8 key_count;
  __u8 follows_members;  // only the processes in `members` are targets
  __u8 is_supervised;    // the tracer is the ptracer of all targets
  struct branch branches[MAX_TESTS];
  struct kernel_offsets offsets;
};

// ---- What both sides write.

struct losses {
  __u64 events, table_full, starts_full, unreadable, unended, unstarted, cut_strings;
  __u64 crowded;  // hits whose strings did not all fit in their record
  __u64 members;  // children that `members` had no room for
  __u64 holds;    // threads that went on before the tracer had dealt with them
};

// Odd while a workspace is in use. It only ever grows, so the tracer can wait out one use.
struct slot_lock {
  __u64 turn;
  __u64 rest_of_cache_line[7];
};

struct state {
  __u32 is_off;       // the run is over, or the tracer is dead
  __u32 is_stalled;   // a hold ran into its limit, and the tracer has not been heard from since
  __u32 generation;   // which table of rows is being filled
  __u32 is_wide;      // the sites are attached for all processes, so a fork need not wait
  __u32 narrow_root;  // the target itself while it is a narrow member, which spares a lookup
  __u32 hears_all;    // strangers have breakpoints too, so the tracer wants news of them
  __u32 rest_of_cache_line[10];
  struct losses losses;
  __u64 key_bytes[2];  // by generation
  __u64 rest_of_cache_lines[3];
  struct slot_lock locks[MAX_SLOTS];
  __u32 last_ticket;
  __u32 released[MAX_TICKETS];  // ticket T may go on once entry T % MAX_TICKETS holds T
};

// ---- Sites.

// A probe's cookie is its first step. Sites that share an address are a chain of steps, since the
// kernel promises no order among several probes there.
//   bits 0-23 site, 24-47 spec, 48-52 condition, 53-57 flags, 58-63 the frame's offset in words
enum { STEP_FIELD_MASK = 0xffffff, STEP_SPEC_SHIFT = 24, STEP_CONDITION_SHIFT = 48 };
enum { STEP_FRAME_SHIFT = 58 };
enum { CONDITION_ALWAYS = 16 };
#define STEP_HAS_NEXT (1ULL << 53)     // `next_steps` has it, under this step's site
#define STEP_IS_WAYPOINT (1ULL << 54)  // no site: its low bits are from enum waypoint
#define STEP_HEEDS_LOOPS (1ULL << 55)  // an entry that a loop can reach
#define STEP_IS_NARROW (1ULL << 56)    // the probe was attached to one process
#define STEP_HEEDS_JOINS (1ULL << 57)  // an exit that another function's call can reach

enum waypoint {
  WAY_LOOPS = 1,       // a jump back to a function's first instruction
  WAY_JOINS = 2,       // a jump into the middle of another function
  WAY_FRESH_CALL = 4,  // the entry of such a function
};

// A member's hits come through the probes attached to it alone, or through those attached to all.
// Until its exec a command is still our own launcher, and that flag makes it listen to neither.
enum membership { MEMBER_WIDE, MEMBER_NARROW, MEMBER_IS_LAUNCHER };

// The order of struct pt_regs, then a register that is always 0.
enum {
  REG_R15,
  REG_R14,
  REG_R13,
  REG_R12,
  REG_BP,
  REG_BX,
  REG_R11,
  REG_R10,
  REG_R9,
  REG_R8,
  REG_AX,
  REG_CX,
  REG_DX,
  REG_SI,
  REG_DI,
  REG_ORIG_AX,
  REG_IP,
  REG_CS,
  REG_FLAGS,
  REG_SP,
  REG_SS,
  REG_COUNT,
  REG_ZERO = REG_COUNT,
};

enum operand_source { SOURCE_NOWHERE, SOURCE_SUM, SOURCE_MEMORY };
enum operand_text { TEXT_NONE, TEXT_UNTIL_NUL, TEXT_WITH_LENGTH, TEXT_OF_TYPE_INFO };

// The sum is displacement + anchor + (base >> shift) + index * scale, cut to sum_size bytes, plus
// the thread pointer if asked. That covers constants, registers and addresses alike.
struct operand {
  __u64 displacement;
  __u8 anchor, base, shift, index, scale, sum_size, is_thread_local;
  __u8 source, size, is_signed;
  __u8 text;
  __u8 length_operand;  // for TEXT_WITH_LENGTH
  __u16 capacity;       // of a char array that may lack a NUL; else 0
  __u8 encoding;        // of a number in memory: see narrowing.h
  __u8 unused;
};

enum field_source { FIELD_ABSENT, FIELD_OPERAND, FIELD_PID, FIELD_TID, FIELD_DURATION };

struct field {
  __u8 source;
  __u8 operand;
  __u8 is_signed;
  __u8 is_text;
};

// What to do at a site. Sites for which it is the same share one.
struct spec {
  __u32 binding;  // its tests are in `tests`, from binding * MAX_TESTS
  __u32 pair_group;
  __s32 frame_offset;
  __u8 is_end, pairs_by_frame;
  __u8 is_forwarded;   // the tracer works out the answer from the whole record
  __u8 is_unfiltered;  // and applies the filter too
  __u8 word_size;
  __u8 operand_count;
  __u8 has_text;
  __u8 unused[1];
  struct field measure;
  struct field keys[MAX_KEYS];
  struct operand operands[MAX_OPERANDS];
};

enum test_op {
  TEST_NEVER,
  TEST_RANGE,
  TEST_FLOAT_RANGE,
  TEST_DOUBLE_RANGE,
  TEST_ANY_BITS,
  TEST_TEXT_EQUAL,
  TEST_TEXT_PREFIX,
  TEST_TEXT_GLOB,
};

struct test {
  __u64 low, span;
  struct field field;
  __u8 op, negate;
  __u16 pattern_size;
  __u8 pattern[MAX_PATTERN];
};

// ---- Results.

enum value_state { VALUE_OK, VALUE_CUT, VALUE_UNREADABLE, VALUE_ABSENT };

struct value {
  __u64 bits;
  __u32 text_at;  // from the start of its record
  __u32 text_size : 24;
  __u32 state : 8;
};

// One hit: this header, a value for each operand, their strings, and perhaps a stack. In `events`
// a pair is the record of its end, followed by that of its start.
struct record {
  __u32 site;
  __u32 size;  // of all that, a multiple of 8
  __u32 pid, tid;
  __u64 time;
  __u64 frame;  // the stack pointer, plus the site's frame offset
  __u32 spec;
  __u32 stack_at;  // REG_COUNT registers, then the stack's bytes up to `size`; 0 for none
};

// A string in a row's key stands there as its hash. This message in `events`, followed by the
// string, tells the tracer what the hash means.
struct key_text {
  __u32 no_site;  // NO_SITE
  __u32 generation;
  __u64 hash;
};
#define NO_SITE 0xffffffffU

struct row_key {
  __u32 site, end_site;
  __s32 bucket;
  __u32 states;            // four bits a key: its value_state, and KEY_IS_TEXT
  __u64 values[MAX_KEYS];  // the table keeps only as many as the question has keys
};
enum { KEY_STATE_MASK = 3, KEY_IS_TEXT = 4 };
// The entry that counts nothing, and tells all buckets of a row that its strings have been sent.
enum { BUCKET_OF_KEYS = 1 << 30 };

struct row {
  __u64 count, sum;
  __u64 min, max;  // of a signed measure, with the sign bit flipped
  __u32 is_signed;
  __u32 is_announced;  // the strings in its key have been sent
};

struct open_starts {
  __u32 stored;  // records in `starts` that wait for their end
  __u32 depth;   // nested starts that wait, stored or not
  __u32 top;     // the place of the next one
  __u32 reach;   // all places ever used are below this
};

// The memory in which one hit is worked on. Programs that sleep can be preempted, so it cannot
// belong to a processor.
struct workspace {
  __u64 registers[REG_COUNT + 1];
  __u64 time;
  __u64 hash;
  __u32 pid, tid;
  __u32 size;  // of the hit's record, at offset 0 of the area. A pair's start follows it.
  __u32 next_test, met_unreadable, met_cut_string;
  __u32 text_at, text_end, pattern_at, after_star, retry_at, verdict;  // of the string in hand
  struct row_key key;
  struct value key_values[MAX_KEYS];
  struct value field;   // the result of fetch_field(), with text_at counted from the area's start
  __u64 area_start[2];  // the area goes on for as long as the tracer made the map's values
};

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
