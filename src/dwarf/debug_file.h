// Finding the separate files with the symbols and DWARF that were stripped from a file.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "elf/elf_file.h"

namespace sdt {

bool has_dwarf(const ElfFile& file);

// Null if there is none. It is looked for by build ID and by .gnu_debuglink, beside the file and
// under the directories of SDT_DEBUG_PATH (by default /usr/lib/debug), and is taken only if it
// belongs to this very build. The same paths are tried under the file's own root. Failing those, it
// is the file's .gnu_debugdata. Warns if the only ones there cannot be used.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file);

// Asks debuginfod, if no DWARF is here. True if find_debug_file() now finds more than before.
bool fetch_debug_file(const ElfFile& file);

// For a file that has none: why one was to be expected. Nothing for a distribution's file, or where
// find_debug_file() has warned.
std::optional<Diagnosis> missing_debug_file(const ElfFile& file);

// The file into which dwz has moved a part of the DWARF of `file`. Throws an Error.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, const std::string& name,
                                                Bytes build_id);

// Says once that `file` is without its DWARF, however often it is opened.
void warn_of_unread_dwarf(const ElfFile& file, const Diagnosis& why);

// That of the file that `path` leads to, with its last slash.
std::string real_directory(const std::string& path);

}  // namespace sdt
