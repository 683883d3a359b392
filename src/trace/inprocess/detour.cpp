#include "trace/inprocess/detour.h"

#include <Zydis/Decoder.h>

#include <cstring>

namespace sdt::inprocess {
namespace {

std::optional<ZydisDecodedInstruction> decode_first(Bytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  const ZyanStatus status =
      ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &instruction);
  return ZYAN_SUCCESS(status) ? std::optional(instruction) : std::nullopt;
}

bool leaves(const ZydisDecodedInstruction& instruction) {
  return instruction.meta.category == ZYDIS_CATEGORY_RET ||
         instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

// The kernel shows such an instruction's address to signal handlers and debuggers.
bool traps(const ZydisDecodedInstruction& instruction) {
  const ZydisInstructionCategory category = instruction.meta.category;
  return category == ZYDIS_CATEGORY_INTERRUPT || category == ZYDIS_CATEGORY_SYSTEM ||
         category == ZYDIS_CATEGORY_SYSCALL || instruction.mnemonic == ZYDIS_MNEMONIC_UD2;
}

bool falls_through(const ZydisDecodedInstruction& instruction) {
  return !leaves(instruction) && !traps(instruction) &&
         instruction.meta.category != ZYDIS_CATEGORY_CALL;
}

// A NOP is somebody's place for a patch, and an endbr64 must be where indirect branches arrive.
// An indirect call would push the copy's address.
bool can_run_elsewhere(const ZydisDecodedInstruction& instruction) {
  if (traps(instruction) || instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
      instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
    return false;
  }
  const auto& immediate = instruction.raw.imm[0];
  if (immediate.is_relative) return immediate.size != 16;
  return instruction.meta.category != ZYDIS_CATEGORY_CALL && instruction.address_width == 64;
}

// Whichever of its bytes becomes the top of the marker's distance, each leads far away. All sites
// try them in the same order, so the landings of neighbours share pages.
std::vector<std::uint32_t> far_distances() {
  std::vector<std::uint32_t> distances;
  for (const std::uint32_t byte : {0x18, 0xe8, 0x28, 0xd8, 0x48, 0xb8, 0x08, 0xf8}) {
    for (std::uint32_t step = 0; step < 16; ++step) {
      distances.push_back(byte * 0x01010101 + 32 * step);
    }
  }
  return distances;
}

void append(MachineCode& code, const MachineCode& more) {
  code.insert(code.end(), more.begin(), more.end());
}

}  // namespace

std::optional<Detour> Detour::covering(Bytes code, std::size_t index) {
  std::size_t offset = 0;
  auto instruction = decode_first(code);
  while (instruction && offset + instruction->length <= index) {
    if (!falls_through(*instruction)) return std::nullopt;
    offset += instruction->length;
    instruction = decode_first(code.subspan(offset));
  }
  if (!instruction || !can_run_elsewhere(*instruction)) return std::nullopt;
  Detour detour;
  detour.offset_ = offset;
  detour.size_ = instruction->length;
  detour.onwards_ = code.subspan(offset);
  detour.is_call_ = instruction->meta.category == ZYDIS_CATEGORY_CALL;
  if (const auto& immediate = instruction->raw.imm[0]; immediate.is_relative) {
    detour.relative_at_ = immediate.offset;
    detour.relative_size_ = immediate.size / 8;
  } else if ((instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
    detour.relative_at_ = instruction->raw.disp.offset;
    detour.relative_size_ = 4;
  }
  return detour;
}

std::vector<Departure> Detour::departures() const {
  // A call stays a call, so that it pushes the return address that unwinders know.
  std::vector<MachineCode> opcodes{{onwards_.begin(), onwards_.begin() + relative_at_}};
  // A jump ignores these prefixes. They change its first byte, and which bytes are its distance.
  if (!is_call_) {
    opcodes = {{0xe9}, {0x48, 0xe9}, {0x2e, 0xe9}, {0x2e, 0x48, 0xe9}, {0x2e, 0x2e, 0x48, 0xe9}};
  }
  static const std::vector<std::uint32_t> kDistances = far_distances();
  std::vector<Departure> all;
  for (const MachineCode& opcode : opcodes) {
    if (opcode.size() > size_ || opcode.size() + 4 > onwards_.size()) break;
    for (const std::uint32_t distance : kDistances) all.push_back(departure(opcode, distance));
  }
  return all;
}

Departure Detour::departure(MachineCode opcode, std::uint32_t distance) const {
  const std::size_t start = opcode.size();
  Departure jump{.code = std::move(opcode)};
  for (std::size_t i = 0; i < 4; ++i) {
    jump.code.push_back(start + i < size_ ? distance >> 8 * i & 0xff : onwards_[start + i]);
  }
  std::memcpy(&jump.distance, &jump.code[start], 4);
  return jump;
}

std::optional<MachineCode> Detour::copy(RuntimeAddr home, RuntimeAddr there) const {
  const RuntimeAddr next = home + size_;
  MachineCode code(onwards_.begin(), onwards_.begin() + size_);
  const MachineCode back = assemble_jump(there + size_, next);
  append(code, back);
  if (relative_size_ == 0) return code;

  const RuntimeAddr target =
      next + ByteReader(onwards_.subspan(relative_at_)).signed_number(relative_size_);
  if (is_call_) return assemble_jump(there, target);
  if (relative_size_ == 1) {
    // A short branch hops over the way back, to a jump that reaches its target.
    code[relative_at_] = static_cast<std::uint8_t>(back.size());
    append(code, assemble_jump(there + code.size(), target));
    return code;
  }
  const auto distance = static_cast<std::int64_t>(target - (there + size_));
  if (distance != static_cast<std::int32_t>(distance)) return std::nullopt;
  std::memcpy(&code[relative_at_], &distance, 4);
  return code;
}

std::optional<std::size_t> size_of_last_run(Bytes code, std::size_t limit) {
  for (std::size_t size = 0;;) {
    const auto instruction = decode_first(code.subspan(size));
    if (!instruction) return std::nullopt;
    size += instruction->length;
    if (size > limit) return std::nullopt;
    if (leaves(*instruction)) return size;
  }
}

}  // namespace sdt::inprocess
