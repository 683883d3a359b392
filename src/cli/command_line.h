// Flags, --help, --version and exit statuses, alike in every command.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sdt {

struct Synopsis {
  std::string name;
  std::string summary;             // one line, which is also the man page's
  std::vector<std::string> usage;  // each without the command's name
  struct Example {
    std::string command;
    std::string purpose;
  };
  std::vector<Example> examples;
  // A list that follows the options, for the syntax that their values have.
  struct Glossary {
    std::string heading;
    std::vector<std::pair<std::string, std::string>> meanings;
  };
  std::vector<Glossary> glossaries = {};
};

struct Operands {
  std::vector<std::string> positional;
  std::optional<std::vector<std::string>> after_dashes;  // what follows "--", untouched

  // Both, for a command to which "--" only ends the flags.
  [[nodiscard]] std::vector<std::string> all() const;
};

class CommandLine {
 public:
  explicit CommandLine(Synopsis synopsis);

  // In --help, the options that are declared from now on stand under this heading.
  void heading(std::string text);
  // `names` is "long", "long,s" or ",s". The variables must outlive run().
  void flag(std::string names, std::string help, bool& value);
  void option(std::string names, std::string placeholder, std::string help,
              std::optional<std::string>& value);
  void option(std::string names, std::string placeholder, std::string help,
              std::optional<std::uint64_t>& value);
  // May be repeated.
  void option(std::string names, std::string placeholder, std::string help,
              std::vector<std::string>& values);
  // A flag that ends a group: the options that were declared before it may then be given again.
  void separator(std::string names, std::string help, std::function<void()> end_group);

  // Parses, calls `body` and returns the exit status: its result, 1 if it throws, 2 for a
  // UsageError. Answers --help and --version itself.
  int run(int argc, const char* const* argv, const std::function<int(const Operands&)>& body);

 private:
  struct Option {
    std::string names;
    std::string placeholder;  // empty for a flag
    std::string help;
    bool repeats = false;
    std::function<void(const std::string&)> store;
    bool is_separator = false;
  };

  Operands parse(std::vector<std::string> words);
  [[nodiscard]] std::string help_text() const;

  Synopsis synopsis_;
  std::vector<Option> options_;
  std::map<std::size_t, std::string> headings_;  // by the index of the first option below each
};

}  // namespace sdt
