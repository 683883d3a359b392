#include "fetch.h"

#include "gate.h"
#include "session.h"

enum { RED_ZONE = 128, FIRST_PIECE = 256 };

struct hit {
  const struct sdt_recipe* recipe;
  const uint64_t* registers;
  uint32_t tid;
  bool* was_forbidden;
};

static size_t rest_of_page(uint64_t address) { return PAGE_BYTES - address % PAGE_BYTES; }

static bool lies_in(uint64_t address, size_t size, uint64_t start, uint64_t end) {
  return address >= start && address <= end && size <= end - address;
}

static bool is_surely_mapped(const struct hit* hit, uint64_t address, size_t size) {
  const uint64_t top = hit->registers[SDT_STACK_POINTER];
  return lies_in(address, size, top - RED_ZONE, top - 1 + rest_of_page(top - 1)) ||
         lies_in(address, size, hit->recipe->constants_start, hit->recipe->constants_end);
}

// For sandboxes without process_vm_readv. It faults if another thread unmaps the page meanwhile.
static size_t read_after_asking(const struct hit* hit, uint8_t* to, uint64_t address, size_t size) {
  size_t done = 0;
  while (done < size) {
    const long obstacle = is_surely_mapped(hit, address + done, 1) ? 0 : test_page(address + done);
    if (obstacle == -EPERM) {
      *hit->was_forbidden = true;
      flag_trouble(SDT_TROUBLE_READS_FORBIDDEN);
    }
    if (obstacle != 0) break;
    const size_t piece = smaller(size - done, rest_of_page(address + done));
    copy_bytes(to + done, (const void*)(address + done), piece);
    done += piece;
  }
  return done;
}

// Returns how many bytes came before the first that cannot be read.
static size_t read_memory(const struct hit* hit, void* to, uint64_t address, size_t size) {
  if (is_surely_mapped(hit, address, size)) {
    copy_bytes(to, (const void*)address, size);
    return size;
  }
  const uint64_t local[2] = {(uintptr_t)to, size};
  const uint64_t remote[2] = {address, size};
  const long result = SYSTEM_CALL(SYS_process_vm_readv, hit->tid, local, 1, remote, 1, 0);
  if (result == -EFAULT) return 0;
  return result >= 0 ? (size_t)result : read_after_asking(hit, to, address, size);
}

static bool fetch_value(const struct hit* hit, const struct sdt_step* step, uint64_t* value) {
  uint64_t sum = step->displacement;
  if (step->base != SDT_NONE) sum += hit->registers[step->base];
  if (step->index != SDT_NONE) sum += hit->registers[step->index] * step->scale;
  if (step->flags & SDT_STEP_NARROW) sum = (uint32_t)sum;
  if (step->flags & SDT_STEP_THREAD) sum += (uintptr_t)__builtin_thread_pointer();
  *value = step->load_size == 0 ? sum : 0;
  if (step->flags & SDT_STEP_MAPPED) {
    copy_bytes(value, (const void*)sum, step->load_size);
  } else if (step->load_size > 0 &&
             read_memory(hit, value, sum, step->load_size) != step->load_size) {
    *value = 0;
    return false;
  }
  const unsigned unused_bits = 64 - 8 * step->size;
  const uint64_t at_top = *value >> step->shift << unused_bits;
  *value = step->flags & SDT_STEP_SIGNED ? (uint64_t)((int64_t)at_top >> unused_bits)
                                         : at_top >> unused_bits;
  return true;
}

// Each of the next three returns the string's length, or -1.
static long copy_until_nul(const struct hit* hit, uint8_t* to, uint64_t address, size_t limit) {
  size_t length = 0;
  // Most strings are short, and the page after one may not be there.
  for (size_t wanted = FIRST_PIECE; length < limit; wanted = PAGE_BYTES) {
    const uint64_t from = address + length;
    const size_t size = smaller(smaller(wanted, limit - length), rest_of_page(from));
    const uint8_t* piece = (const uint8_t*)from;
    if (!is_surely_mapped(hit, from, size)) {
      piece = to + length;
      if (read_memory(hit, to + length, from, size) != size) return -1;
    }
    for (size_t i = 0; i < size; ++i, ++length) {
      if ((to[length] = piece[i]) == '\0') return (long)length;
    }
  }
  return (long)length;
}

// The last byte of the limit only shows that the string goes on, and need not be there.
static long copy_counted(const struct hit* hit, const struct sdt_step* step, uint8_t* to,
                         uint64_t address, uint64_t length) {
  const bool is_signed = steps_of(hit->recipe)[step->length_step].flags & SDT_STEP_SIGNED;
  if (is_signed && (int64_t)length < 0) return -1;
  const size_t size = smaller(length, step->string_limit - 1);
  if (size > 0 && read_memory(hit, to, address, size) != size) return -1;
  return (long)smaller(length, step->string_limit);
}

static long copy_string(const struct hit* hit, unsigned index, const uint64_t* values,
                        uint64_t unreadable, uint8_t* to) {
  const struct sdt_step* step = &steps_of(hit->recipe)[index];
  uint64_t address = values[index];
  if (unreadable >> index & 1) return -1;
  if ((step->flags & SDT_STEP_TYPE_INFO) && read_memory(hit, &address, address + 8, 8) != 8) {
    return -1;
  }
  if (step->length_step == SDT_NONE) return copy_until_nul(hit, to, address, step->string_limit);
  if (unreadable >> step->length_step & 1) return -1;
  return copy_counted(hit, step, to, address, values[step->length_step]);
}

static uint64_t* copy_stack(const struct hit* hit, uint64_t* out) {
  *out++ = session.image;
  for (unsigned i = 0; i < SDT_REGISTERS; ++i) *out++ = hit->registers[i];
  *out++ = hit->recipe->address;
  const size_t size =
      read_memory(hit, out + 1, hit->registers[SDT_STACK_POINTER], hit->recipe->stack_size);
  *out = size;
  return out + 1 + whole_words(size);
}

uint64_t* fetch_all(const struct sdt_recipe* recipe, const uint64_t* registers, uint32_t tid,
                    uint64_t* out) {
  bool was_forbidden = false;
  const struct hit hit = {recipe, registers, tid, &was_forbidden};
  const struct sdt_step* steps = steps_of(recipe);
  uint64_t* const values = out;
  uint64_t unreadable = 0;
  for (unsigned i = 0; i < recipe->step_count; ++i) {
    if (!fetch_value(&hit, &steps[i], &values[i])) unreadable |= UINT64_C(1) << i;
  }
  out += recipe->step_count + 1;
  for (unsigned i = 0; i < recipe->step_count; ++i) {
    if (steps[i].string_limit == 0) continue;
    long length = copy_string(&hit, i, values, unreadable, (uint8_t*)(out + 1));
    if (length < 0) {
      unreadable |= UINT64_C(1) << i;
      length = 0;
    }
    *out = length;
    out += 1 + whole_words(length);
  }
  values[recipe->step_count] = unreadable | (was_forbidden ? SDT_READS_FORBIDDEN : 0);
  return recipe->stack_size > 0 ? copy_stack(&hit, out) : out;
}
