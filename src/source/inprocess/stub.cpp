#include "source/inprocess/stub.h"

#include <algorithm>
#include <utility>

#include "base/byte_reader.h"
#include "source/inprocess/shortcuts.h"

namespace sdt::inprocess {
namespace {

void append(MachineCode& code, const auto& value) {
  code.insert(code.end(), memory_of(value).begin(), memory_of(value).end());
}

Chain put_chain(MachineCode& code, std::span<const StubSite> sites) {
  Chain chain{sites.front().condition, code.size()};
  for (const StubSite& site : sites) {
    sdt_site header = site.header;
    site.program.empty() ? void(header.shortcut = SDT_WAYPOINT)
                         : choose_shortcut(site.program, site.is_kept, header);
    const bool has_ways = header.ways != 0 || (site.program.front().flags & HIT_AWAITS_RETURN) != 0;
    header.is_chained = sites.size() > 1 || has_ways || header.stack_shift != 0;
    header.next = &site != &sites.back() ? sizeof header + site.program.size_bytes() : 0;
    if (header.shortcut == SDT_ONLY_COUNTS && !has_ways) chain.counted.push_back(header.id);
    append(code, header);
    for (const hit_step& step : site.program) append(code, step);
  }
  if (chain.counted.size() < sites.size()) chain.counted.clear();
  return chain;
}

}  // namespace

StubData lay_out_stub(const Stub& stub, const sdt_agent_addresses& agent) {
  StubData data;
  append(data.bytes, agent.on_hit);
  append(data.bytes, agent.places);
  std::vector<StubSite> sites = stub.sites;
  const auto rank = [](const StubSite& site) {
    return std::pair(site.condition != Condition::always, site.condition);
  };
  std::stable_sort(sites.begin(), sites.end(),
                   [&](const StubSite& a, const StubSite& b) { return rank(a) < rank(b); });
  for (auto first = sites.begin(); first != sites.end();) {
    const auto end = std::find_if(first, sites.end(), [&](const StubSite& each) {
      return each.condition != first->condition;
    });
    data.chains.push_back(put_chain(data.bytes, {std::exchange(first, end), end}));
    if (stub.needs_agent) data.chains.back().counted.clear();
  }
  return data;
}

}  // namespace sdt::inprocess
