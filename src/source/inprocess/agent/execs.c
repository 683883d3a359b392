#include "execs.h"

#include "conversation.h"
#include "gate.h"
#include "sandbox.h"
#include "session.h"

// The child of posix_spawn has a small stack.
enum { MOST_VARIABLES_TO_COPY = 2048 };

// Reads what the program passes to exec. A bad pointer must get EFAULT from the kernel, not a
// fault.
struct reader {
  uint64_t good_page;
  bool may_test;
};

static bool can_read(struct reader* reader, const void* address) {
  const uint64_t page = (uintptr_t)address / PAGE_BYTES;
  if (page == 0) return false;
  if (page != reader->good_page && reader->may_test && test_page((uintptr_t)address) == -EFAULT) {
    return false;
  }
  reader->good_page = page;
  return true;
}

static bool starts_with(struct reader* reader, const char* text, const char* start, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    if (!can_read(reader, text + i) || text[i] != start[i]) return false;
  }
  return true;
}

static bool contains(struct reader* reader, const char* text, const char* part) {
  const size_t size = length_of(part);
  for (; can_read(reader, text) && *text != '\0'; ++text) {
    if (starts_with(reader, text, part, size)) return true;
  }
  return false;
}

struct environment {
  const char* const* entries;
  size_t count;
  const char* const* ours;  // null if it lacks our variable
  bool preloads_agent;
};

static struct environment survey(struct reader* reader, const char* const* entries) {
  static const char preload[] = "LD_PRELOAD=";
  struct environment found = {.entries = entries};
  struct reader list = *reader;
  for (; can_read(&list, &entries[found.count]) && entries[found.count]; ++found.count) {
    const char* entry = entries[found.count];
    if (!found.ours && starts_with(reader, entry, (const char*)&variable, VERDICT_IN_VARIABLE)) {
      found.ours = &entries[found.count];
    } else if (starts_with(reader, entry, preload, sizeof preload - 1)) {
      found.preloads_agent = contains(reader, entry, agent_path);
    }
  }
  return found;
}

static struct sdt_exec* claim_note(void) {
  for (uint32_t i = 0; i < SDT_EXECS; ++i) {
    uint64_t ticket = 0;
    if (__atomic_compare_exchange_n(&session.shared->exec_tickets[i], &ticket, SDT_TICKET_CLAIMED,
                                    false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
      return &session.shared->execs[i];
    }
  }
  return NULL;
}

static uint64_t* ticket_of(const struct sdt_exec* note) {
  return &session.shared->exec_tickets[note - session.shared->execs];
}

// Unless it has become another's meanwhile.
static void free_note(const struct sdt_exec* note, uint64_t ticket) {
  __atomic_compare_exchange_n(ticket_of(note), &ticket, 0, false, __ATOMIC_RELEASE,
                              __ATOMIC_RELAXED);
}

// A path that is too long loses its beginning.
static void write_path(struct sdt_exec* note, struct reader* reader, const char* path,
                       bool is_from_cwd) {
  const size_t room = sizeof note->path - 1;
  size_t size = 0;
  while (can_read(reader, path + size) && path[size] != '\0') ++size;
  size_t start = 0;
  if (size > 0 && size < room && path[0] != '/' && is_from_cwd && reader->may_test) {
    const long directory_size = SYSTEM_CALL(SYS_getcwd, note->path, room - size);
    start = directory_size > 0 ? directory_size : 0;
    if (start > 0) note->path[start - 1] = '/';
  }
  const size_t kept = smaller(size, room);
  copy_bytes(note->path + start, path + size - kept, kept);
  note->path[start + kept] = '\0';
}

static enum sdt_exec_obstacle obstacle_in(const struct environment* environment, bool may_call) {
  if (!environment->ours) {
    return environment->preloads_agent ? SDT_EXEC_LACKS_VARIABLE : SDT_EXEC_LACKS_BOTH;
  }
  if (!environment->preloads_agent) return SDT_EXEC_LACKS_PRELOAD;
  if (!may_call) return SDT_EXEC_UNSEEN_FILTER;
  return is_any_forbidden(SDT_CALLS_TO_START) ? SDT_EXEC_FORBIDDEN : SDT_EXEC_NO_OBSTACLE;
}

static void write_facts(struct sdt_exec* note, const struct environment* environment,
                        bool may_call) {
  struct identity identity = {0};
  if (may_call) identify_sharer(&identity);
  note->pid = identity.pid;
  note->pid_namespace = identity.pid_namespace;
  note->net_namespace = may_call ? namespace_at("/proc/thread-self/ns/net", 0) : 0;
  note->obstacle = obstacle_in(environment, may_call);
}

static long exec_with(long number, const long arguments[6], const char* const* entries) {
  const bool is_at = number == SYS_execveat;
  return unchecked_call(number, arguments[0], arguments[1], is_at ? arguments[2] : (long)entries,
                        is_at ? (long)entries : arguments[3], arguments[4], arguments[5]);
}

// The filters stay, so the next agent must know what this one does.
static long exec_with_verdict(long number, const long arguments[6], struct reader* reader,
                              const struct environment* environment) {
  struct variable current;
  copy_bytes(&current, &variable, sizeof current);
  write_verdict(current.verdict);
  if (!environment->ours || environment->count > MOST_VARIABLES_TO_COPY ||
      starts_with(reader, *environment->ours, (const char*)&current, sizeof current)) {
    return exec_with(number, arguments, environment->entries);
  }
  const char* entries[environment->count + 1];
  copy_bytes(entries, environment->entries, environment->count * sizeof *entries);
  entries[environment->ours - environment->entries] = (const char*)&current;
  entries[environment->count] = NULL;
  return exec_with(number, arguments, entries);
}

long perform_exec(long number, const long arguments[6]) {
  const bool is_at = number == SYS_execveat;
  struct reader reader = {.may_test = !has_unseen_filter()};
  const struct environment environment = survey(&reader, (const void*)arguments[is_at ? 3 : 2]);
  struct sdt_exec* note = tracer_is_alive() ? claim_note() : NULL;
  uint64_t ticket = 0;
  if (note) {
    const char* path = (const char*)arguments[is_at ? 1 : 0];
    const char* const* words = (const void*)arguments[is_at ? 2 : 1];
    // fexecve gives no path.
    if (can_read(&reader, path) && *path == '\0' && can_read(&reader, words)) path = *words;
    write_path(note, &reader, path, !is_at);
    write_facts(note, &environment, reader.may_test);
    ticket =
        SDT_TICKET_CLAIMED + __atomic_add_fetch(&session.shared->exec_count, 1, __ATOMIC_RELAXED);
    // Without a pid, the next agent could not tell which note is its own.
    if (note->pid == 0 && note->obstacle == SDT_EXEC_NO_OBSTACLE) ticket = 0;
    __atomic_store_n(ticket_of(note), ticket, __ATOMIC_RELEASE);
  }
  const long result = exec_with_verdict(number, arguments, &reader, &environment);
  if (ticket != 0) free_note(note, ticket);
  return result;
}

void remove_exec_note(const struct identity* identity) {
  for (uint32_t i = 0; i < SDT_EXECS; ++i) {
    const struct sdt_exec* note = &session.shared->execs[i];
    const uint64_t ticket = __atomic_load_n(ticket_of(note), __ATOMIC_ACQUIRE);
    if (ticket > SDT_TICKET_CLAIMED && note->pid == identity->pid &&
        (note->pid_namespace == identity->pid_namespace || note->pid_namespace == 0 ||
         identity->pid_namespace == 0)) {
      free_note(note, ticket);
    }
  }
}
