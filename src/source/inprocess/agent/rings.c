#include "rings.h"

#include "windows.h"

enum { FAULT_AROUND_BYTES = 65536 };

static uint64_t slot_index(const struct writer* writer) {
  return writer->slot - session.shared->slots;
}

static uint64_t home_chunk(const struct writer* writer) {
  return session.geometry.pool_count + slot_index(writer);
}

static uint8_t* chunk_byte(uint64_t position) {
  return shared_byte(sdt_chunks_at(&session.geometry) + position);
}

bool attach_writer(struct writer* writer, struct sdt_slot* slot) {
  const uint64_t size = session.geometry.counter_count * sizeof(uint64_t);
  writer->slot = slot;
  writer->cursor = writer->limit = NULL;
  writer->pen = (struct history_pen){0};
  writer->counters = size > 0 ? (uint64_t*)shared_byte(slot_index(writer) * size) : NULL;
  return size == 0 || writer->counters;
}

static bool point_at(struct writer* writer, uint64_t position) {
  uint8_t* place = chunk_byte(position);
  if (!place) return false;
  const uint32_t size = session.geometry.chunk_size;
  writer->origin = (uintptr_t)place - position;
  writer->cursor = place;
  writer->limit = place - position % size + size - sizeof(struct hit_record);
  return true;
}

// Goes on where the slot's last writer stopped.
static bool resume_queue(struct writer* writer) {
  const uint64_t head = __atomic_load_n(&writer->slot->head, __ATOMIC_ACQUIRE);
  const uint32_t chunk_size = session.geometry.chunk_size;
  const bool is_sound = head != 0 && head % 8 == 0 && head < sdt_chunk_bytes(&session.geometry) &&
                        head % chunk_size <= chunk_size - sizeof(struct hit_record);
  if (!point_at(writer, is_sound ? head : home_chunk(writer) * chunk_size)) return false;
  if (LOAD(writer->slot->has_gap)) writer->limit = writer->cursor;
  return true;
}

// The bits of the chunks that share a window with this one, in its word of free_chunks.
static uint64_t window_mates(uint64_t chunk) {
  const uint64_t count = SDT_WINDOW_SIZE / session.geometry.chunk_size;
  return count >= 64 ? UINT64_MAX : ((UINT64_C(1) << count) - 1) << (chunk % 64 / count * count);
}

static bool claim_chunk_in(uint64_t word, uint64_t wanted, uint64_t* chunk) {
  uint64_t* free = &session.shared->free_chunks[word];
  for (uint64_t bits; (bits = LOAD(*free) & wanted) != 0;) {
    const uint64_t bit = bits & (0 - bits);
    *chunk = word * 64 + __builtin_ctzll(bits);
    if (!chunk_byte(*chunk * session.geometry.chunk_size)) {
      wanted &= ~window_mates(*chunk);
    } else if (__atomic_fetch_and(free, ~bit, __ATOMIC_ACQUIRE) & bit) {
      return true;
    }
    wanted &= ~bit;
  }
  return false;
}

// A write fault maps one page, but a read fault also maps its neighbours if the tracer has made
// them ready.
static void map_pages_of(const volatile uint8_t* chunk) {
  const uint32_t size = session.geometry.chunk_size;
  for (uint32_t offset = 0; offset < size; offset += FAULT_AROUND_BYTES) (void)chunk[offset];
  (void)chunk[size - 1];
}

static bool take_chunk(struct writer* writer) {
  const uint64_t home = home_chunk(writer);
  uint64_t chunk = 0;
  bool found = claim_chunk_in(home / 64, UINT64_C(1) << home % 64, &chunk);
  // The lowest first: those are the pages that have been mapped and touched already.
  for (uint32_t word = 0; !found && word < session.geometry.pool_count / 64; ++word) {
    found = claim_chunk_in(word, UINT64_MAX, &chunk);
  }
  if (!found) return false;
  const uint32_t tag =
      hit_pack(LOAD(writer->slot->has_gap) ? HIT_RECORD_LINK_AFTER_GAP : HIT_RECORD_LINK, 0);
  *(struct hit_record*)writer->cursor = (struct hit_record){tag, sizeof(struct hit_record), chunk};
  STORE(writer->slot->has_gap, false);
  point_at(writer, chunk * session.geometry.chunk_size);
  publish(writer, writer->cursor);
  map_pages_of(writer->cursor);
  return true;
}

uint8_t* write_owner(const struct sdt_slot* slot, uint64_t time, uint8_t* to) {
  struct hit_record* record = (struct hit_record*)to;
  uint64_t* words = (uint64_t*)(record + 1);
  *record = (struct hit_record){hit_pack(HIT_RECORD_OWNER, 0), OWNER_RECORD_SIZE, time};
  words[0] = LOAD(slot->owner);
  words[1] = LOAD(slot->pid_namespace);
  words[2] = LOAD(slot->level);
  words[3] = words[4] = 0;
  if (session.geometry.tells_of_names) SYSTEM_CALL(SYS_prctl, PR_GET_NAME, words + 3);
  return to + OWNER_RECORD_SIZE;
}

static bool announce_owner(struct writer* writer, uint64_t time) {
  if (!has_room(writer, OWNER_RECORD_SIZE) && !take_chunk(writer)) return false;
  publish(writer, write_owner(writer->slot, time, writer->cursor));
  STORE(writer->slot->is_announced, true);
  return true;
}

bool make_room(struct writer* writer, uint32_t size, uint64_t time) {
  if (size + sizeof(struct hit_record) <= session.geometry.chunk_size &&
      (writer->cursor || resume_queue(writer)) &&
      (LOAD(writer->slot->is_announced) || announce_owner(writer, time)) &&
      (has_room(writer, size) || take_chunk(writer))) {
    return true;
  }
  STORE(writer->slot->has_gap, true);
  writer->limit = writer->cursor;  // so that no smaller record slips in before the link
  return false;
}
