// Where the agent gets control: before every other constructor, and when the loader has mapped or
// unmapped a library, which is before that library's constructors too.
#include <link.h>

#include "conversation.h"
#include "gate.h"
#include "hit.h"
#include "modules.h"
#include "sandbox.h"
#include "session.h"
#include "windows.h"

// Both are glibc's loader's. The first points at the count of arguments, which they and the
// environment follow.
extern char** glibc_stack_end __asm__("__libc_stack_end") __attribute__((weak));
#pragma weak _r_debug

const char* agent_path = "";
static const struct r_debug* loader;

static uint64_t dynamic_value(const struct link_map* module, int64_t tag) {
  for (const ElfW(Dyn)* entry = module->l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// The program may hold a stale copy of _r_debug; its DT_DEBUG points at the loader's own.
static const struct r_debug* find_loader(void) {
  const uint64_t own = dynamic_value(_r_debug.r_map, DT_DEBUG);
  return own != 0 ? (const void*)own : &_r_debug;
}

static void meet_modules(uint64_t unhooked_loader_event) {
  const long count = update_modules(loader);
  if (count == 0 || (session.shared && !tracer_is_alive())) return;
  if (is_any_forbidden(SDT_CALLS_TO_REPORT)) {
    count_trouble(SDT_TROUBLE_LOADS_FORBIDDEN);
  } else if (count < 0 || !report_modules(count, unhooked_loader_event)) {
    count_trouble(SDT_TROUBLE_MISSED_LOADS);
  }
}

void on_loader_event(void) {
  static bool has_opened_files;
  has_opened_files |= is_loader_in_state(loader, RT_ADD);
  if (is_loader_in_state(loader, RT_ADD) || is_loader_in_state(loader, RT_DELETE)) return;
  if (has_opened_files && has_unseen_filter()) forbid_calls(SDT_ALL_SYSTEM_CALLS);
  has_opened_files = false;
  meet_modules(0);
}

static void start(char* const* environment) {
  if (loader || !find_tracer(environment)) return;
  loader = find_loader();
  session.main_stack_end = (uintptr_t)glibc_stack_end;
  session.main_thread_pointer = (uintptr_t)__builtin_thread_pointer();
  for (const struct link_map* module = loader->r_map; module; module = module->l_next) {
    if (module->l_ld == _DYNAMIC) agent_path = module->l_name;
  }
  inherit_verdict(variable.verdict);
  if (!is_any_forbidden(SDT_CALLS_TO_START)) meet_modules(loader->r_brk);
  session.process->tried_calls = 0;
}

// Of the libraries that ask for their constructors to run first, the loader obeys only the last.
static bool has_rival(void) {
  bool has = false;
  for (const struct link_map* module = _r_debug.r_map; module; module = module->l_next) {
    if (dynamic_value(module, DT_FLAGS_1) & DF_1_INITFIRST) has = module->l_ld != _DYNAMIC;
  }
  return has;
}

static void do_nothing(void) {}

// The loader calls this as it relocates the agent, when it has mapped all libraries and run no
// constructor. A program's copy of _r_debug is still empty then.
__attribute__((used)) static void (*start_before_rival(void))(void) {
  if (&glibc_stack_end && has_rival()) start(glibc_stack_end + (uintptr_t)glibc_stack_end[0] + 2);
  return do_nothing;
}
__attribute__((visibility("hidden"), ifunc("start_before_rival"))) void resolved_early(void);

__attribute__((constructor)) static void start_agent(int count, char** words, char** environment) {
  (void)count;
  (void)words;
  resolved_early();
  // Only glibc's loader hands a constructor the environment.
  if (!&glibc_stack_end || loader) return;
  start(environment);
  if (has_rival()) count_trouble(SDT_TROUBLE_LATE_START);
}

// ---- An agent that the tracer has mapped by itself. All other threads are stopped meanwhile.

static struct sdt_injection injection;
// The thread pointer is at its middle, since C libraries keep their data on either side of that.
static uint64_t first_thread_block[512];
#define FIRST_THREAD_POINTER (first_thread_block + 256)

static long start_injected(int shared_fd, int bulletin_fd) {
  *FIRST_THREAD_POINTER = (uintptr_t)FIRST_THREAD_POINTER;
  copy_bytes(&variable, injection.variable, sizeof injection.variable);
  verdict.filters = injection.verdict.filters;
  forbid_calls(injection.verdict.forbidden);
  session.main_stack_end = injection.main_stack_end;
  session.journal = injection.journal;
  session.image = injection.images.image;
  session.unwind_image = injection.images.unwind_image;
  const long error = open_session(&injection.geometry, shared_fd, bulletin_fd, &injection);
  loader = (const struct r_debug*)injection.loader;
  return error == 0 && loader && update_modules(loader) < 0 ? -ENOMEM : error;
}

static void stop_injected(void) {
  release_modules();
  unmap_hit_memory();
  unmap_shared_memory();
}

__attribute__((visibility("default"))) const struct sdt_directory sdt_agent_directory = {
    .version = SDT_PROTOCOL_VERSION,
    .injection = (uintptr_t)&injection,
    .start = (uintptr_t)start_injected,
    .stop = (uintptr_t)stop_injected,
    .on_hit = (uintptr_t)on_hit,
    .on_loader_event = (uintptr_t)on_loader_event,
    .on_system_call = (uintptr_t)on_system_call,
    .relay_room = (uintptr_t)relay_room,
    .tid_offset = (uintptr_t)&session.tid_offset,
    .first_thread_block = (uintptr_t)FIRST_THREAD_POINTER};

// AddressSanitizer stops a program in which a library comes before its own, lest that one replace
// functions that it needs. The agent replaces none.
__attribute__((visibility("default"))) const char* asan_defaults(void) __asm__(
    "__asan_default_options");
const char* asan_defaults(void) { return "verify_asan_link_order=0"; }
