#include "source/inprocess/loader_hook.h"

#include "source/inprocess/host_code.h"

namespace sdt::inprocess {

bool hook_loader(ProcessLink& link, const std::vector<Module>& modules) {
  const RuntimeAddr function{link.report().loader_event};
  for (const Module& module : modules) {
    const LinkAddr in_file = function - module.bias.value_or(LoadBias{});
    const Bytes code = module.file->bytes_from(in_file);
    if (code.empty()) continue;
    const auto offset = place_of_return(code, in_file);
    if (!offset) return false;
    const RuntimeAddr place = function + *offset;
    const auto relay = link.map_near({place, place}, page_size(), SDT_NO_MODULE);
    if (!relay) return false;
    const RuntimeAddr agent{link.report().agent.on_loader_event};
    CodeChange jump{.address = place, .bytes = assemble_jump(place, *relay)};
    jump.expected.assign(&code[*offset], &code[*offset] + jump.bytes.size());
    return link.obeys({Order::write({*relay, {}, assemble_jump(*relay, agent)})}) &&
           link.hook({&jump, 1});
  }
  return false;
}

}  // namespace sdt::inprocess
