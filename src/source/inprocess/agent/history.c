#include "history.h"

#include "windows.h"

enum {
  BASE_SIZE = sizeof(struct hit_record) + sizeof(uint64_t),
  LARGEST_PREFACE = OWNER_RECORD_SIZE + sizeof(struct hit_record)
};

static struct sdt_block* block_at(uint64_t index) {
  const struct sdt_geometry* geometry = &session.geometry;
  if (index >= sdt_blocks_for(geometry, geometry->slot_count)) return NULL;
  return (struct sdt_block*)shared_byte(sdt_blocks_at(geometry) + index * geometry->block_size);
}

// Its time is one that no brief record can count from.
static void put_pen(struct history_pen* pen, struct sdt_block* block, uint32_t used) {
  *pen = (struct history_pen){block, (uint8_t*)block + used,
                              (uint8_t*)block + session.geometry.block_size, UINT64_C(1) << 62, 0};
}

// Goes on where the slot's last writer stopped.
static void resume_block(struct writer* writer) {
  struct sdt_block* block = block_at((uint64_t)LOAD(writer->slot->block) - 1);
  if (!block) return;
  const uint32_t used = LOAD(block->used);
  const bool is_sound =
      used % 8 == 0 && used >= sizeof *block && used <= session.geometry.block_size;
  put_pen(&writer->pen, block, is_sound ? used : session.geometry.block_size);
}

// A block that a slow thread has only just let go of is passed over, or it would lose all its past.
static struct sdt_block* claim_oldest_block(uint64_t* index) {
  struct sdt_shared* shared = session.shared;
  const uint64_t count = sdt_blocks_for(
      &session.geometry, smaller(LOAD(shared->slots_used), session.geometry.slot_count));
  for (uint64_t tries = 0; tries < 2 * count; ++tries) {
    *index = __atomic_fetch_add(&shared->next_block, 1, __ATOMIC_RELAXED);
    if (*index >= count) {
      *index = 0;
      STORE(shared->next_block, 1);
    }
    struct sdt_block* block = block_at(*index);
    uint64_t released = block ? LOAD(block->released) : SDT_BLOCK_HELD;
    const bool is_old = released == 0 || tries >= count ||
                        LOAD(shared->takes) - released >= session.geometry.block_count;
    if (released != SDT_BLOCK_HELD && is_old &&
        __atomic_compare_exchange_n(&block->released, &released, SDT_BLOCK_HELD, false,
                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
      return block;
    }
  }
  return NULL;
}

static bool take_block(struct writer* writer, uint64_t time) {
  uint64_t index = 0;
  struct sdt_block* block = claim_oldest_block(&index);
  if (!block) return false;
  struct sdt_block* full = writer->pen.block;
  const uint64_t take = __atomic_add_fetch(&session.shared->takes, 1, __ATOMIC_RELAXED);
  // Whoever sees anything that follows must see this too. On Arm, later plain stores may pass even
  // an exchange with acquire order; a fence holds them back.
  __atomic_exchange_n(&block->take, 0, __ATOMIC_ACQ_REL);
  if (HOST_REORDERS_STORES) __atomic_thread_fence(__ATOMIC_RELEASE);
  STORE(block->begun, time);
  STORE(block->previous, LOAD(writer->slot->block) - 1);
  STORE(block->previous_take, full ? LOAD(full->take) : 0);
  STORE(block->used, sizeof *block);
  __atomic_store_n(&block->take, take, __ATOMIC_RELEASE);
  STORE(writer->slot->is_in_history, false);
  __atomic_store_n(&writer->slot->block, index + 1, __ATOMIC_RELEASE);
  if (full) __atomic_store_n(&full->released, take, __ATOMIC_RELEASE);
  put_pen(&writer->pen, block, sizeof *block);
  return true;
}

bool make_room_in_history(struct writer* writer, uint32_t size, uint64_t time) {
  struct history_pen* pen = &writer->pen;
  struct sdt_slot* slot = writer->slot;
  if (!pen->block) resume_block(writer);
  if (pen->block) pen->limit = (uint8_t*)pen->block + session.geometry.block_size;
  if (sizeof(struct sdt_block) + LARGEST_PREFACE + size > session.geometry.block_size ||
      (!pen_has_room(pen, LARGEST_PREFACE + size) && !take_block(writer, time))) {
    STORE(slot->has_gap_in_history, true);
    pen->limit = pen->cursor;  // so that no smaller record slips in before the gap's
    return false;
  }
  if (!LOAD(slot->is_in_history)) advance_pen(pen, write_owner(slot, time, pen->cursor));
  STORE(slot->is_in_history, true);
  if (LOAD(slot->has_gap_in_history)) {
    struct hit_record* gap = (struct hit_record*)pen->cursor;
    *gap = (struct hit_record){hit_pack(HIT_RECORD_LINK_AFTER_GAP, 0), sizeof *gap, time};
    advance_pen(pen, gap + 1);
    STORE(slot->has_gap_in_history, false);
  }
  return true;
}

bool rebase_history(struct writer* writer, uint64_t time, uint64_t value) {
  if (!make_room_in_history(writer, BASE_SIZE + sizeof(uint64_t), time)) return false;
  struct history_pen* pen = &writer->pen;
  struct hit_record* base = (struct hit_record*)pen->cursor;
  *base = (struct hit_record){hit_pack(HIT_RECORD_BASE, 0), BASE_SIZE, time};
  *(uint64_t*)(base + 1) = value;
  pen->time = time;
  pen->value = value;
  advance_pen(pen, pen->cursor + BASE_SIZE);
  return true;
}
