#include "trace/inprocess/detour.h"

#include <Zydis/Decoder.h>

#include <cstring>

namespace sdt::inprocess {
namespace {

bool falls_through(const ZydisDecodedInstruction& instruction) {
  const ZydisInstructionCategory category = instruction.meta.category;
  return category != ZYDIS_CATEGORY_RET && category != ZYDIS_CATEGORY_UNCOND_BR &&
         category != ZYDIS_CATEGORY_CALL && category != ZYDIS_CATEGORY_INTERRUPT &&
         category != ZYDIS_CATEGORY_SYSTEM && instruction.mnemonic != ZYDIS_MNEMONIC_UD2;
}

// A wide NOP is somebody's place for a patch; an indirect call would push the copy's address.
bool can_run_elsewhere(const ZydisDecodedInstruction& instruction) {
  const auto& immediate = instruction.raw.imm[0];
  if (instruction.length < 5 || instruction.mnemonic == ZYDIS_MNEMONIC_NOP) return false;
  if (immediate.is_relative) return immediate.size == 32;
  return instruction.meta.category != ZYDIS_CATEGORY_CALL && instruction.address_width == 64;
}

}  // namespace

std::optional<Detour> Detour::covering(Bytes code, std::size_t index) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::size_t offset = 0;
  for (;; offset += instruction.length) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data() + offset,
                                                    code.size() - offset, &instruction))) {
      return std::nullopt;
    }
    if (offset + instruction.length > index) break;
    if (!falls_through(instruction)) return std::nullopt;
  }
  if (!can_run_elsewhere(instruction)) return std::nullopt;
  Detour detour;
  detour.offset_ = offset;
  detour.original_ = code.subspan(offset, instruction.length);
  detour.is_call_ = instruction.meta.category == ZYDIS_CATEGORY_CALL;
  if (instruction.raw.imm[0].is_relative) {
    detour.relative_at_ = instruction.raw.imm[0].offset;
  } else if ((instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
    detour.relative_at_ = instruction.raw.disp.offset;
  }
  return detour;
}

// A call stays a call, so that it pushes the return address that unwinders know.
MachineCode Detour::departure(std::int32_t distance) const {
  MachineCode code =
      is_call_ ? MachineCode(original_.begin(), original_.end()) : MachineCode{0xe9, 0, 0, 0, 0};
  std::memcpy(&code[code.size() - 4], &distance, 4);
  return code;
}

std::optional<MachineCode> Detour::copy(RuntimeAddr home, RuntimeAddr there) const {
  const RuntimeAddr next = home + original_.size();
  MachineCode code(original_.begin(), original_.end());
  if (relative_at_) {
    const RuntimeAddr target = next + ByteReader(original_.subspan(*relative_at_)).signed_number(4);
    if (is_call_) return assemble_jump(there, target);
    const auto distance = static_cast<std::int64_t>(target - (there + code.size()));
    if (distance != static_cast<std::int32_t>(distance)) return std::nullopt;
    std::memcpy(&code[*relative_at_], &distance, 4);
  }
  const MachineCode back = assemble_jump(there + code.size(), next);
  code.insert(code.end(), back.begin(), back.end());
  return code;
}

}  // namespace sdt::inprocess
