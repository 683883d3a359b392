// A file, or standard output, that answers are written to.
#pragma once

#include "base/output.h"
#include "base/spool.h"

namespace sdt {

struct Channel {
  Output output;
  bool is_json = false;
  unsigned users = 0;  // the questions that print to it
  const Spool* spool = nullptr;

  // A pipe's end shows without a write, and totals may write nothing for hours.
  [[nodiscard]] bool has_reader() const;
};

}  // namespace sdt
