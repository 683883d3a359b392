// Selecting and tracing function probes from a test.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "site/site.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

inline const std::string kSystemLibc = "/lib/x86_64-linux-gnu/libc.so.6";

// Throws as the commands would.
std::vector<Site> sites_of(const std::string& path, const std::vector<std::string>& descriptions);
// The message of that Error; empty if there is none.
std::string refusal_of(const std::string& path, const std::string& description);
// The last fields of their names, with a `!` after each that has a problem: "entry 0 7!".
std::string short_names(const std::vector<Site>& sites);

struct Traced {
  Result result;                     // the program's output and status, and sdt-trace's messages
  std::vector<std::string> records;  // the JSON lines

  // For each record of this type, the values at these JSON pointers: "f:entry -8".
  // A probe is given without its module, and what is missing is left out.
  [[nodiscard]] std::vector<std::string> rows(const std::string& type,
                                              const std::vector<std::string>& pointers) const;
};

Traced trace_with(const std::string& engine, const Scratch& scratch, const Command& flags,
                  const Command& command, const RunOptions& options = {});

}  // namespace sdt::test
