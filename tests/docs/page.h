// A page of the manual as the steps that its reader takes. runner.h describes the markup.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sdt::test {

struct Step {
  enum class Kind { save, hidden, shown };
  Kind kind = Kind::shown;
  std::string place;  // "README.md:12"
  std::string text;   // the command, or the file's content
  std::string file;   // to save
  std::vector<std::string> output;
  std::string meanwhile;
  std::vector<std::string> varies;
  bool is_unordered = false;
  int allowed_status = 0;
};

// From one heading, of any level, to the next.
struct Section {
  std::string heading;
  std::vector<std::string> needs;
  bool is_slow = false;
  std::vector<Step> steps;
};

// Only the sections that have steps. Throws at a fault in the markup.
std::vector<Section> parse_page(std::string_view text, const std::string& name);
std::vector<Section> read_page(const std::string& path_in_checkout);

}  // namespace sdt::test
