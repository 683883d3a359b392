#include "arch/x86_64/code/thunks.h"

namespace sdt {

//       call 2f
//   1:  pause; lfence; jmp 1b
//   2:  mov %REG, (%rsp)  or  lea 8(%rsp), %rsp
//       ret
std::optional<Thunk> thunk_at(const ElfFile& file, LinkAddr address) {
  const std::string_view start = as_text(file.bytes_from(address));
  if (start.size() < 7 || start[0] != '\xe8' || start.substr(5, 2) != "\xf3\x90") return {};
  const LinkAddr action = address + 5 + ByteReader(as_bytes(start.substr(1))).signed_number(4);
  const Bytes code = file.bytes_from(action);
  if (as_text(code).starts_with("\x48\x8d\x64\x24\x08\xc3")) return Thunk{Flow::ret, action};
  const bool stores_register = code.size() >= 5 && (code[0] & ~4) == 0x48 && code[1] == 0x89 &&
                               (code[2] & 0xc7) == 0x04 && code[3] == 0x24 && code[4] == 0xc3;
  return stores_register ? std::optional(Thunk{Flow::indirect_jump, action}) : std::nullopt;
}

}  // namespace sdt
