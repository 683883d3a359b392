// The exceptions that commands throw and `main` reports.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sdt {

// Reads as one line: "subject: cause; remedy". Any part but the cause may be empty.
struct Diagnosis {
  std::string subject;  // the file, process or flag at fault
  std::string cause;
  std::string remedy;
  // For a fault inside text that the user wrote: its line, shown below with a caret at `column`.
  std::string quote;
  std::size_t column = 0;
};

// The work failed: exit status 1.
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnosis diagnosis);
  [[nodiscard]] const Diagnosis& diagnosis() const { return diagnosis_; }

 private:
  Diagnosis diagnosis_;
};

// The command line is wrong: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// "subject: cannot ACTION: <text of errno>; remedy". Without a remedy, the usual one for `code`.
[[nodiscard]] Error system_error(std::string subject, std::string_view action, int code,
                                 std::string remedy = {});

}  // namespace sdt
