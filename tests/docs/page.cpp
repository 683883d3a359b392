#include "docs/page.h"

#include <fmt/format.h>

#include <regex>
#include <sstream>
#include <stdexcept>

#include "base/files.h"
#include "base/text.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

class Parser {
 public:
  Parser(std::string_view text, std::string name)
      : input_{std::string(text)}, name_(std::move(name)) {}

  std::vector<Section> parse() {
    static const std::regex heading("#+ (.*)");
    static const std::regex comment("<!-- ([a-z ]+)(?:: (.*))? -->");
    static const std::regex fence(" *```(.*)");
    while (next_line()) {
      std::smatch match;
      if (std::regex_match(line_, match, heading)) {
        sections_.push_back({.heading = match[1]});
      } else if (std::regex_match(line_, match, comment)) {
        read_comment(match[1], match[2]);
      } else if (std::regex_match(line_, match, fence)) {
        read_block(match[1]);
      }
    }
    std::erase_if(sections_, [](const Section& section) { return section.steps.empty(); });
    return std::move(sections_);
  }

 private:
  bool next_line() {
    ++number_;
    return static_cast<bool>(std::getline(input_, line_));
  }

  bool next_line_of_block() {
    if (!next_line()) fail("the code block has no end");
    line_.erase(0, indent_);
    return line_ != "```";
  }

  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", name_, number_); }
  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(place() + ": " + cause + "; see tests/docs/runner.h");
  }

  void read_comment(const std::string& word, const std::string& value) {
    Section& section = sections_.back();
    if (word == "needs") {
      for (const auto file : split(value, ' ')) section.needs.emplace_back(file);
    } else if (word == "slow") {
      section.is_slow = true;
    } else if (word == "run") {
      section.steps.push_back({.kind = Step::Kind::hidden, .place = place(), .text = value});
    } else if (word == "meanwhile") {
      next_.meanwhile += value + "\n";
    } else if (word == "varies") {
      next_.varies.push_back(value);
    } else if (word == "any order") {
      next_.is_unordered = true;
    } else if (word == "status") {
      next_.allowed_status = std::stoi(value);
    } else if (word == "not run" && !value.empty()) {
      runs_next_ = false;
    } else {
      fail("the comment means nothing to the runner");
    }
  }

  void read_block(const std::string& language) {
    indent_ = line_.find('`');
    if (language == "console") return read_console();
    static const std::regex named(R"((?:<\?php )?(?://|#|/\*|--) ([\w/-]+\.\w+)(?: \*/)?)");
    Step step{.kind = Step::Kind::save, .place = place()};
    while (next_line_of_block()) {
      std::smatch match;
      if (step.text.empty() && std::regex_match(line_, match, named)) step.file = match[1];
      step.text += line_ + "\n";
    }
    if (!step.file.empty()) {
      sections_.back().steps.push_back(std::move(step));
    } else if (language == "sh" || language == "bash" || language == "shell") {
      fail("commands belong in a console block, where they are tested");
    }
  }

  void read_console() {
    std::vector<Step> steps;
    while (next_line_of_block()) {
      if (line_.starts_with("$ ")) {
        Step& step = steps.emplace_back(next_);
        step.place = place();
        step.text = line_.substr(2);
        while (step.text.ends_with('\\') && next_line_of_block()) step.text += "\n" + line_;
      } else if (steps.empty()) {
        fail("a console block starts with `$ ` and a command");
      } else {
        steps.back().output.push_back(line_);
      }
    }
    std::vector<Step>& all = sections_.back().steps;
    if (runs_next_) all.insert(all.end(), steps.begin(), steps.end());
    next_ = {};
    runs_next_ = true;
  }

  std::istringstream input_;
  std::string name_;
  std::string line_;
  std::size_t number_ = 0;
  std::size_t indent_ = 0;  // of the block, as in a list
  std::vector<Section> sections_ = {Section{}};
  Step next_;  // what comments have said of the next console block
  bool runs_next_ = true;
};

}  // namespace

std::vector<Section> parse_page(std::string_view text, const std::string& name) {
  return Parser(text, name).parse();
}

std::vector<Section> read_page(const std::string& path_in_checkout) {
  return parse_page(read_file(source_path(path_in_checkout)), path_in_checkout);
}

}  // namespace sdt::test
