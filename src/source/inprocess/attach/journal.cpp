#include "source/inprocess/attach/journal.h"

#include <fmt/format.h>

namespace sdt::inprocess {
namespace {

constexpr std::uint64_t kLargestJournal = 1 << 30;

}  // namespace

// An entry is its kind, its address, its size or its guard, and a patch's old and new bytes.
void encode_entry(const Order& order, CodeEditor& code, std::vector<std::uint8_t>& entries) {
  const CodeChange& change = order.change;
  const MachineCode old =
      order.is_patch() ? code.read(change.address, change.bytes.size()) : MachineCode{};
  if (order.kind == SDT_ORDER_WRITE && old.empty()) return;
  const std::uint64_t words[] = {order.kind, raw(change.address),
                                 order.size + raw(order.guard) + old.size()};
  for (const Bytes part : {memory_of(words), Bytes(old), Bytes(change.bytes)})
    entries.insert(entries.end(), part.begin(), part.end());
}

void add_to_journal(Pid pid, RuntimeAddr journal, const Orders& orders) {
  const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
  CodeEditor code(memory);
  std::vector<std::uint8_t> entries;
  for (const Order& order : orders) encode_entry(order, code, entries);
  JournalHeader header;
  memory.read(journal, writable_memory_of(header));
  if (header.used + entries.size() > header.capacity) {
    throw Error({fmt::format("pid {}", raw(pid)),
                 "it has loaded more code than one attach keeps track of", "attach again"});
  }
  memory.write(journal + sizeof header + header.used, entries);
  header.used += entries.size();
  memory.write(journal, memory_of(header));
}

std::optional<Journal> read_journal(const ProcessMemory& memory, RuntimeAddr at) {
  Journal journal;
  JournalHeader& header = journal.header;
  if (!memory.try_read(at, writable_memory_of(header)) ||
      header.version != JournalHeader{}.version ||
      header.used > std::min(header.capacity, kLargestJournal)) {
    return std::nullopt;
  }
  std::vector<std::uint8_t> entries(header.used);
  if (!entries.empty() && !memory.try_read(at + sizeof header, entries)) return std::nullopt;
  for (ByteReader reader(entries); !reader.at_end();) {
    Order& order = journal.orders.emplace_back();
    const std::uint64_t kind = reader.number(8);
    order.change.address = RuntimeAddr{reader.number(8)};
    order.size = reader.number(8);
    order.guard = RuntimeAddr{order.size};
    for (MachineCode* code : {&order.change.expected, &order.change.bytes}) {
      const Bytes bytes = reader.take(kind == SDT_ORDER_WRITE ? order.size : 0);
      code->assign(bytes.begin(), bytes.end());
    }
    if (!reader.ok() || kind > SDT_ORDER_RAISE) return std::nullopt;
    order.kind = static_cast<sdt_order_kind>(kind);
  }
  return journal;
}

}  // namespace sdt::inprocess
