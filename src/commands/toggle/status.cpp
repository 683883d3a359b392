#include "commands/toggle/status.h"

#include <fmt/core.h>

#include "base/text.h"
#include "process/semaphores.h"
#include "report/json.h"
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

std::string json_text(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

std::string control_json(const ProcessMemory& memory, const Control& control) {
  const auto [state, value] = read_control(memory, control);
  std::string fields =
      fmt::format(R"("provider": {}, "name": {}, "path": {}, "sites": {}, "state": "{}")",
                  json_text(control.site().provider), json_text(control.site().name),
                  json_text(control.module->file->path()), control.sites.size(), state);
  if (control.semaphore) {
    fields += fmt::format(
        R"(, "semaphore": {{"runtime_address": "{:#x}", "value": {}, "toggled": {}, "others": {}}})",
        raw(*control.semaphore), value, has_bit(value, SemaphoreBit::toggle), others_count(value));
  } else if (!control.is_switch()) {
    fields += R"(, "semaphore": null)";
  }
  return "\n  {" + fields + "}";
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
  std::vector<std::string> markers;
  std::vector<std::string> switches;
  for (const Control& control : controls) {
    (control.is_switch() ? switches : markers).push_back(control_json(memory, control));
  }
  output.write(
      fmt::format("{{\"schema\": 1, \"pid\": {},\n \"markers\": [{}],\n \"switches\": [{}]}}\n",
                  raw(memory.pid()), join(markers, ","), join(switches, ",")));
}

}  // namespace sdt
