// The lines of sdt-trace --json that are no events. schemas/sdt-trace.schema.json describes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/output.h"
#include "query/planner.h"
#include "query/snapshot.h"
#include "report/summary.h"

namespace sdt {

// `number` is the question's, or 0 where it is the only one.

std::string json_header();
std::string json_warning(std::string_view message);
std::string json_skip(const SkippedSites& skipped);
std::string json_off(const TurnedOff& off);
std::string json_snapshot(const Snapshot& snapshot, const std::string& path);
// `of` names a timeline or recording whose loss it is; empty for the answer's own.
std::string json_loss(unsigned number, std::string_view reason, std::uint64_t count,
                      std::string_view of);
void write_json_summary(Output& output, unsigned number, const Question& question,
                        const Summary& summary);

}  // namespace sdt
