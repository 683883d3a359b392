#include "commands/toggle/status.h"

#include <fmt/format.h>

#include "base/text.h"
#include "process/semaphores.h"
#include "report/json_document.h"
#include "report/table.h"

namespace sdt {
namespace {

bool has_bit(std::uint16_t value, SemaphoreBit bit) {
  return (value & static_cast<std::uint16_t>(bit)) != 0;
}

// What the kernel and other tools have added, below our lowest bit.
unsigned others_count(std::uint16_t value) {
  return value % static_cast<unsigned>(SemaphoreBit::agent);
}

std::string holders(std::uint16_t value) {
  std::vector<std::string> names;
  if (has_bit(value, SemaphoreBit::toggle)) names.emplace_back("sdt-toggle");
  if (has_bit(value, SemaphoreBit::trace) || has_bit(value, SemaphoreBit::agent)) {
    names.emplace_back("sdt-trace");
  }
  if (others_count(value) > 0) names.push_back(fmt::format("tracers ({})", others_count(value)));
  return names.empty() ? "-" : join(names, ", ");
}

Json control_json(const ProcessMemory& memory, const Control& control) {
  const auto [state, value] = read_control(memory, control);
  Json object = {{"provider", control.site().provider},
                 {"name", control.site().name},
                 {"path", control.module->file->path()},
                 {"sites", control.sites.size()},
                 {"state", state}};
  if (control.semaphore) {
    object["semaphore"] = {{"runtime_address", fmt::format("{:#x}", raw(*control.semaphore))},
                           {"value", value},
                           {"toggled", has_bit(value, SemaphoreBit::toggle)},
                           {"others", others_count(value)}};
  } else if (!control.is_switch()) {
    object["semaphore"] = nullptr;
  }
  return object;
}

}  // namespace

void write_status_table(Output& output, const ProcessMemory& memory,
                        const std::vector<Control>& controls) {
  Table table(output, {{"PROBE"}, {"KIND"}, {"STATE"}, {"HELD BY"}, {"FILE"}});
  for (const Control& control : controls) {
    const auto [state, value] = read_control(memory, control);
    table.add({probe_name(control.site()), control.is_switch() ? "switch" : "marker",
               std::string(state), holders(value), control.module->file->path()});
  }
  table.finish();
}

void write_status_json(Output& output, const ProcessMemory& memory,
                       const std::vector<Control>& controls) {
  Json status = {{"schema", 1},
                 {"pid", raw(memory.pid())},
                 {"markers", Json::array()},
                 {"switches", Json::array()}};
  for (const Control& control : controls) {
    status[control.is_switch() ? "switches" : "markers"].push_back(control_json(memory, control));
  }
  output.write(json_document(status));
}

}  // namespace sdt
