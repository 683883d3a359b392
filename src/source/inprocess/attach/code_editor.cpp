#include "source/inprocess/attach/code_editor.h"

#include <algorithm>
#include <utility>

namespace sdt::inprocess {

std::optional<CodeEditor::Page>& CodeEditor::page_of(RuntimeAddr address) {
  const auto [known, is_new] = pages_.try_emplace(address + -(raw(address) % kSmallestPage));
  if (is_new && !memory_.try_read(known->first, known->second.emplace().bytes))
    known->second.reset();
  return known->second;
}

MachineCode CodeEditor::read(RuntimeAddr address, std::size_t size) {
  MachineCode bytes;
  while (bytes.size() < size) {
    const std::size_t offset = raw(address + bytes.size()) % kSmallestPage;
    const auto& page = page_of(address + bytes.size());
    if (!page) return {};
    const std::uint8_t* from = &page->bytes[offset];
    bytes.insert(bytes.end(), from, from + std::min(size - bytes.size(), kSmallestPage - offset));
  }
  return bytes;
}

void CodeEditor::write(RuntimeAddr address, const MachineCode& bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::size_t offset = raw(address + i) % kSmallestPage;
    auto& page = page_of(address + i);
    if (!page || std::exchange(page->bytes[offset], bytes[i]) == bytes[i]) continue;
    page->first_changed = std::min(page->first_changed, offset);
    page->end_of_changed = std::max(page->end_of_changed, offset + 1);
  }
}

void CodeEditor::flush(Direction direction) {
  const auto store = [this](const auto& each) {
    const auto& [start, page] = each;
    if (!page || page->end_of_changed == 0) return;
    memory_.write(start + page->first_changed,
                  Bytes(page->bytes).first(page->end_of_changed).subspan(page->first_changed));
  };
  if (direction == Direction::patching) {
    std::for_each(pages_.rbegin(), pages_.rend(), store);
  } else {
    std::for_each(pages_.begin(), pages_.end(), store);
  }
  pages_.clear();
}

}  // namespace sdt::inprocess
