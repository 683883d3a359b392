#include "source/inprocess/stub_area.h"

#include "source/inprocess/host_code.h"

namespace sdt::inprocess {

RuntimeAddr StubArea::add_stub(LinkAddr point, StubLinks links, bool is_run_into) {
  const RuntimeAddr free = here() + (is_run_into ? assemble_jump(here(), here()).size() : 0);
  links.at = free + -raw(free) % 8;
  const StubCode stub = stubs(point, links);
  if (stub.bytes.empty()) return here();
  if (is_run_into) append(assemble_jump(here(), links.at + stub.entry));
  code.resize(links.at - start);
  append(stub.bytes);
  return links.at + stub.entry;
}

}  // namespace sdt::inprocess
