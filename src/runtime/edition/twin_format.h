/* How a twin is stored: sdt-edition writes it and the runtime reads it. See
 * docs/internals/edition-formats.md. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "crc32.h"

#define SDT_TWIN_SECTION ".sdt.twin"
#define SDT_TWIN_MAGIC "SDT-TWIN"

enum {
  SDT_TWIN_VERSION = 1,
  SDT_TWIN_PAGE = 4096,
  /* A bit of PF_MASKOS on the code segment. It tells twins from other modules without opening
   * their files, and outlives any strip. */
  SDT_TWIN_SEGMENT_FLAG = 0x00100000,
};

enum { SDT_TWIN_PLAIN, SDT_TWIN_INSTRUMENTED };

static inline const char* sdt_twin_name(int edition) {
  return edition == SDT_TWIN_PLAIN ? "plain" : "instrumented";
}

/* The section is this header, zeros up to a page, then the code pages of the stored edition. */
struct sdt_twin_header {
  char magic[8];
  uint32_t version;
  uint32_t checksum;   /* of the rest of the header's page */
  uint64_t code_start; /* link-time addresses; the stored pages are those that cover them */
  uint64_t code_end;
  uint64_t witness; /* the address of a byte that differs between the editions */
  uint32_t calls;
  uint32_t in_place_checksum; /* of code_start..code_end in the code segment */
  uint32_t stored_checksum;   /* of the stored pages */
  uint8_t witness_bytes[2];   /* by edition */
  uint8_t in_place;           /* the edition in the code segment; the other is stored */
  uint8_t unused;
};

static inline uint64_t sdt_twin_first_page(const struct sdt_twin_header* header) {
  return header->code_start & -(uint64_t)SDT_TWIN_PAGE;
}

static inline uint64_t sdt_twin_size(const struct sdt_twin_header* header) {
  return (header->code_end - sdt_twin_first_page(header) + SDT_TWIN_PAGE - 1) &
         -(uint64_t)SDT_TWIN_PAGE;
}

static inline uint32_t sdt_twin_page_checksum(const struct sdt_crc_table* table, const char* page) {
  const size_t start = offsetof(struct sdt_twin_header, code_start);
  return sdt_crc(table, 0, page + start, SDT_TWIN_PAGE - start);
}

enum sdt_twin_verdict { SDT_TWIN_SOUND, SDT_TWIN_DAMAGED, SDT_TWIN_NEWER };

/* Reads the first `page` of a section of `section_size` bytes. */
static inline enum sdt_twin_verdict sdt_twin_read_header(const struct sdt_crc_table* table,
                                                         const char* page, uint64_t section_size,
                                                         struct sdt_twin_header* header) {
  memcpy(header, page, sizeof *header);
  if (memcmp(header->magic, SDT_TWIN_MAGIC, sizeof header->magic) != 0) return SDT_TWIN_DAMAGED;
  if (header->version > SDT_TWIN_VERSION) return SDT_TWIN_NEWER;
  const int is_sound = header->version == SDT_TWIN_VERSION &&
                       header->checksum == sdt_twin_page_checksum(table, page) &&
                       header->code_start <= header->witness &&
                       header->witness < header->code_end && header->code_end >> 62 == 0 &&
                       header->in_place <= SDT_TWIN_INSTRUMENTED &&
                       section_size == SDT_TWIN_PAGE + sdt_twin_size(header);
  return is_sound ? SDT_TWIN_SOUND : SDT_TWIN_DAMAGED;
}
