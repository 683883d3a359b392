// Aligned tables for people. Cells are made printable.
#pragma once

#include <string>
#include <vector>

#include "base/output.h"

namespace sdt {

struct TableColumn {
  std::string title;  // in capitals
  bool align_right = false;
};

// Holds rows back to learn how wide the columns are, but only so many: a long table streams, and
// its columns may widen on the way. A table with no rows prints nothing.
class Table {
 public:
  Table(Output& output, std::vector<TableColumn> columns);

  void add(std::vector<std::string> row);
  // Writes the rows still held.
  void finish();

 private:
  void write_row(const std::vector<std::string>& row);

  Output& output_;
  std::vector<TableColumn> columns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> held_;
  bool has_header_ = false;
};

}  // namespace sdt
