#include "source/inprocess/loader_hook.h"

#include "code/instruction.h"
#include "source/inprocess/stub.h"

namespace sdt::inprocess {
namespace {

// Where the `ret` of an empty function lies in `code`, if padding that aligns the next function
// makes room for a jump there.
std::optional<std::size_t> return_before_padding(Bytes code, LinkAddr function) {
  const std::size_t at = as_text(code).starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  if (raw(function) % 16 != 0 || code.size() <= at || code[at] != 0xc3) return std::nullopt;
  for (std::size_t end = at + 1; end < at + 5;) {
    const auto filler = decode_instruction(code.subspan(end), function + end);
    if (!filler || !filler->is_padding) return std::nullopt;
    end += filler->length;
  }
  return at;
}

}  // namespace

bool hook_loader(ProcessLink& link, const std::vector<Module>& modules) {
  const RuntimeAddr function{link.report().loader_event};
  for (const Module& module : modules) {
    const LinkAddr in_file = function - module.bias.value_or(LoadBias{});
    const Bytes code = module.file->bytes_from(in_file);
    if (code.empty()) continue;
    const auto offset = return_before_padding(code, in_file);
    if (!offset) return false;
    const RuntimeAddr place = function + *offset;
    const auto relay = link.map_near({place, place + 5}, kCodePageSize, SDT_NO_MODULE);
    if (!relay) return false;
    const RuntimeAddr agent{link.report().agent.on_loader_event};
    const CodeChange jump{
        place, {&code[*offset], &code[*offset] + 5}, assemble_jump(place, *relay)};
    return link.obeys({Order::write({*relay, {}, assemble_jump(*relay, agent)})}) &&
           link.hook({&jump, 1});
  }
  return false;
}

}  // namespace sdt::inprocess
