#include "code/prologue_state.h"

#include <algorithm>

namespace sdt {

PrologueState::PrologueState(const Processor& processor, LinkAddr start) : end(start) {
  registers.resize(processor.first_vector + processor.vector_count);
  for (unsigned i = 0; i < registers.size(); ++i)
    registers[i] = {Content::Kind::passed_in_register, i};
  registers[processor.stack_pointer] = {Content::Kind::frame_address,
                                        -processor.return_address_size};
}

PrologueState::Content PrologueState::in_register(unsigned number) const {
  return number < registers.size() ? registers[number] : Content{};
}

PrologueState::Content PrologueState::in_frame(std::int64_t address, std::int64_t size) const {
  const auto last = std::find_if(stores.rbegin(), stores.rend(), [&](const Store& store) {
    return store.address < address + size && address < store.address + store.size;
  });
  if (last != stores.rend()) return last->address == address ? last->content : Content{};
  return address >= 0 ? Content{Content::Kind::passed_on_stack, address, ~0ULL} : Content{};
}

std::optional<std::int64_t> PrologueState::frame_address_in(unsigned number) const {
  const Content content = in_register(number);
  if (content.kind != Content::Kind::frame_address || content.size < 8) return std::nullopt;
  return content.number;
}

std::optional<PrologueState::Content> PrologueState::first_in_frame(std::int64_t address) const {
  for (const Store& store : stores) {
    if (store.address == address) return store.content;
    if (store.address < address && address < store.address + store.size) return Content{};
  }
  return std::nullopt;
}

std::optional<PrologueState::Content> PrologueState::first_in_register(unsigned number) const {
  const auto found = first_written.find(number);
  return found != first_written.end() ? std::optional(found->second) : std::nullopt;
}

bool PrologueState::reads_register(unsigned number) const {
  return number < kMostRegisters && registers_read[number];
}

void PrologueState::note_read(unsigned number) {
  if (!first_written.contains(number)) registers_read.set(number);
}

void PrologueState::note_load(const Content& loaded) {
  if (loaded.kind == Content::Kind::passed_on_stack && !loaded.is_pointee)
    stack_read.insert(loaded.number);
}

void PrologueState::write(unsigned number, const Content& content) {
  first_written.try_emplace(number, registers[number] = content);
}

}  // namespace sdt
