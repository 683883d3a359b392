#include "memory.h"

#include "gate.h"
#include "session.h"

enum { RED_ZONE = 128, FIRST_PIECE = 256, LONGEST_STRIDE = 8 << 20 };

static size_t rest_of_page(uint64_t address) { return PAGE_BYTES - address % PAGE_BYTES; }

static bool lies_in(uint64_t address, size_t size, uint64_t start, uint64_t end) {
  return address >= start && address <= end && size <= end - address;
}

static bool is_surely_mapped(const struct memory_reader* reader, uint64_t address, size_t size) {
  const uint64_t top = reader->stack_pointer;
  return lies_in(address, size, top - RED_ZONE, top - 1 + rest_of_page(top - 1)) ||
         lies_in(address, size, reader->site->constants_start, reader->site->constants_end);
}

// For sandboxes without process_vm_readv. It faults if another thread unmaps the page meanwhile.
static size_t read_after_asking(const struct memory_reader* reader, uint8_t* to, uint64_t address,
                                size_t size, uint32_t* state) {
  size_t done = 0;
  while (done < size) {
    const long obstacle =
        is_surely_mapped(reader, address + done, 1) ? 0 : test_page(address + done);
    if (obstacle == -EPERM) {
      *state = HIT_FORBIDDEN;
      flag_trouble(SDT_TROUBLE_READS_FORBIDDEN);
    }
    if (obstacle != 0) break;
    const size_t piece = smaller(size - done, rest_of_page(address + done));
    copy_bytes(to + done, (const void*)(address + done), piece);
    done += piece;
  }
  return done;
}

uint64_t read_memory(const struct memory_reader* reader, void* to, uint64_t address, uint64_t size,
                     uint32_t* state) {
  if (is_surely_mapped(reader, address, size)) {
    copy_bytes(to, (const void*)address, size);
    return size;
  }
  *state = HIT_UNREADABLE;
  const uint64_t local[2] = {(uintptr_t)to, size};
  const uint64_t remote[2] = {address, size};
  const long result = SYSTEM_CALL(SYS_process_vm_readv, reader->tid, local, 1, remote, 1, 0);
  if (result == -EFAULT) return 0;
  return result >= 0 ? (size_t)result : read_after_asking(reader, to, address, size, state);
}

// A thread's own stack ends below the program's arguments, or below its thread pointer. Any other
// is parted from that by a page that cannot be read.
uint64_t own_stack_above(const struct memory_reader* reader) {
  const uint64_t thread = (uintptr_t)__builtin_thread_pointer();
  const uint64_t top = reader->stack_pointer;
  const bool is_main = thread == session.main_thread_pointer || thread < top;
  const uint64_t end = is_main ? session.main_stack_end : thread;
  const uint64_t known = reader->stack->lowest_own != 0 ? reader->stack->lowest_own : end;
  if (top >= known) return top < end ? end - top : rest_of_page(top);
  if (top < reader->stack->highest_gap || known - top > LONGEST_STRIDE) return rest_of_page(top);
  for (uint64_t page = top + rest_of_page(top); page < known; page += PAGE_BYTES) {
    uint8_t byte = 0;
    uint32_t state = 0;
    if (read_memory(reader, &byte, page, 1, &state) == 1) continue;
    reader->stack->highest_gap = page;
    return rest_of_page(top);
  }
  reader->stack->lowest_own = top - top % PAGE_BYTES;
  return end - top;
}

int read_until_nul(const struct memory_reader* reader, uint8_t* to, uint64_t address,
                   uint32_t limit) {
  size_t length = 0;
  // Most strings are short, and the page after one may not be there.
  for (size_t wanted = FIRST_PIECE; length < limit; wanted = PAGE_BYTES) {
    const uint64_t from = address + length;
    const size_t size = smaller(smaller(wanted, limit - length), rest_of_page(from));
    const uint8_t* piece = (const uint8_t*)from;
    if (!is_surely_mapped(reader, from, size)) {
      uint32_t state = HIT_UNREADABLE;
      piece = to + length;
      if (read_memory(reader, to + length, from, size, &state) != size) return -(int)state;
    }
    for (size_t i = 0; i < size; ++i, ++length) {
      if ((to[length] = piece[i]) == '\0') return (int)length;
    }
  }
  return (int)length;
}
