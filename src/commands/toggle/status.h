// What sdt-toggle prints. schemas/sdt-toggle.schema.json describes the JSON.
#pragma once

#include <vector>

#include "base/output.h"
#include "commands/toggle/controls.h"

namespace sdt {

void write_status_table(Output& output, const ProcessMemory& memory,
                        const std::vector<Control>& controls);
void write_status_json(Output& output, const ProcessMemory& memory,
                       const std::vector<Control>& controls);

}  // namespace sdt
