#include "orders.h"

#include <fcntl.h>

#include "modules.h"
#include "protocol.h"
#include "session.h"

static int open_memory(void) {
  return (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
}

// Through /proc, no page is ever both writable and executable, which hardened processes forbid.
// The kernel then also cleans the data cache and invalidates the instruction cache, which Arm
// needs.
static bool write_code(int memory, uint64_t address, const uint8_t* bytes, size_t size) {
  if (size == 0 || SYSTEM_CALL(SYS_pwrite64, memory, bytes, size, address) == (long)size) {
    return true;
  }
  const uint64_t page = address - address % session.geometry.page_size;
  const size_t span = address + size - page;
  if (SYSTEM_CALL(SYS_mprotect, page, span, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  copy_bytes((void*)address, bytes, size);
  __builtin___clear_cache((char*)address, (char*)address + size);
  SYSTEM_CALL(SYS_mprotect, page, span, PROT_READ | PROT_EXEC);
  return true;
}

static enum sdt_result obey_write(int memory, const struct sdt_order* order) {
  const uint8_t* expected = (const uint8_t*)(order + 1);
  const uint8_t* bytes = expected + order->expected_size;
  if (!same_bytes((const void*)order->address, expected, order->expected_size)) {
    return SDT_OTHER_BYTES;
  }
  const size_t first = sizeof(host_code_unit);
  return write_code(memory, order->address + first, bytes + first, order->size - first) &&
                 write_code(memory, order->address, bytes, first)
             ? SDT_DONE
             : SDT_REFUSED;
}

static enum sdt_result obey_map(const struct sdt_order* order) {
  void* region = map_memory(order->address, order->size, PROT_READ | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
  if (!region) return SDT_REFUSED;
  // Valgrind and old kernels take the address as a mere hint.
  if ((uintptr_t)region == order->address && tie_to_module(order->module, region, order->size)) {
    return SDT_DONE;
  }
  SYSTEM_CALL(SYS_munmap, region, order->size);
  return SDT_REFUSED;
}

static uint8_t* high_byte(uint64_t semaphore) { return (uint8_t*)semaphore + 1; }

size_t obey_orders(uint8_t* orders, size_t size) {
  const int memory = open_memory();
  size_t count = 0;
  for (size_t at = 0; at < size;) {
    const struct sdt_order* order = (const struct sdt_order*)(orders + at);
    enum sdt_result result = SDT_DONE;
    at += sizeof *order;
    if (order->kind == SDT_ORDER_MAP) {
      result = obey_map(order);
    } else if (order->kind == SDT_ORDER_WRITE) {
      result = obey_write(memory, order);
      at += 8 * whole_words((size_t)order->expected_size + order->size);
    } else {
      __atomic_fetch_or(high_byte(order->address), SDT_AGENT_SEMAPHORE_BIT >> 8, __ATOMIC_RELAXED);
    }
    orders[count++] = result;
  }
  if (memory >= 0) SYSTEM_CALL(SYS_close, memory);
  return count;
}

void undo_patch(const struct sdt_site* site) {
  static bool cannot_write;
  if (site->semaphore != 0 && (*high_byte(site->semaphore) & SDT_AGENT_SEMAPHORE_BIT >> 8)) {
    __atomic_fetch_and(high_byte(site->semaphore), ~(SDT_AGENT_SEMAPHORE_BIT >> 8),
                       __ATOMIC_RELAXED);
  }
  const host_code_unit* code = (const host_code_unit*)site->patched_unit;
  if (!code || *code != site->unit_when_on || cannot_write) return;
  // No mprotect here: another thread could take the permission away between it and the store.
  const int memory = open_memory();
  cannot_write =
      SYSTEM_CALL(SYS_pwrite64, memory, &site->unit_when_off, sizeof *code, code) != sizeof *code;
  if (memory >= 0) SYSTEM_CALL(SYS_close, memory);
}
