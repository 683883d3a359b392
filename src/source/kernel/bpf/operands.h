// Reading a site's arguments, and the stack, into the hit's record.
#pragma once

#include "narrowing.h"
#include "tasks.h"
#include "workspace.h"

static __always_inline __u64 extend(__u64 bits, __u64 size, int is_signed) {
  const __u64 unused = (64 - 8 * size) & 63;
  bits <<= unused;
  return is_signed ? (__u64)((__s64)bits >> unused) : bits >> unused;
}

static __always_inline __u64 register_value(struct workspace* work, __u64 number) {
  return work->registers[at_most(number, REG_ZERO)];
}

// On i386, %gs selects the thread's first TLS descriptor, which holds its base in pieces.
__noinline __u64 thread_pointer(__u32 word_size) {
  if (word_size == 8) return word_at(CURRENT(task_fsbase));
  const __u64 descriptor = word_at(CURRENT(task_tls_array));
  return (descriptor >> 16 & 0xffffff) | (descriptor >> 56 << 24);
}

struct reading {
  struct workspace* work;
  const struct spec* spec;
  __u32 slot;
};

static long read_number(__u32 index, const struct reading* reading) {
  struct workspace* work = reading->work;
  const struct operand* operand = &reading->spec->operands[at_most(index, MAX_OPERANDS - 1)];
  __u64 bits = operand->displacement + register_value(work, operand->anchor) +
               (register_value(work, operand->base) >> (operand->shift & 63)) +
               register_value(work, operand->index) * operand->scale;
  bits = extend(bits, operand->sum_size, 0);
  if (operand->is_thread_local) {
    bits = extend(bits + thread_pointer(reading->spec->word_size), reading->spec->word_size, 0);
  }
  int failed = operand->source == SOURCE_NOWHERE;
  if (operand->encoding != ENCODING_PLAIN) {
    failed |= !read_encoded(bits, operand->encoding, operand->is_signed, &bits);
  } else if (operand->source == SOURCE_MEMORY) {
    const void* address = (const void*)bits;
    bits = 0;
    failed = bpf_copy_from_user(&bits, at_most(operand->size, sizeof bits), address) != 0;
  }
  *value_at(work, 0, index) = (struct value){
      .bits = failed ? 0 : extend(bits, operand->size, operand->is_signed),
      .state = failed ? VALUE_UNREADABLE : VALUE_OK,
  };
  return LOOP_ON;
}

struct string_copy {
  void* into;
  __u64 from;
  __u64 room;
  long result;
};

// bpf_probe_read_user_str() fails on a page that is not yet in memory. Touch the string's pages
// one by one, and so none that lies past its end.
static long copy_after_touching(__u32 page, struct string_copy* copy) {
  char byte = 0;
  const __u64 start = page == 0 ? copy->from : (copy->from & -PAGE_BYTES) + page * PAGE_BYTES;
  if (bpf_copy_from_user(&byte, 1, (const void*)start) != 0) return LOOP_DONE;
  copy->result = bpf_probe_read_user_str(copy->into, copy->room, (const void*)copy->from);
  return copy->result > 0 ? LOOP_DONE : LOOP_ON;
}

// Copies to the end of the record. Gives the string's length, room + 1 for any that is longer than
// `room`, or -1.
__noinline int copy_until_nul(__u32 slot, __u64 address, __u32 room) {
  struct workspace* work = workspace_at(slot);
  if (!work) return -1;
  struct string_copy copy = {
      .into = area_at(work, work->size),
      .from = address,
      .room = at_most(room, config.string_size) + 2,
  };
  copy.result = bpf_probe_read_user_str(copy.into, copy.room, (const void*)address);
  if (copy.result < 0) bpf_loop(room / PAGE_BYTES + 3, copy_after_touching, &copy, 0);
  return copy.result > 0 ? copy.result - 1 : -1;
}

