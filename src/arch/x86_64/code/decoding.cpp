#include "arch/x86_64/code/decoding.h"

#include <algorithm>

#include "arch/x86_64/code/operands.h"
#include "arch/x86_64/wide_nop.h"

namespace sdt {
namespace {

using Decoded = ZydisDecodedInstruction;

// Without operands and attributes, decoding takes half the time.
const ZydisDecoder& minimal_decoder() {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&made, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return made;
  }();
  return decoder;
}

bool is_among(std::uint8_t byte, std::initializer_list<std::uint8_t> bytes) {
  return std::find(bytes.begin(), bytes.end(), byte) != bytes.end();
}

bool has_prefix(const Decoded& decoded, std::initializer_list<std::uint8_t> prefixes) {
  return std::any_of(decoded.raw.prefixes, decoded.raw.prefixes + decoded.raw.prefix_count,
                     [&](const auto& prefix) { return is_among(prefix.value, prefixes); });
}

bool has_one_byte_opcode(const Decoded& decoded) {
  return decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
         decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
}

bool is_flag_branch(const Decoded& decoded) {
  const int row = decoded.opcode >> 4;
  return decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
         ((decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && row == 7) ||
          (decoded.opcode_map == ZYDIS_OPCODE_MAP_0F && row == 8));
}

Flow flow_of(const Decoded& decoded) {
  const bool is_direct = decoded.raw.imm[0].is_relative != 0;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return is_direct ? Flow::call : Flow::indirect_call;
    case ZYDIS_MNEMONIC_JMP:
      return is_direct ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_MNEMONIC_RET:
      return Flow::ret;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSRET:
      return Flow::stop;
    default:
      return is_direct ? Flow::branch : Flow::next;
  }
}

Hazard hazard_of_one_byte_opcode(const Decoded& decoded) {
  const std::uint8_t opcode = decoded.opcode;
  const int column = opcode & 0xf;
  if (is_among(opcode, {0xcc, 0xcd, 0xf1, 0xf4})) return Hazard::trap;
  if (is_among(opcode, {0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5, 0xe6, 0xe7, 0xec, 0xed, 0xee, 0xef,
                        0xfa, 0xfb, 0x8e, 0xca, 0xcb, 0xcf})) {
    return Hazard::privileged;
  }
  if (opcode == 0xff && decoded.raw.modrm.reg == 5) return Hazard::privileged;  // a far jump
  if (opcode == 0x9c || opcode == 0x9d) return Hazard::trap_flag;
  const bool is_string = opcode >> 4 == 0xa && column >= 4 && column != 8 && column != 9;
  if (is_string && has_prefix(decoded, {0xf2, 0xf3})) return Hazard::repeats;
  if (opcode == 0x90 && decoded.raw.rex.B != 0) return Hazard::taken_for_nop;
  if (opcode == 0x90 && has_prefix(decoded, {0x66})) return Hazard::sized_nop;
  return Hazard::none;
}

// The kernel looks at a vector instruction's opcode as if it were a one-byte one. Recent kernels
// no longer take them for branches; these are the ones that it has further special cases for.
Hazard hazard_of_vector(const Decoded& decoded) {
  const bool is_plain =
      decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX &&
      !is_among(decoded.opcode, {0x8e, 0x9a, 0x9d, 0xc2, 0xc3, 0xca, 0xcb, 0xea, 0xff});
  return is_plain ? Hazard::vex : Hazard::unproven_vector;
}

Hazard hazard_of(const Decoded& decoded) {
  if (has_prefix(decoded, {0xf0})) return Hazard::lock_prefix;
  if (has_prefix(decoded, {0x26, 0x2e, 0x36, 0x3e})) return Hazard::segment_prefix;
  if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) return hazard_of_vector(decoded);
  if (decoded.raw.imm[0].is_relative != 0 && has_prefix(decoded, {0x66})) {
    return Hazard::sized_branch;
  }
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
      return Hazard::system_call;
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND:
    case ZYDIS_MNEMONIC_XABORT:
      return Hazard::transaction;
    case ZYDIS_MNEMONIC_CALL:
      return decoded.raw.modrm.reg == 3 ? Hazard::privileged : Hazard::call;
    default:
      break;
  }
  if (has_one_byte_opcode(decoded)) return hazard_of_one_byte_opcode(decoded);
  const bool is_nop5 = decoded.mnemonic == ZYDIS_MNEMONIC_NOP && decoded.length == 5;
  return is_nop5 ? Hazard::five_byte_nop : Hazard::none;
}

bool is_emulated_everywhere(const Decoded& decoded) {
  if (is_flag_branch(decoded)) return true;
  if (!has_one_byte_opcode(decoded)) return false;
  const bool is_push = decoded.opcode >> 3 == 0x50 >> 3 && decoded.length == 1 + decoded.raw.rex.B;
  return is_push || is_among(decoded.opcode, {0x90, 0xe8, 0xe9, 0xeb});
}

}  // namespace

std::optional<Instruction> decode_instruction(Bytes code, LinkAddr address) {
  Decoded decoded;
  if (code.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                          &minimal_decoder(), nullptr, code.data(), code.size(), &decoded))) {
    return std::nullopt;
  }
  Instruction instruction{.address = address,
                          .length = decoded.length,
                          .flow = flow_of(decoded),
                          .hazard = hazard_of(decoded),
                          .is_emulated = is_emulated_everywhere(decoded),
                          .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
                                        decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
                          .is_system_call = decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL};
  if (is_flag_branch(decoded)) instruction.condition = static_cast<Condition>(decoded.opcode & 0xf);
  if (decoded.raw.imm[0].is_relative != 0) {
    instruction.target = instruction.end() + decoded.raw.imm[0].value.s;
  } else if (decoded.raw.disp.size == 32 && decoded.raw.modrm.mod == 0 &&
             decoded.raw.modrm.rm == 5 && !instruction.is_padding) {
    instruction.target = instruction.end() + decoded.raw.disp.value;
    instruction.reference =
        decoded.mnemonic == ZYDIS_MNEMONIC_LEA ? Reference::address : Reference::memory;
  } else if (starts_with_switch(code)) {
    // A switch: once flipped, it takes the jump that its last five bytes hold.
    instruction.flow = Flow::branch;
    instruction.target = instruction.end() + ByteReader(code.subspan(6)).signed_number(4);
  }
  return instruction;
}

std::string disassemble(Bytes code, LinkAddr address) {
  const auto operation = decode_operation(code);
  if (!operation) return "(bad)";
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                             ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  // Zydis shows the unused register field of a long NOP as an operand.
  if (operation->mnemonic() == ZYDIS_MNEMONIC_NOP) return "nop";
  char text[256] = "";
  ZydisFormatterFormatInstruction(&formatter, &operation->instruction, operation->operands.data(),
                                  operation->instruction.operand_count_visible, text, sizeof text,
                                  raw(address), nullptr);
  return text;
}

}  // namespace sdt
