#include "writer.h"

#include <stdlib.h>

#include "source/inprocess/agent/hit.h"
#include "source/inprocess/agent/orders.h"
#include "source/inprocess/agent/session.h"
#include "source/inprocess/agent/windows.h"

uint8_t* windows[SDT_MAX_WINDOWS];

uint8_t* map_shared_byte(uint64_t offset) { return (uint8_t*)(session.shared + 1) + offset; }

void undo_patch(const struct sdt_site* site) {
  (void)site;
  abort();
}

void start_writing(struct sdt_shared* shared, const struct sdt_geometry* geometry) {
  static const struct sdt_bulletin bulletin = {.lease = 1};
  session.bulletin = &bulletin;
  session.geometry = *geometry;
  session.shared = shared;
}

void write_hit(uint64_t first, uint64_t second) {
  static const struct {
    struct sdt_site site;
    struct hit_step steps[4];
  } program = {.steps = {{.op = HIT_OP_BEGIN, .into = 2, .size = 8, .flags = HIT_NEEDS_TIME},
                         {.op = HIT_OP_REGISTER, .into = 0, .size = 8, .base = 0},
                         {.op = HIT_OP_REGISTER, .into = 1, .size = 8, .base = 1},
                         {.op = HIT_OP_EMIT}}};
  uint64_t registers[HIT_REGISTERS] = {first, second};
  handle_hit(&program.site, registers);
}

uint64_t vector_register(uint32_t number) { return number; }  // no program here reads one
