#include "twin_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

// Clear of the standard descriptors, and of those that shells and service managers assign.
enum { LOWEST_TWIN_DESCRIPTOR = 100 };

// Not on the stack, which may be a small one.
static char file_block[4 * SDT_TWIN_PAGE];

static const struct sdt_crc_table* filled_crc_table(void) {
  static struct sdt_crc_table table;
  if (table.rows[0][1] == 0) sdt_crc_fill(&table);
  return &table;
}

const ElfW(Phdr) * sdt_twin_segment(const struct dl_phdr_info* module) {
#ifdef __x86_64__
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && (segment->p_flags & SDT_TWIN_SEGMENT_FLAG)) return segment;
  }
#endif
  (void)module;
  return NULL;
}

bool sdt_twin_read(const struct sdt_twin* twin, void* into, size_t size, off_t offset) {
  return pread(twin->fd, into, size, offset) == (ssize_t)size;
}

// The program may have closed our descriptor, and given its number to a file of its own.
static bool holds_twin_file(const struct sdt_twin* twin) {
  struct stat now;
  return twin->fd > 0 && fstat(twin->fd, &now) == 0 && now.st_dev == twin->identity.st_dev &&
         now.st_ino == twin->identity.st_ino;
}

void sdt_twin_close(struct sdt_twin* twin) {
  if (holds_twin_file(twin)) close(twin->fd);
  twin->fd = -1;
  twin->is_verified = false;
}

// The notes hold the build ID.
static bool has_notes_of(const struct sdt_twin* twin, const struct dl_phdr_info* module) {
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr)* notes = &module->dlpi_phdr[i];
    if (notes->p_type != PT_NOTE || notes->p_filesz > sizeof file_block) continue;
    if (!sdt_twin_read(twin, file_block, notes->p_filesz, (off_t)notes->p_offset) ||
        memcmp(file_block, (void*)(module->dlpi_addr + notes->p_vaddr), notes->p_filesz) != 0) {
      return false;
    }
  }
  return true;
}

static int open_module_at(struct sdt_twin* twin, const struct dl_phdr_info* module,
                          const char* path) {
  const int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (fd < 0) return !path || errno == ENOENT ? -ESTALE : -errno;
  twin->fd = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_TWIN_DESCRIPTOR);
  if (twin->fd < 0) twin->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  fstat(fd, &twin->identity);
  close(fd);
  if (twin->fd < 0) return -EMFILE;
  if (has_notes_of(twin, module)) return 0;
  sdt_twin_close(twin);
  return -ESTALE;
}

static int open_module(struct sdt_twin* twin, const struct dl_phdr_info* module) {
  if (module->dlpi_name[0] != '\0') return open_module_at(twin, module, module->dlpi_name);
  if (open_module_at(twin, module, "/proc/thread-self/exe") == 0) return 0;
  // Without /proc, or started as `ld.so PROGRAM`.
  return open_module_at(twin, module, (const char*)getauxval(AT_EXECFN));
}

static bool find_twin_section(const struct sdt_twin* twin, Elf64_Shdr* section) {
  Elf64_Ehdr file;
  Elf64_Shdr names;
  if (!sdt_twin_read(twin, &file, sizeof file, 0) ||
      !sdt_twin_read(twin, &names, sizeof names,
                     (off_t)(file.e_shoff + file.e_shstrndx * sizeof names))) {
    return false;
  }
  for (int i = file.e_shnum - 1; i > 0; i--) {
    char name[sizeof SDT_TWIN_SECTION];
    if (sdt_twin_read(twin, section, sizeof names, (off_t)(file.e_shoff + i * sizeof names)) &&
        sdt_twin_read(twin, name, sizeof name, (off_t)(names.sh_offset + section->sh_name)) &&
        memcmp(name, SDT_TWIN_SECTION, sizeof name) == 0) {
      return true;
    }
  }
  return false;
}

static int read_twin_header(struct sdt_twin* twin, const struct dl_phdr_info* module) {
  Elf64_Shdr section;
  if (!find_twin_section(twin, &section) || section.sh_offset % SDT_TWIN_PAGE != 0) return -ENODATA;
  if (!sdt_twin_read(twin, file_block, SDT_TWIN_PAGE, (off_t)section.sh_offset)) return -EBADMSG;
  struct sdt_twin_header* header = &twin->header;
  const enum sdt_twin_verdict verdict =
      sdt_twin_read_header(filled_crc_table(), file_block, section.sh_size, header);
  if (verdict == SDT_TWIN_NEWER) return -ENOTSUP;
  const ElfW(Phdr)* segment = twin->segment;
  if (verdict != SDT_TWIN_SOUND || header->code_start < segment->p_vaddr ||
      header->code_end > segment->p_vaddr + segment->p_filesz) {
    return -EBADMSG;
  }
  const uint64_t first_page = sdt_twin_first_page(header);
  twin->pages = (unsigned char*)(uintptr_t)(module->dlpi_addr + first_page);
  twin->size = sdt_twin_size(header);
  twin->offsets[header->in_place] = (off_t)(first_page - segment->p_vaddr + segment->p_offset);
  twin->offsets[!header->in_place] = (off_t)(section.sh_offset + SDT_TWIN_PAGE);
  return 0;
}

int sdt_twin_open(struct sdt_twin* twin, const struct dl_phdr_info* module) {
  const bool is_held = holds_twin_file(twin);
  if (is_held && twin->is_verified) return 0;
  // Another library may have been loaded where this one was.
  if (!is_held || !has_notes_of(twin, module)) {
    sdt_twin_close(twin);
    const int result = open_module(twin, module);
    if (result != 0) return result;
  }
  return read_twin_header(twin, module);
}

static bool has_checksum(const struct sdt_twin* twin, off_t offset, size_t size, uint32_t wanted) {
  uint32_t crc = 0;
  for (size_t done = 0; done < size; done += sizeof file_block) {
    const size_t part = size - done < sizeof file_block ? size - done : sizeof file_block;
    if (!sdt_twin_read(twin, file_block, part, offset + (off_t)done)) return false;
    crc = sdt_crc(filled_crc_table(), crc, file_block, part);
  }
  return crc == wanted;
}

int sdt_twin_check_sums(const struct sdt_twin* twin) {
  const struct sdt_twin_header* header = &twin->header;
  const off_t code = twin->offsets[header->in_place] + (off_t)(header->code_start % SDT_TWIN_PAGE);
  const bool is_whole =
      has_checksum(twin, code, header->code_end - header->code_start, header->in_place_checksum) &&
      has_checksum(twin, twin->offsets[!header->in_place], twin->size, header->stored_checksum);
  return is_whole ? 0 : -EBADMSG;
}
