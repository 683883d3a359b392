#include "writer.h"

#include <stdlib.h>

#include "source/inprocess/agent/hit.h"
#include "source/inprocess/agent/orders.h"
#include "source/inprocess/agent/windows.h"

uint8_t* shared_byte(uint64_t offset) { return (uint8_t*)(session.shared + 1) + offset; }

void undo_patch(const struct sdt_recipe* recipe) {
  (void)recipe;
  abort();
}

void start_writing(struct sdt_shared* shared, const struct sdt_geometry* geometry) {
  static const uint32_t lease = 1;
  session.lease = &lease;
  session.geometry = *geometry;
  session.shared = shared;
}

void write_hit(uint64_t first, uint64_t second) {
  static const struct {
    struct sdt_recipe recipe;
    struct sdt_step steps[2];
  } site = {
      {.max_size = sizeof(struct sdt_record) + 16, .step_count = 2, .flags = SDT_RECIPE_PLAIN},
      {{.base = 0}, {.base = 1}}};
  const uint64_t registers[SDT_REGISTERS] = {first, second};
  handle_hit(&site.recipe, registers);
}
