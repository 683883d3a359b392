// Where the agent gets control: before every other constructor, and when the loader has mapped or
// unmapped a library, which is before that library's constructors too.
#include <link.h>

#include "conversation.h"
#include "modules.h"
#include "rings.h"

// Both are glibc's loader's. Only that one hands a constructor the environment.
extern void* glibc_stack_end __asm__("__libc_stack_end") __attribute__((weak));
#pragma weak _r_debug

static const struct r_debug* loader;

// The program may hold a stale copy of _r_debug; its DT_DEBUG points at the loader's own.
static const struct r_debug* find_loader(void) {
  for (const ElfW(Dyn)* entry = _r_debug.r_map->l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr) return (const void*)entry->d_un.d_ptr;
  }
  return &_r_debug;
}

static void meet_modules(uint64_t unhooked_loader_event) {
  const long count = update_modules(loader);
  if (count == 0 || (session.shared && !tracer_is_alive())) return;
  if (count > 0 && report_modules(count, unhooked_loader_event)) return;
  if (session.shared) count_shared(&session.shared->missed_loads);
}

void on_loader_event(void) { meet_modules(0); }

__attribute__((constructor)) static void start_agent(int count, char** words, char** environment) {
  (void)count;
  (void)words;
  if (!&glibc_stack_end || !find_tracer(environment)) return;
  loader = find_loader();
  meet_modules(loader->r_brk);
}

// AddressSanitizer stops a program in which a library comes before its own, lest that one replace
// functions that it needs. The agent replaces none.
__attribute__((visibility("default"))) const char* asan_defaults(void) __asm__(
    "__asan_default_options");
const char* asan_defaults(void) { return "verify_asan_link_order=0"; }
