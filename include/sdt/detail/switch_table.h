/* Finding, matching and flipping the switches of loaded modules: what a module's start-up code
 * and the runtime library share. Include <sdt/switch.h>, not this file.
 *
 * libc is declared under names of our own, so that nothing here depends on feature-test macros or
 * adds names to the includer's scope. */
#ifndef SDT_DETAIL_SWITCH_TABLE_H
#define SDT_DETAIL_SWITCH_TABLE_H

#pragma GCC system_header

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "switch_machine.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Notes of the owner "sdt" in a PT_NOTE segment. Each holds a version, then distances. */
#define SDT_NOTE_SWITCHES_ 0x100 /* to the start and the end of the module's table */
#define SDT_NOTE_RUNTIME_ 0x101  /* to the runtime's function that takes a new module's table */
#define SDT_SWITCH_VERSION_ 1

struct sdt_switch_ {
  unsigned char* site;
  const unsigned char* target; /* null for a flag */
  const char* name;
};

/* The start of libc's `struct dl_phdr_info`, and the ELF program header. */
struct sdt_segment_ {
#if __SIZEOF_POINTER__ == 8
  uint32_t type, flags;
#else
  uint32_t type;
#endif
  uintptr_t offset, address, physical_address, file_size, memory_size;
#if __SIZEOF_POINTER__ == 4
  uint32_t flags;
#endif
  uintptr_t alignment;
};
struct sdt_module_ {
  uintptr_t bias;
  const char* path;
  const struct sdt_segment_* segments;
  uint16_t segment_count;
};

extern int sdt_each_module_(int (*)(struct sdt_module_*, size_t, void*),
                            void*) __asm__("dl_iterate_phdr")
    __attribute__((visibility("default")));
extern long sdt_syscall_(long, ...) __asm__("syscall") __attribute__((visibility("default")));

SDT_HELPER_ uintptr_t sdt_follow_(const int32_t* distance) {
  return (uintptr_t)distance + (uintptr_t)(intptr_t)*distance;
}

/* The distances in the module's note of this type and of our version, or null. */
SDT_HELPER_ const int32_t* sdt_find_note_(const struct sdt_module_* module, int32_t type) {
  unsigned i;
  for (i = 0; i < module->segment_count; ++i) {
    const struct sdt_segment_* segment = &module->segments[i];
    const int32_t* note = (const int32_t*)(module->bias + segment->address);
    size_t words = segment->type == 4 /* PT_NOTE */ ? segment->file_size / 4 : 0;
    while (words >= 6) {
      const size_t size = 3 + ((uint32_t)note[0] + 3ul) / 4 + ((uint32_t)note[1] + 3ul) / 4;
      if (size > words) break;
      if (note[0] == 4 && note[2] == type && __builtin_memcmp(note + 3, "sdt", 4) == 0 &&
          note[4] == SDT_SWITCH_VERSION_) {
        return note + 5;
      }
      note += size;
      words -= size;
    }
  }
  return NULL;
}

/* Reads the entry at `*at` and moves past it; false at the end. Zero words are padding. */
SDT_HELPER_ bool sdt_next_switch_(const int32_t** at, const int32_t* end, struct sdt_switch_* out) {
  const int32_t* entry = *at;
  while (entry < end && *entry == 0) ++entry;
  if (entry >= end) return false;
  out->site = (unsigned char*)sdt_follow_(entry);
  out->target = entry[1] ? (const unsigned char*)sdt_follow_(entry + 1) : NULL;
  out->name = (const char*)(entry + 2);
  *at = entry + 3 + __builtin_strlen(out->name) / 4;
  return true;
}

/* Whether the pattern that ends at a comma or a NUL matches all of `name`, or all of its provider.
 * As in DTrace, a dash stands for two underscores. */
SDT_HELPER_ bool sdt_pattern_matches_(const char* pattern, const char* name) {
  const char* after_star = NULL;
  const char* star_end = NULL;
  for (;;) {
    const bool at_end = *pattern == '\0' || *pattern == ',';
    if (at_end && (*name == '\0' || *name == ':')) return true;
    if (*pattern == ' ' || (*pattern >= '\t' && *pattern <= '\r')) {
      ++pattern;
    } else if (*pattern == '*') {
      after_star = ++pattern;
      star_end = name;
    } else if (*name != '\0' && (*pattern == *name || *pattern == '?')) {
      ++pattern;
      ++name;
    } else if (*pattern == '-' && name[0] == '_' && name[1] == '_') {
      ++pattern;
      name += 2;
    } else if (after_star && *star_end != '\0') {
      pattern = after_star;
      name = ++star_end;
    } else {
      return false;
    }
  }
}

