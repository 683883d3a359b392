/* CRC-32 as zlib computes it, for the runtime, which may not link zlib, and for sdt-edition. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Row N advances a byte through N further bytes, so that eight are taken in one step. */
struct sdt_crc_table {
  uint32_t rows[8][256];
};

static inline void sdt_crc_fill(struct sdt_crc_table* table) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 64; bit++) {
      crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320U : 0);
      table->rows[bit / 8][byte] = crc;
    }
  }
}

/* Continues from `crc`, which is 0 at the start. */
static inline uint32_t sdt_crc(const struct sdt_crc_table* table, uint32_t crc, const void* data,
                               size_t size) {
  const uint8_t* next = (const uint8_t*)data;
  const uint32_t(*rows)[256] = table->rows;
  crc = ~crc;
  for (; size >= 8; size -= 8, next += 8) {
    crc = rows[7][next[0] ^ (crc & 0xff)] ^ rows[6][next[1] ^ (crc >> 8 & 0xff)] ^
          rows[5][next[2] ^ (crc >> 16 & 0xff)] ^ rows[4][next[3] ^ (crc >> 24)] ^
          rows[3][next[4]] ^ rows[2][next[5]] ^ rows[1][next[6]] ^ rows[0][next[7]];
  }
  for (; size > 0; size--, next++) crc = rows[0][*next ^ (crc & 0xff)] ^ (crc >> 8);
  return ~crc;
}