static long read_string(__u32 index, const struct reading* reading) {
  struct workspace* work = reading->work;
  const struct operand* operand = &reading->spec->operands[at_most(index, MAX_OPERANDS - 1)];
  struct value* value = value_at(work, 0, index);
  if (operand->text == TEXT_NONE || value->state != VALUE_OK) return LOOP_ON;

  value->state = VALUE_UNREADABLE;
  const __u64 room = at_most(config.text_limit - work->size, config.string_size);
  __u64 address = value->bits;
  __u64 length = 0;
  if (operand->text == TEXT_WITH_LENGTH) {
    const struct value* given = value_at(work, 0, operand->length_operand);
    length = given->bits;
    if (given->state != VALUE_OK) return LOOP_ON;
    const __u64 giver = at_most(operand->length_operand, MAX_OPERANDS - 1);
    if (reading->spec->operands[giver].is_signed && (__s64)length < 0) return LOOP_ON;
    if (bpf_copy_from_user(area_at(work, work->size),
                           at_most(length < room ? length : room, config.string_size),
                           (const void*)address) != 0) {
      return LOOP_ON;
    }
  } else if (operand->capacity != 0 && operand->capacity <= room) {
    char* into = area_at(work, work->size);
    const __u64 size = at_most(operand->capacity, config.string_size);
    if (bpf_copy_from_user(into, size, (const void*)address) != 0) return LOOP_ON;
    into[size] = 0;
    length = bpf_probe_read_kernel_str(into, size + 1, into) - 1;
  } else {
    if (operand->text == TEXT_OF_TYPE_INFO) {
      const __u64 word_size = at_most(reading->spec->word_size, sizeof address);
      const void* name_member = (const void*)(address + word_size);
      address = 0;
      bpf_copy_from_user(&address, word_size, name_member);
    }
    const int copied = copy_until_nul(reading->slot, address, room);
    if (copied < 0) return LOOP_ON;
    length = copied;
  }
  value->state = length > room ? VALUE_CUT : VALUE_OK;
  value->text_at = work->size;
  value->text_size = length > room ? room : length;
  work->size += value->text_size;
  return LOOP_ON;
}

struct stack_copy {
  struct workspace* work;
  __u64 end;
};

static long copy_stack_page(__u32 page, const struct stack_copy* copy) {
  struct workspace* work = copy->work;
  const __u64 top = work->registers[REG_SP];
  const __u64 from = page == 0 ? top : (top & -PAGE_BYTES) + page * PAGE_BYTES;
  if (from >= copy->end) return LOOP_DONE;
  const __u64 in_page = PAGE_BYTES - from % PAGE_BYTES;
  const __u64 size = at_most(copy->end - from < in_page ? copy->end - from : in_page, PAGE_BYTES);
  if (bpf_copy_from_user(area_at(work, work->size), size, (const void*)from) != 0) return LOOP_DONE;
  work->size += size;
  return LOOP_ON;
}

// A stack ends below the program's arguments or, on another thread, below its thread pointer.
__noinline int capture_stack(__u32 slot, __u32 word_size) {
  struct workspace* work = workspace_at(slot);
  if (!config.stack_size || !work) return 0;
  hit_record(work)->stack_at = work->size;
  bpf_probe_read_kernel(area_at(work, work->size), REG_COUNT * 8, work->registers);
  work->size += REG_COUNT * 8;

  const __u64 top = work->registers[REG_SP];
  const __u64 to_arguments = word_at(MEMBER(word_at(CURRENT(task_mm)), mm_start_stack)) - top;
  const __u64 to_thread = thread_pointer(word_size) - top;
  const __u64 depth = to_arguments < to_thread ? to_arguments : to_thread;
  const struct stack_copy copy = {.work = work, .end = top + at_most(depth, config.stack_size)};
  bpf_loop(config.stack_size / PAGE_BYTES + 1, copy_stack_page, (void*)&copy, 0);
  hit_record(work)->size = work->size &= ~7;
  return 0;
}

__noinline int fill_record(__u32 slot, __u32 site, __u32 spec_index) {
  struct workspace* work = workspace_at(slot);
  const struct spec* spec = spec_at(spec_index);
  if (!work || !spec) return 0;
  *hit_record(work) = (struct record){
      .site = site,
      .pid = work->pid,
      .tid = work->tid,
      .time = work->time,
      .frame = work->registers[REG_SP] + spec->frame_offset,
      .spec = spec_index,
  };
  work->size = sizeof(struct record) + spec->operand_count * sizeof(struct value);
  const struct reading reading = {.work = work, .spec = spec, .slot = slot};
  bpf_loop(spec->operand_count, read_number, (void*)&reading, 0);
  if (spec->has_text) bpf_loop(spec->operand_count, read_string, (void*)&reading, 0);
  work->size = (work->size + 7) & ~7;
  hit_record(work)->size = work->size;
  return 0;
}
