// The values that a question names, and its filter.
#pragma once

#include "workspace.h"

// Leaves the value in work->field. `record_at` is 0 for the hit, work->size for its start.
__noinline int fetch_field(__u32 slot, __u32 record_at, __u32 source, __u32 operand) {
  struct workspace* work = workspace_at(slot);
  if (!work) return 0;
  struct value value = {.state = VALUE_OK};
  if (source == FIELD_OPERAND) {
    value = *value_at(work, record_at, operand);
    value.text_at += record_at;
  } else if (source == FIELD_PID) {
    value.bits = work->pid;
  } else if (source == FIELD_TID) {
    value.bits = work->tid;
  } else if (source == FIELD_DURATION && config.pairs) {
    value.bits = work->time - start_record(work)->time;
  } else {
    value.state = VALUE_ABSENT;
  }
  work->field = value;
  return 0;
}

enum verdict { VERDICT_OPEN, VERDICT_MATCH, VERDICT_MISMATCH };

struct matching {
  struct workspace* work;
  const struct test* test;
};

static __always_inline long conclude(struct workspace* work, int matches) {
  work->verdict = matches ? VERDICT_MATCH : VERDICT_MISMATCH;
  return LOOP_DONE;
}

// One step of glob_match(): only the latest star is ever retried.
static long match_byte(__u32 turn, const struct matching* matching) {
  struct workspace* work = matching->work;
  const struct test* test = matching->test;
  const int is_glob = config.has_text_tests && test->op == TEST_TEXT_GLOB;
  const int has_text = work->text_at < work->text_end;
  if (work->pattern_at < test->pattern_size) {
    const __u8 wanted = test->pattern[at_most(work->pattern_at, MAX_PATTERN - 1)];
    if (is_glob && wanted == '*') {
      work->after_star = ++work->pattern_at;
      work->retry_at = work->text_at;
      return work->pattern_at == test->pattern_size ? conclude(work, 1) : LOOP_ON;
    }
    if (!has_text) return conclude(work, 0);
    if (wanted == *(__u8*)area_at(work, work->text_at) || (is_glob && wanted == '?')) {
      ++work->pattern_at;
      ++work->text_at;
      return LOOP_ON;
    }
  } else if (!has_text || test->op == TEST_TEXT_PREFIX) {
    return conclude(work, 1);
  }
  if (work->after_star == 0) return conclude(work, 0);
  work->pattern_at = work->after_star;
  work->text_at = ++work->retry_at;
  return LOOP_ON;
}

// Whether the string in work->field passes. The longest strings and patterns need two rounds.
__noinline int text_matches(__u32 slot, __u32 test_key) {
  struct workspace* work = workspace_at(slot);
  const struct test* test = bpf_map_lookup_elem(&tests, &test_key);
  if (!config.has_text_tests || !work || !test) return 0;
  work->text_at = work->field.text_at;
  work->text_end = work->field.text_at + work->field.text_size;
  work->pattern_at = work->after_star = 0;
  work->verdict = VERDICT_OPEN;
  const struct matching matching = {.work = work, .test = test};
  bpf_loop(MAX_LOOP_TURNS, match_byte, (void*)&matching, 0);
  if (config.string_size >= MAX_LOOP_TURNS / MAX_PATTERN / 2 && work->verdict == VERDICT_OPEN) {
    bpf_loop(MAX_LOOP_TURNS, match_byte, (void*)&matching, 0);
  }
  if (work->field.state != VALUE_CUT) return work->verdict == VERDICT_MATCH;
  const int wants_more = work->pattern_at < test->pattern_size ||
                         (test->op == TEST_TEXT_GLOB && work->after_star != test->pattern_size);
  if (work->text_at >= work->text_end && wants_more) work->met_cut_string = 1;
  return work->verdict == VERDICT_MATCH && test->op != TEST_TEXT_EQUAL;
}

static __always_inline __u64 float_order(__u64 bits, __u64 sign) {
  const __u64 magnitude = bits & (sign - 1);
  return (bits & sign) ? -magnitude : magnitude;
}

static __always_inline int number_matches(const struct test* test, __u64 bits) {
  if (test->op == TEST_ANY_BITS) return (bits & test->low) != 0;
  if (test->op == TEST_FLOAT_RANGE) bits = float_order(bits, 1ULL << 31);
  if (test->op == TEST_DOUBLE_RANGE) bits = float_order(bits, 1ULL << 63);
  return bits - test->low <= test->span;
}

// In a pair the start gives every value that it has.
__noinline int run_test(__u32 slot, __u32 index, __u32 binding, __u32 start_binding) {
  struct workspace* work = workspace_at(slot);
  if (!config.test_count || !work) return 0;
  __u32 record_at = config.pairs ? work->size : 0;
  __u32 key = (config.pairs ? start_binding : binding) * MAX_TESTS + index;
  const struct test* test = bpf_map_lookup_elem(&tests, &key);
  if (config.pairs && test && test->field.source == FIELD_ABSENT) {
    record_at = 0;
    key = binding * MAX_TESTS + index;
    test = bpf_map_lookup_elem(&tests, &key);
  }
  if (!test || test->field.source == FIELD_ABSENT) return 0;
  if (test->op == TEST_NEVER) return test->negate;

  fetch_field(slot, record_at, test->field.source, test->field.operand);
  if (work->field.state >= VALUE_UNREADABLE) {
    work->met_unreadable = 1;
    return 0;
  }
  const int result = test->op >= TEST_TEXT_EQUAL ? text_matches(slot, key)
                                                 : number_matches(test, work->field.bits);
  return result != test->negate;
}

struct walk {
  struct workspace* work;
  __u32 slot, binding, start_binding;
};

static long take_branch(__u32 turn, const struct walk* walk) {
  struct workspace* work = walk->work;
  const __u64 index = at_most(work->next_test, MAX_TESTS - 1);
  const int passes = run_test(walk->slot, index, walk->binding, walk->start_binding);
  work->next_test = passes ? config.branches[index].on_true : config.branches[index].on_false;
  return work->next_test >= BRANCH_ACCEPT ? LOOP_DONE : LOOP_ON;
}

static __always_inline int passes_filter(struct workspace* work, __u32 slot, __u32 binding,
                                         __u32 start_binding) {
  work->next_test = 0;
  const struct walk walk = {work, slot, binding, start_binding};
  bpf_loop(config.test_count, take_branch, (void*)&walk, 0);
  return work->next_test == BRANCH_ACCEPT;
}
