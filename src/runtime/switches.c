#include <errno.h>
#include <sdt/detail/switch_table.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

struct flip {
  const char* pattern;
  bool on;
  int memory;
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
    const int result = sdt_flip_(flip->memory, &entry, flip->on);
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
    flip.memory = sdt_code_memory();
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
  const int memory = rules ? sdt_code_memory() : -1;
  for (struct sdt_switch_ entry; rules && sdt_next_switch_(&at, end, &entry);) {
    const struct rule* latest = NULL;
    for (const struct rule* rule = rules; rule; rule = rule->next) {
      if (sdt_patterns_match_(rule->pattern, entry.name)) latest = rule;
    }
    if (latest && sdt_flip_(memory, &entry, latest->on) != 0) {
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
