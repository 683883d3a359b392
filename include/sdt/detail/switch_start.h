/* What a module with switches does as it is loaded: it obeys SDT_ON, which thus needs no library,
 * and shows its table to the runtime, if the process has one. Include <sdt/switch.h>, not this
 * file. */
#ifndef SDT_DETAIL_SWITCH_START_H
#define SDT_DETAIL_SWITCH_START_H

#pragma GCC system_header

#include <stdio.h>

#include "switch_table.h"

/* Every translation unit has these definitions; a module uses one of each. */
#ifdef __cplusplus
#define SDT_PER_MODULE_ inline __attribute__((visibility("hidden"), cold, no_instrument_function))
extern "C" {
#else
#define SDT_PER_MODULE_ __attribute__((weak, visibility("hidden"), cold, no_instrument_function))
#endif

typedef void sdt_adopt_switches_(const int32_t* begin, const int32_t* end);

extern char* sdt_secure_getenv_(const char*) __asm__("secure_getenv")
    __attribute__((visibility("default")));
extern const int32_t sdt_switches_note_v1_[] __attribute__((visibility("hidden")));
extern bool sdt_switches_started_v1_ __attribute__((visibility("hidden")));

/* By its note, not by a symbol: a runtime that is linked statically exports none. */
SDT_PER_MODULE_ int sdt_find_runtime_v1_(struct sdt_module_* module, size_t size, void* found) {
  const int32_t* note = sdt_find_note_(module, SDT_NOTE_RUNTIME_);
  (void)size;
  if (note) *(uintptr_t*)found = sdt_follow_(note);
  return note != NULL;
}

SDT_HELPER_ void sdt_obey_environment_(const int32_t* at, const int32_t* end) {
  const char* patterns = sdt_secure_getenv_("SDT_ON");
  struct sdt_switch_ entry;
  int memory;
  if (!patterns) return;
  memory = sdt_open_memory_();
  while (sdt_next_switch_(&at, end, &entry)) {
    const int result = sdt_patterns_match_(patterns, entry.name) ? sdt_flip_(memory, &entry, 1) : 0;
    if (result == 0) continue;
    fprintf(stderr, "SDT_ON: %s stays off: %s\n", entry.name,
            result == -EBUSY ? "a breakpoint lies on it"
            : result == -ERANGE
                ? "its code is out of a branch's reach; build with -DSDT_SWITCH_FLAGS"
                : "neither /proc/self/mem nor mprotect lets the code be written");
  }
  sdt_close_memory_(memory);
}

/* Control-flow integrity knows nothing of a function that is found through a note. */
#ifdef __clang__
#define SDT_CALLS_RUNTIME_ __attribute__((no_sanitize("cfi-icall")))
#else
#define SDT_CALLS_RUNTIME_
#endif

/* The earliest priority that programs may use, so that their constructors see the switches set. */
SDT_PER_MODULE_ SDT_CALLS_RUNTIME_ __attribute__((constructor(101), noinline)) void
sdt_start_switches_v1_(void) {
  const int saved_errno = errno;
  const int32_t* begin = (const int32_t*)sdt_follow_(sdt_switches_note_v1_);
  const int32_t* end = (const int32_t*)sdt_follow_(sdt_switches_note_v1_ + 1);
  uintptr_t adopt = 0;
  /* The module's note; a word of padding, so that the table exists; and the flag below. */
  __asm__ __volatile__(
      ".ifndef sdt_switches_note_v1_\n"
      ".pushsection .note.sdt.switches,\"aGR\",\"note\",sdt_switches_note_v1_,comdat\n"
      ".balign 4\n"
      ".long 4, 12, 0x100\n"
      ".asciz \"sdt\"\n"
      ".long 1\n"
      ".weak sdt_switches_note_v1_, sdt_switches_started_v1_\n"
      ".hidden sdt_switches_note_v1_, sdt_switches_started_v1_\n"
      ".hidden __start_sdt_switches_v1, __stop_sdt_switches_v1\n"
      "sdt_switches_note_v1_:\n"
      ".long __start_sdt_switches_v1 - ., __stop_sdt_switches_v1 - .\n"
      ".popsection\n"
      ".pushsection sdt_switches_v1,\"aGR\",\"progbits\",sdt_switches_note_v1_,comdat\n"
      ".balign 4\n"
      ".long 0\n"
      ".popsection\n"
      ".pushsection .data.sdt_started,\"awG\",\"progbits\",sdt_switches_note_v1_,comdat\n"
      ".balign 2\n"
      "sdt_switches_started_v1_: .byte 0, 0\n"
      ".popsection\n"
      ".endif\n");
  if (sdt_switches_started_v1_) return;
  sdt_switches_started_v1_ = true;
  sdt_obey_environment_(begin, end);
  sdt_each_module_(sdt_find_runtime_v1_, &adopt);
  if (adopt) ((sdt_adopt_switches_*)adopt)(begin, end);
  errno = saved_errno;
}

#ifdef __cplusplus
}
#endif

#endif /* SDT_DETAIL_SWITCH_START_H */
