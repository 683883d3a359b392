// What commands say on standard error. Every line is made printable first.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/error.h"

namespace sdt {

void set_program_name(std::string name);

void note(std::string_view text);  // "sdt-list: text"
void warn(std::string_view text);  // "sdt-list: warning: text"
void report_error(const Error& error);

// One line that rewrites itself while work goes on. Silent unless standard error is a terminal.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Cheap to call often: it redraws a few times a second.
  void show(std::string_view text);
  // Erases the line, to make way for data on the same terminal.
  static void clear();

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace sdt
