// sdt_edition_swap and SDT_EDITION. A swap first checks every twin in the process, then maps each.
#define SDT_EDITION_RUNTIME_
#include <sdt/edition.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../lock.h"
#include "carry.h"
#include "twin_file.h"

enum { MOST_TWINS = 256, NO_EDITION = -1 };

static struct twin_slot {
  struct sdt_twin twin;
  bool is_loaded;
  bool must_change;
  unsigned char* staged;
} twin_slots[MOST_TWINS];
static int twin_slots_used;
static unsigned long long modules_unloaded;
static int chosen_edition = NO_EDITION;

struct swap {
  int edition;  // NO_EDITION only opens the files
  int result;
};

static int edition_named(const char* name) {
  for (int edition = SDT_TWIN_PLAIN; name && edition <= SDT_TWIN_INSTRUMENTED; edition++) {
    if (strcmp(name, sdt_twin_name(edition)) == 0) return edition;
  }
  return NO_EDITION;
}

static struct twin_slot* slot_for(const ElfW(Phdr) * segment) {
  struct twin_slot* unused = NULL;
  for (struct twin_slot* slot = twin_slots; slot < twin_slots + twin_slots_used; slot++) {
    if (slot->twin.segment == segment) return slot;
    if (!slot->twin.segment) unused = slot;
  }
  if (!unused && twin_slots_used < MOST_TWINS) unused = &twin_slots[twin_slots_used++];
  if (unused) unused->twin.segment = segment;
  return unused;
}

// The code itself tells, so that several copies of this library in one process agree.
static int edition_in_memory(const struct sdt_twin* twin) {
  const unsigned char byte = twin->pages[twin->header.witness - sdt_twin_first_page(&twin->header)];
  for (int edition = SDT_TWIN_PLAIN; edition <= SDT_TWIN_INSTRUMENTED; edition++) {
    if (byte == twin->header.witness_bytes[edition]) return edition;
  }
  return NO_EDITION;
}

static int prepare_twin(struct twin_slot* slot, const struct dl_phdr_info* module, int edition) {
  struct sdt_twin* twin = &slot->twin;
  int result = sdt_twin_open(twin, module);
  if (result != 0 || edition == NO_EDITION) return result;
  const int from = edition_in_memory(twin);
  if (from == edition) return 0;
  if (!twin->is_verified) result = sdt_twin_check_sums(twin);
  if (result == 0) result = from == NO_EDITION ? -EBUSY : sdt_twin_carry(twin, from, &slot->staged);
  if (result == 0) twin->is_verified = slot->must_change = true;
  return result;
}

static int prepare_module(struct dl_phdr_info* module, size_t size, void* data) {
  (void)size;
  struct swap* swap = data;
  const ElfW(Phdr)* segment = sdt_twin_segment(module);
  if (!segment) return 0;
  struct twin_slot* slot = slot_for(segment);
  if (slot) slot->is_loaded = true;
  const int result = slot ? prepare_twin(slot, module, swap->edition) : -EMFILE;
  if (swap->result == 0 || swap->result == -ENOENT) swap->result = result;
  return 0;
}

// Either call replaces the pages at once: no thread sees a mixture, or a switch go off.
static int map_edition(struct twin_slot* slot, int edition) {
  const struct sdt_twin* twin = &slot->twin;
  const void* mapped =
      slot->staged
          ? mremap(slot->staged, twin->size, twin->size, MREMAP_MAYMOVE | MREMAP_FIXED, twin->pages)
          : mmap(twin->pages, twin->size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, twin->fd,
                 twin->offsets[edition]);
  if (mapped == MAP_FAILED) return -errno;
  slot->staged = NULL;
  return 0;
}

// Runs inside dl_iterate_phdr, whose lock keeps every module mapped meanwhile.
static int swap_with_modules_held(struct dl_phdr_info* first, size_t size, void* data) {
  (void)size;
  struct swap* swap = data;
  for (int i = 0; i < twin_slots_used; i++) {
    twin_slots[i].is_loaded = twin_slots[i].must_change = false;
    if (first->dlpi_subs != modules_unloaded) twin_slots[i].twin.is_verified = false;
  }
  modules_unloaded = first->dlpi_subs;
  dl_iterate_phdr(prepare_module, swap);
  for (struct twin_slot* slot = twin_slots; slot < twin_slots + twin_slots_used; slot++) {
    if (swap->result == 0 && slot->must_change) swap->result = map_edition(slot, swap->edition);
    if (slot->staged) munmap(slot->staged, slot->twin.size);
    slot->staged = NULL;
    if (!slot->is_loaded) {
      sdt_twin_close(&slot->twin);
      slot->twin.segment = NULL;
    }
  }
  return 1;
}

// With no edition given, the one chosen before.
static int swap_all(int edition) {
  const int saved_errno = errno;
  sdt_lock_code();
  struct swap swap = {.edition = edition == NO_EDITION ? chosen_edition : edition,
                      .result = -ENOENT};
  dl_iterate_phdr(swap_with_modules_held, &swap);
  if (swap.result == 0 || swap.result == -ENOENT) chosen_edition = swap.edition;
  sdt_unlock_code();
  errno = saved_errno;
  return swap.edition == NO_EDITION && swap.result != -ENOENT ? 0 : swap.result;
}

int sdt_edition_swap(const char* edition) {
  const int wanted = edition_named(edition);
  return wanted == NO_EDITION ? -EINVAL : swap_all(wanted);
}

const char* sdt_edition_strerror(int result) {
  switch (-result) {
    case 0:
      return "success";
    case EINVAL:
      return "no such edition; choose plain or instrumented";
    case ENOENT:
      return "no loaded module is a twin; make one with `sdt-edition twin`";
    case EBUSY:
      return "the code holds a probe or breakpoint that a swap would drop; detach the tracer first";
    case ENODATA:
      return "a strip removed or moved the stored edition; see `sdt-edition list`";
    case EBADMSG:
      return "the stored edition is damaged; install the file again";
    case ENOTSUP:
      return "the stored edition has a newer format; upgrade libsdt";
    case ESTALE:
      return "a twin's file is gone or replaced; restart the program";
    default:
      return strerror(-result);
  }
}

// Also opens the twins' files, while they are still the ones that were loaded.
__attribute__((visibility("default"))) void sdt_edition_module_loaded_(void) {
  static bool has_started;
  static int last_complaint;
  const bool is_first = !__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED);
  const char* wanted = is_first ? secure_getenv("SDT_EDITION") : NULL;
  const int edition = edition_named(wanted);
  int result = swap_all(edition);
  // The variable is inherited, so a process without a twin is no fault.
  if (result == -ENOENT) return;
  if (wanted && *wanted && edition == NO_EDITION) result = -EINVAL;
  if (result != 0 && __atomic_exchange_n(&last_complaint, result, __ATOMIC_RELAXED) != result) {
    fprintf(stderr, "SDT_EDITION: the edition stays as it is: %s\n", sdt_edition_strerror(result));
  }
}

__attribute__((constructor(101))) static void start_editions(void) { sdt_edition_module_loaded_(); }