SDT_HELPER_ bool sdt_patterns_match_(const char* patterns, const char* name) {
  while (!sdt_pattern_matches_(patterns, name)) {
    while (*patterns != ',') {
      if (*patterns++ == '\0') return false;
    }
    ++patterns;
  }
  return true;
}

#ifdef SDT_SWITCH_SIZE_

extern int sdt_page_size_(void) __asm__("getpagesize") __attribute__((visibility("default")));

/* /proc/self/mem writes to code without making it writable, which hardened processes forbid.
 * Returns -1 where it cannot be opened. */
SDT_HELPER_ int sdt_open_memory_(void) {
  /* /proc/self/mem is empty once the main thread has left. */
  return (int)sdt_syscall_(SDT_CALL_OPENAT_, -100L /* AT_FDCWD */, "/proc/thread-self/mem",
                           02000002L /* O_RDWR | O_CLOEXEC */);
}

SDT_HELPER_ void sdt_close_memory_(int memory) {
  if (memory >= 0) sdt_syscall_(SDT_CALL_CLOSE_, (long)memory);
}

SDT_HELPER_ int sdt_write_code_(int memory, unsigned char* at, const void* bytes, size_t size) {
  if (sdt_syscall_(SDT_CALL_PWRITE_, (long)memory, bytes, size, at) != (long)size) {
    const uintptr_t page = (uintptr_t)at & -(uintptr_t)sdt_page_size_();
    const size_t span = (uintptr_t)at + size - page;
    if (sdt_syscall_(SDT_CALL_MPROTECT_, page, span, 7L /* rwx */) != 0) return -EACCES;
    __builtin_memcpy(at, bytes, size);
    sdt_syscall_(SDT_CALL_MPROTECT_, page, span, 5L /* r-x */);
  }
  /* Arm's instruction caches do not see stores. The kernel minds that only for /proc. */
  __builtin___clear_cache((char*)at, (char*)at + size);
  return 0;
}

SDT_HELPER_ int sdt_flip_nop_(int memory, const struct sdt_switch_* entry, bool on) {
  const intptr_t distance = (intptr_t)((uintptr_t)entry->target - (uintptr_t)entry->site);
  const size_t rest = SDT_SWITCH_SIZE_ - SDT_SWITCH_HEAD_;
  unsigned char wanted[SDT_SWITCH_SIZE_];
  unsigned char other[SDT_SWITCH_SIZE_];
  if (!sdt_switch_code_(wanted, distance, on) || !sdt_switch_code_(other, distance, !on))
    return -ERANGE;
  if (__builtin_memcmp(entry->site, wanted, SDT_SWITCH_HEAD_) == 0) return 0;
  if (__builtin_memcmp(entry->site, other, SDT_SWITCH_HEAD_) != 0) return -EBUSY;
  /* A uprobe that has come and gone may have left other bytes in the place of the jump. */
  if (on &&
      __builtin_memcmp(entry->site + SDT_SWITCH_HEAD_, wanted + SDT_SWITCH_HEAD_, rest) != 0 &&
      sdt_write_code_(memory, entry->site + SDT_SWITCH_HEAD_, wanted + SDT_SWITCH_HEAD_, rest) !=
          0) {
    return -EACCES;
  }
  return sdt_write_code_(memory, entry->site, wanted, SDT_SWITCH_UNIT_);
}

#else

SDT_HELPER_ int sdt_open_memory_(void) { return -1; }
SDT_HELPER_ void sdt_close_memory_(int memory) { (void)memory; }
#define sdt_flip_nop_(memory, entry, on) ((void)(memory), -ENOEXEC)

#endif

/* Returns 0 or a negative errno. */
SDT_HELPER_ int sdt_flip_(int memory, const struct sdt_switch_* entry, bool on) {
  if (entry->target) return sdt_flip_nop_(memory, entry, on);
  __atomic_store_n(entry->site, on, __ATOMIC_RELAXED);
  return 0;
}

#ifdef __cplusplus
}
#endif

#endif /* SDT_DETAIL_SWITCH_TABLE_H */
