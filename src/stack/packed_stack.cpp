// A byte that says whether it is cut; then for each frame its function, module and source, each
// ended by a NUL, and its offset in hex, ended by a newline.
#include "stack/packed_stack.h"

#include <array>
#include <charconv>

#include "base/text.h"

namespace sdt {

void pack_stack(const Stack& stack, std::string& out) {
  out.assign(1, stack.is_cut ? '1' : '0');
  for (const StackFrame& frame : stack.frames) {
    const std::size_t before = out.size();
    for (const std::string* text : {&frame.function, &frame.module, &frame.source}) {
      out.append(*text, 0, text->find('\0')).push_back('\0');
    }
    std::array<char, 16> digits;
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), frame.offset, 16).ptr);
    out += '\n';
    if (out.size() <= kMaxPackedStackBytes) continue;
    out.resize(before);
    out[0] = '1';
    return;
  }
}

Stack unpack_stack(std::string_view bytes) {
  Stack stack{.is_cut = !consume(bytes, "0")};
  if (stack.is_cut) consume(bytes, "1");
  while (!bytes.empty()) {
    StackFrame frame;
    for (std::string* text : {&frame.function, &frame.module, &frame.source}) {
      *text = take_field(bytes, '\0');
    }
    const auto offset = parse_unsigned(take_field(bytes, '\n'), 16);
    if (!offset) return {std::move(stack.frames), true};
    frame.offset = *offset;
    stack.frames.push_back(std::move(frame));
  }
  return stack;
}

}  // namespace sdt
