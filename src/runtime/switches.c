#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sdt/detail/switch_table.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "code_copy.h"
#include "lock.h"

// As <sdt/switch.h> declares it; that header would give this library a table of its own.
__attribute__((visibility("default"))) int sdt_switch_set(const char* pattern, bool on);

// The calls so far, oldest first, for the libraries that are yet to be opened.
struct rule {
  struct rule* next;
  bool on;
  char pattern[];
};
static struct rule* rules;

// A repeated pattern replaces its earlier rule, so flipping back and forth takes no more memory.
static bool remember_rule(const char* pattern, bool on) {
  struct rule* rule = NULL;
  struct rule** link = &rules;
  while (*link) {
    if (strcmp((*link)->pattern, pattern) == 0) {
      rule = *link;
      *link = rule->next;
    } else {
      link = &(*link)->next;
    }
  }
  if (!rule) {
    const size_t size = strlen(pattern) + 1;
    rule = malloc(sizeof *rule + size);
    if (!rule) return false;
    memcpy(rule->pattern, pattern, size);
  }
  rule->next = NULL;
  rule->on = on;
  *link = rule;
  return true;
}

#ifndef SDT_SWITCH_SIZE_  // then no switch is code
#define SDT_SWITCH_SIZE_ 0
#endif

struct copy_request {
  unsigned char* site;
  int result;
};

static int copy_pages_of_site(struct dl_phdr_info* module, size_t size, void* context) {
  (void)size;
  struct copy_request* request = context;
  const size_t page = getpagesize();
  const uintptr_t into_page = (uintptr_t)request->site % page;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[i];
    const uintptr_t at = (uintptr_t)request->site - module->dlpi_addr - segment->p_vaddr;
    if (segment->p_type != PT_LOAD || at >= segment->p_filesz) continue;
    const char* path = *module->dlpi_name != '\0' ? module->dlpi_name : "/proc/thread-self/exe";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const size_t pages = into_page + SDT_SWITCH_SIZE_ > page ? 2 : 1;
    request->result = sdt_map_code_copy(request->site - into_page, pages * page, file,
                                        (off_t)(segment->p_offset + at - into_page));
    if (file >= 0) close(file);
    return 1;
  }
  return 0;
}

static int flip_switch(const struct sdt_switch_* entry, bool on) {
  int result = sdt_flip_(entry->target ? sdt_code_memory() : -1, entry, on);
  if (result != -EACCES) return result;
  struct copy_request request = {entry->site, -EACCES};
  dl_iterate_phdr(copy_pages_of_site, &request);
  if (request.result < 0) return request.result;
  result = sdt_flip_(request.result, entry, on);
  close(request.result);
  return result;
}

struct flip {
  const char* pattern;
  bool on;
  int matched;
  int error;
};

// The loader keeps the module mapped meanwhile.
static int flip_in_module(struct sdt_module_* module, size_t size, void* context) {
  (void)size;
  struct flip* flip = context;
  const int32_t* note = sdt_find_note_(module, SDT_NOTE_SWITCHES_);
  if (!note) return 0;
  const int32_t* at = (const int32_t*)sdt_follow_(note);
  const int32_t* end = (const int32_t*)sdt_follow_(note + 1);
  for (struct sdt_switch_ entry; sdt_next_switch_(&at, end, &entry);) {
    if (!sdt_patterns_match_(flip->pattern, entry.name)) continue;
    const int result = flip_switch(&entry, flip->on);
    if (result != 0) flip->error = result;
    ++flip->matched;
  }
  return 0;
}

int sdt_switch_set(const char* pattern, bool on) {
  if (!pattern || *pattern == '\0') return -EINVAL;
  const int saved_errno = errno;
  struct flip flip = {.pattern = pattern, .on = on};
  sdt_lock_code();
  if (remember_rule(pattern, on)) {
    sdt_each_module_(flip_in_module, &flip);
  } else {
    flip.error = -ENOMEM;
  }
  sdt_unlock_code();
  errno = saved_errno;
  return flip.error != 0 ? flip.error : flip.matched;
}

// Each module with switches calls this from its first constructor, through the note below.
__attribute__((used)) void sdt_adopt_switches(const int32_t* at, const int32_t* end) {
  sdt_lock_code();
  for (struct sdt_switch_ entry; rules && sdt_next_switch_(&at, end, &entry);) {
    const struct rule* latest = NULL;
    for (const struct rule* rule = rules; rule; rule = rule->next) {
      if (sdt_patterns_match_(rule->pattern, entry.name)) latest = rule;
    }
    if (latest && flip_switch(&entry, latest->on) != 0) {
      fprintf(stderr, "sdt_switch_set: cannot patch %s in a library that is being opened\n",
              entry.name);
    }
  }
  sdt_unlock_code();
}

_Static_assert(SDT_NOTE_RUNTIME_ == 0x101 && SDT_SWITCH_VERSION_ == 1, "spelt out below");
__asm__(
    ".pushsection .note.sdt.runtime,\"aR\",\"note\"\n"
    ".balign 4\n"
    ".long 4, 8, 0x101\n"
    ".asciz \"sdt\"\n"
    ".long 1, sdt_adopt_switches - .\n"
    ".popsection\n");
