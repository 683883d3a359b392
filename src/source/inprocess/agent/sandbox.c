#include "sandbox.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "filter.h"
#include "gate.h"
#include "windows.h"

// Finds "\nLABEL:\tDIGITS" in a text that comes a byte at a time.
struct field {
  const char* label;
  size_t matched;
  long value;  // -1 until it is found
};

static void scan(struct field* field, char byte) {
  if (field->label[field->matched] != '\0') {
    field->matched = byte == field->label[field->matched] ? field->matched + 1 : byte == '\n';
  } else if (byte >= '0' && byte <= '9') {
    field->value = (field->value < 0 ? 0 : 10 * field->value) + (byte - '0');
  } else {
    field->matched = byte == '\n';
  }
}

// -1 where there is no telling. Before Linux 5.9, any number of filters counts as one.
static long count_filters(void) {
  if (is_any_forbidden(SDT_BIT(SYS_read))) return -1;
  const long status =
      SYSTEM_CALL(open_to_read, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  if (status < 0) return -1;
  struct field mode = {"\nSeccomp:\t", 0, -1};
  struct field count = {"\nSeccomp_filters:\t", 0, -1};
  char text[768];
  for (long size; (size = SYSTEM_CALL(SYS_read, status, text, sizeof text)) > 0;) {
    for (long i = 0; i < size; ++i) {
      scan(&mode, text[i]);
      scan(&count, text[i]);
    }
  }
  SYSTEM_CALL(SYS_close, status);
  return count.value >= 0 ? count.value : mode.value > 0 ? 1 : mode.value;
}

bool has_unseen_filter(void) { return count_filters() > (long)LOAD(verdict.filters); }

void inherit_verdict(const char digits[SDT_VERDICT_DIGITS]) {
  uint64_t number = 0;
  for (unsigned i = 0; i < SDT_VERDICT_DIGITS; ++i) {
    number = number << 4 | ((digits[i] <= '9' ? digits[i] - '0' : digits[i] - 'a' + 10) & 15);
  }
  verdict.filters = number >> SDT_VERDICT_COUNT_SHIFT;
  forbid_calls(number & (SDT_ALL_SYSTEM_CALLS | SDT_BIT(RDTSC)));
  const long filters = count_filters();
  if (filters > (long)verdict.filters) forbid_calls(SDT_ALL_SYSTEM_CALLS);
  // The filters were another thread's.
  if (filters == 0) allow_calls(SDT_ALL_SYSTEM_CALLS);
  if (filters >= 0) verdict.filters = filters;
}

void write_verdict(char digits[SDT_VERDICT_DIGITS]) {
  uint64_t number = (uint64_t)LOAD(verdict.filters) << SDT_VERDICT_COUNT_SHIFT;
  number |= LOAD(verdict.forbidden);
  for (unsigned i = SDT_VERDICT_DIGITS; i-- > 0; number >>= 4) {
    digits[i] = "0123456789abcdef"[number & 15];
  }
}

// libseccomp passes bad pointers on purpose, to see what the kernel can do.
static bool can_read_all(const void* start, size_t size) {
  const uint64_t first = (uintptr_t)start;
  for (uint64_t at = first; at - first < size; at = (at | (PAGE_BYTES - 1)) + 1) {
    if (test_page(at) == -EFAULT) return false;
  }
  return true;
}

static bool is_filter(const struct sock_fprog* filter) {
  return can_read_all(filter, sizeof *filter) && filter->len > 0 && filter->len <= BPF_MAXINSNS &&
         can_read_all(filter->filter, filter->len * sizeof *filter->filter);
}

struct restriction {
  uint64_t calls;
  bool adds_filter;
  bool binds_all_threads;
};

static struct restriction restriction_of(long number, const long arguments[6]) {
  const bool is_prctl = number == SYS_prctl;
  const int option = (int)arguments[0];
  if (is_prctl && option == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV) {
    return (struct restriction){.calls = SDT_BIT(RDTSC)};
  }
  if (is_prctl && option != PR_SET_SECCOMP) return (struct restriction){0};
  // Strict mode turns the time-stamp counter off too.
  if (is_prctl ? arguments[1] == SECCOMP_MODE_STRICT
               : option == SECCOMP_SET_MODE_STRICT && (int)arguments[1] == 0) {
    return (struct restriction){.calls = SDT_ALL_SYSTEM_CALLS | SDT_BIT(RDTSC)};
  }
  const struct sock_fprog* filter = (const void*)arguments[2];
  const bool sets_filter =
      is_prctl ? arguments[1] == SECCOMP_MODE_FILTER : option == SECCOMP_SET_MODE_FILTER;
  if (!sets_filter || !is_filter(filter)) return (struct restriction){0};
  return (struct restriction){
      .calls = calls_stopped_by(filter),
      .adds_filter = true,
      .binds_all_threads = !is_prctl && (arguments[1] & SECCOMP_FILTER_FLAG_TSYNC) != 0};
}

long perform_restriction(long number, const long arguments[6]) {
  static uint64_t restrictions_begun;
  const struct restriction restriction = restriction_of(number, arguments);
  if (restriction.calls & (SDT_BIT(SYS_mremap) | SDT_BIT(SYS_munmap))) map_windows_ahead();
  const uint64_t turn = __atomic_add_fetch(&restrictions_begun, 1, __ATOMIC_SEQ_CST);
  const uint64_t added = forbid_calls(restriction.calls);
  __atomic_fetch_add(&verdict.filters, restriction.adds_filter, __ATOMIC_RELAXED);
  if (restriction.binds_all_threads && added != 0) await_calls_under_way();
  const long result = unchecked_call(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                     arguments[4], arguments[5]);
  if (result < 0) {
    __atomic_fetch_sub(&verdict.filters, restriction.adds_filter, __ATOMIC_RELAXED);
    // Another thread's filter may have come to rely on what this one forbade.
    if (__atomic_load_n(&restrictions_begun, __ATOMIC_SEQ_CST) == turn) allow_calls(added);
  }
  return result;
}
