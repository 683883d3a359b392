#include "report/table.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace sdt {
namespace {

constexpr std::size_t kRowsHeld = 4096;
// One long C++ name should push its own row out, not every row.
constexpr std::size_t kWidestColumn = 60;

std::size_t character_count(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

Table::Table(Output& output, std::vector<TableColumn> columns)
    : output_(output), columns_(std::move(columns)) {
  for (TableColumn& column : columns_) {
    column.title = printable(column.title);
    widths_.push_back(character_count(column.title));
  }
}

void Table::add(std::vector<std::string> row) {
  row.resize(columns_.size());
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = printable(row[i]);
    widths_[i] = std::max(widths_[i], std::min(character_count(row[i]), kWidestColumn));
  }
  held_.push_back(std::move(row));
  if (held_.size() == kRowsHeld) finish();
}

void Table::finish() {
  if (held_.empty()) return;
  if (!std::exchange(has_header_, true)) {
    std::vector<std::string> titles;
    titles.reserve(columns_.size());
    for (const TableColumn& column : columns_) titles.push_back(column.title);
    write_row(titles);
  }
  for (const auto& row : held_) write_row(row);
  held_.clear();
}

void Table::write_row(const std::vector<std::string>& row) {
  std::string line;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::size_t padding = widths_[i] - std::min(widths_[i], character_count(row[i]));
    line.append(columns_[i].align_right ? padding : 0, ' ');
    line += row[i];
    line.append((columns_[i].align_right ? 0 : padding) + 2, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  output_.write(line + "\n");
}

}  // namespace sdt
