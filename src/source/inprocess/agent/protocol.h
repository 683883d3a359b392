// What an agent and the tracer say to each other when a program starts or opens a library. The
// agent connects anew each time, so the program is left with no descriptor of ours.
//
//   agent: hello                    tracer: welcome, with the shared memory and the bulletin
//   agent: report, and its modules  tracer: a batch of orders
//   agent: a result for each order  tracer: another batch, ... and at last an empty one
#pragma once

#include <stdint.h>

#include "calls.h"
#include "shared.h"

// Its value is three words of SDT_WORD_SIZE characters: the name of an abstract socket, which
// anyone can see and reach, and a password for each side. The sdt_verdict of calls.h follows.
#define SDT_AGENT_VARIABLE "SDT_AGENT"
enum { SDT_WORD_SIZE = 24, SDT_PROTOCOL_VERSION = 7, SDT_MAX_NEW_MODULES = 65536 };

struct sdt_hello {
  char password[SDT_WORD_SIZE];
  uint32_t version;
};

struct sdt_welcome {
  char password[SDT_WORD_SIZE];
  struct sdt_geometry geometry;
};

// Where stubs find the agent in one process.
struct sdt_agent_addresses {
  uint64_t on_hit;           // see entry.S
  uint64_t on_loader_event;  // an ordinary function
  uint64_t lease;
  uint64_t generation;  // equal to the thread's own while the thread's slot is its own
  int64_t thread;       // from the thread pointer to its generation; its counters' address follows
  // An agent that is injected has no thread-local storage. It finds a thread's place by the tid
  // that libc keeps at some offset from the thread pointer. A place begins with its tid, and has
  // the generation, which is positive while it is good, and the counters' address in the next
  // words.
  uint64_t places;      // 0 in an agent that is preloaded
  uint64_t tid_offset;  // the address of that 32-bit offset
};
enum { SDT_PLACES = 4096, SDT_PLACE_SIZE = 4096 };

struct sdt_report {
  struct sdt_agent_addresses agent;
  uint64_t on_system_call;  // see libc_calls.S
  uint64_t relay_room;    // at start-up, 512 bytes among the agent's code for libc's hooks, else 0
  uint64_t start_error;   // the errno of mapping the shared memory, which ends the conversation
  uint64_t loader_event;  // the loader's r_brk while it still needs a hook, else 0
  uint64_t journal;       // of an agent that is injected, else 0
  uint64_t new_modules;   // the load bias of each follows
};

struct sdt_batch {
  uint64_t size;   // of the orders that follow, in bytes
  uint64_t image;  // names the process's set of modules in its records
  uint64_t unwind_image;
};

// What the tracer writes into an agent that it injects, before that runs.
struct sdt_injection {
  struct sdt_geometry geometry;
  struct sdt_verdict verdict;
  struct sdt_batch images;
  uint64_t journal;
  uint64_t bulletin;  // where to map it
  uint64_t process;   // where to map a page for that, and then the places
  uint64_t loader;    // its r_debug, if it has a hook
  uint64_t main_stack_end;
  char variable[sizeof SDT_AGENT_VARIABLE + 3 * SDT_WORD_SIZE];
};

// The agent exports this under SDT_DIRECTORY_SYMBOL. All but the version are addresses.
#define SDT_DIRECTORY_SYMBOL "sdt_agent_directory"
struct sdt_directory {
  uint64_t version;
  uint64_t injection;
  uint64_t start;  // long (int shared_fd, int bulletin_fd), which gives 0 or a negative errno
  uint64_t stop;   // void (void), which unmaps all that the agent has mapped; it may come twice
  uint64_t on_hit, on_loader_event, on_system_call, relay_room, tid_offset;
  uint64_t first_thread_block;  // for a program that has yet to set its thread pointer
};

enum sdt_order_kind {
  SDT_ORDER_MAP,    // `size` bytes for code, which live as long as the new module `module`
  SDT_ORDER_WRITE,  // if the bytes there start with the expected ones; the first unit last
  SDT_ORDER_RAISE,  // a semaphore
};
#define SDT_NO_MODULE 0xffffffffU

// A write is followed by the expected bytes, the new bytes, and padding to a multiple of 8.
struct sdt_order {
  uint64_t address;
  uint32_t kind;
  uint32_t size;
  uint32_t expected_size;
  uint32_t module;
};

// One byte for each order.
enum sdt_result { SDT_DONE, SDT_REFUSED, SDT_OTHER_BYTES };
