// What an injection has changed in a process. It lies in the process itself, and each entry comes
// before its change. So anyone can undo that: the tracer, its guardian or the next tracer, also in
// a child.
//
// An injection maps all its code from one memfd. The mapping at offset 0 begins a block that has
// the journal, the agent, and the agent's memory.
#pragma once

#include <optional>
#include <string_view>

#include "source/inprocess/attach/code_editor.h"
#include "source/inprocess/process_link.h"

namespace sdt::inprocess {

constexpr std::string_view kInjectionName = "sdt-injection-";  // and a word for the run

struct JournalHeader {
  std::uint64_t version = 1;
  std::uint64_t block_size = 0;
  std::uint64_t capacity = 0;  // of the entries that follow, in bytes
  std::uint64_t used = 0;
  RuntimeAddr stop{};         // see sdt_directory
  std::uint64_t filters = 0;  // the seccomp filters that the process had
};

// `code` tells what a patch replaces. Writes to pages of ours get no entry.
void encode_entry(const Order& order, CodeEditor& code, std::vector<std::uint8_t>& entries);
// Throws an Error if there is no room.
void add_to_journal(Pid pid, RuntimeAddr journal, const Orders& orders);

struct Journal {
  JournalHeader header;
  Orders orders;  // a patch's `expected` is all that it replaced
};
// None if it is of another version, or damaged.
std::optional<Journal> read_journal(const ProcessMemory& memory, RuntimeAddr at);

}  // namespace sdt::inprocess
