#include "source/inprocess/attach/agent_image.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "arch/processor.h"
#include "elf/dynamic_symbols.h"

namespace sdt::inprocess {

AgentImage::AgentImage(const std::string& path) : file_(path) {
  for (const Segment& segment : file_.segments()) {
    const RuntimeAddr end = segment.start + segment.memory_size + LoadBias{};
    if (segment.type == PT_LOAD) size_ = std::max(size_, raw(AddressRange{end, end}.pages().end));
  }
  for (const Symbol& symbol : read_dynamic_symbols(file_)) {
    if (symbol.name == SDT_DIRECTORY_SYMBOL) directory_ = symbol.address;
  }
  const Bytes directory = file_.bytes_from(directory_);
  if (directory.size() < sizeof(sdt_directory) ||
      ByteReader(directory).number(8) != SDT_PROTOCOL_VERSION) {
    throw Error({path, "it belongs to another release of sdt",
                 "install the commands and the agent together"});
  }
}

// Its other relocations are for code that only a preloaded agent runs.
AgentImage::Loaded AgentImage::load(RuntimeAddr at) const {
  Loaded loaded{MachineCode(size_)};
  const LoadBias bias{raw(at)};
  for (const Segment& segment : file_.segments()) {
    if (segment.type != PT_LOAD) continue;
    const Bytes bytes =
        file_.bytes(segment.offset, std::min(segment.file_size, segment.memory_size));
    std::copy(bytes.begin(), bytes.end(), &loaded.bytes[raw(segment.start)]);
    if ((segment.flags & PF_X) != 0)
      loaded.code = AddressRange{segment.start + bias, segment.start + bias + bytes.size()}.pages();
  }
  const Section* relocations = file_.find_section(".rela.dyn");
  for (ByteReader reader(relocations != nullptr ? file_.bytes(*relocations) : Bytes{});
       !reader.at_end();) {
    const std::uint64_t place = reader.number(8);
    const std::uint64_t kind = reader.number(8);
    const std::uint64_t value = reader.number(8) + raw(at);
    if (kind == host_processor().relocations.relative && place <= size_ - 8)
      std::memcpy(&loaded.bytes[place], &value, 8);
  }
  std::memcpy(&loaded.directory, &loaded.bytes[raw(directory_)], sizeof loaded.directory);
  return loaded;
}

}  // namespace sdt::inprocess
