// The ELF files that a process has loaded.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "elf/elf_file.h"
#include "process/pid.h"

namespace sdt {

// Code that a process maps from another place in the file: a twin's stored edition.
struct SwappedCode {
  FileOffset usual{};
  FileOffset actual{};
  std::uint64_t size = 0;
};

// Code that a process runs from a copy, as programs do to get huge pages for it.
struct MovedCode {
  LinkAddr start{};
  std::uint64_t size = 0;
};

// An ELF file as a target: on disk, or loaded in a process.
struct Module {
  std::shared_ptr<const ElfFile> file;
  std::optional<LoadBias> bias;  // only in a process
  bool is_executable = false;    // `a.out`: the process's main program, or the file named
  std::vector<SwappedCode> swapped;
  std::vector<MovedCode> moved;
  std::optional<Pid> pid;  // of the process that it was found in

  // Then a uprobe, which binds to the file, does not fire there.
  [[nodiscard]] bool has_moved(LinkAddr address) const;
  // A uprobe fires only at the offset that the process maps.
  [[nodiscard]] FileOffset as_mapped(FileOffset offset) const;
};

Module open_module(const std::string& path);

struct ProcessModules {
  std::vector<Module> modules;    // the executable first; a file loaded twice is here twice
  std::vector<Error> unreadable;  // files with mapped code that could not be read
};

// Opens the very files that are mapped: deleted ones, memfds, and those of another mount
// namespace too.
ProcessModules read_modules(Pid pid);

}  // namespace sdt
