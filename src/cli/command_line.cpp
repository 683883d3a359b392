#include "cli/command_line.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <boost/program_options/cmdline.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cerrno>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/memory_bound.h"
#include "base/messages.h"
#include "base/text.h"
#include "base/truncation.h"

namespace sdt {
namespace {

namespace po = boost::program_options;

std::string long_name(const std::string& names) { return names.substr(0, names.find(',')); }

std::string short_flag(const std::string& names) {
  const auto comma = names.find(',');
  return comma == std::string::npos ? "" : "-" + names.substr(comma + 1);
}

// What Boost calls the option in its results.
std::string option_key(const std::string& names) {
  return long_name(names).empty() ? short_flag(names) : long_name(names);
}

// "-e, --probe", "--table" or "-G".
std::string spelled(const std::string& names) {
  if (long_name(names).empty()) return short_flag(names);
  return (short_flag(names).empty() ? "" : short_flag(names) + ", ") + "--" + long_name(names);
}

// help2man makes a subsection of the first, and a tagged paragraph of the second.
std::string help_heading(const std::string& text) { return fmt::format("\n{}:\n", text); }

std::string help_row(const std::string& term, const std::string& meaning) {
  return fmt::format("  {:<24}  {}\n", term, meaning);
}

int print(const std::string& text) {
  if (!write_all(STDOUT_FILENO, text)) throw system_error("standard output", "write", errno);
  return 0;
}

// After `2>&-`, the next file that we open would get our messages. A placeholder fails every read
// and write as a closed descriptor does, and is closed again in the programs that we start.
void reserve_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/", O_PATH | O_CLOEXEC);
  }
}

}  // namespace

std::vector<std::string> Operands::all() const {
  std::vector<std::string> words = positional;
  if (after_dashes) words.insert(words.end(), after_dashes->begin(), after_dashes->end());
  return words;
}

CommandLine::CommandLine(Synopsis synopsis) : synopsis_(std::move(synopsis)) {}

void CommandLine::heading(std::string text) { headings_[options_.size()] = std::move(text); }

void CommandLine::flag(std::string names, std::string help, bool& value) {
  options_.push_back({std::move(names), "", std::move(help), true,
                      [&value](const std::string&) { value = true; }});
}

void CommandLine::option(std::string names, std::string placeholder, std::string help,
                         std::optional<std::string>& value) {
  options_.push_back({std::move(names), std::move(placeholder), std::move(help), false,
                      [&value](const std::string& text) { value = text; }});
}

void CommandLine::option(std::string names, std::string placeholder, std::string help,
                         std::optional<std::uint64_t>& value) {
  auto store = [&value, subject = spelled(names)](const std::string& text) {
    value = parse_unsigned(text);
    if (value) return;
    throw UsageError({.subject = subject,
                      .cause = fmt::format("'{}' is not a whole number", text),
                      .remedy = "give decimal digits only"});
  };
  options_.push_back({std::move(names), std::move(placeholder), std::move(help), false, store});
}

void CommandLine::option(std::string names, std::string placeholder, std::string help,
                         std::vector<std::string>& values) {
  options_.push_back({std::move(names), std::move(placeholder), std::move(help), true,
                      [&values](const std::string& text) { values.push_back(text); }});
}

void CommandLine::separator(std::string names, std::string help, std::function<void()> end_group) {
  options_.push_back({std::move(names), "", std::move(help), true,
                      [end = std::move(end_group)](const std::string&) { end(); }, true});
}

Operands CommandLine::parse(std::vector<std::string> words) {
  Operands operands;
  if (const auto dashes = std::find(words.begin(), words.end(), "--"); dashes != words.end()) {
    operands.after_dashes.emplace(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }

  po::options_description known;
  std::vector<std::string> long_flags;
  for (const Option& option : options_) {
    known.add_options()(option.names.c_str(), new po::untyped_value(option.placeholder.empty()));
    if (!long_name(option.names).empty()) long_flags.push_back("--" + long_name(option.names));
  }
  const std::string see_help = fmt::format("see `{} --help`", synopsis_.name);
  std::vector<po::option> parsed;
  try {
    // An abbreviation that works today would break when a later release adds a flag.
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    parsed = po::command_line_parser(words).options(known).style(style).run().options;
  } catch (const po::unknown_option& error) {
    const auto near = near_names(error.get_option_name(), long_flags);
    throw UsageError({.cause = error.what(),
                      .remedy = near.empty() ? see_help : "did you mean " + near.front() + "?"});
  } catch (const po::error& error) {
    throw UsageError({.cause = error.what(), .remedy = see_help});
  }

  std::set<std::string> seen;
  for (const po::option& given : parsed) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    const auto option = std::find_if(options_.begin(), options_.end(), [&](const Option& each) {
      return option_key(each.names) == given.string_key;
    });
    if (option == options_.end()) {
      operands.positional.push_back(value);
    } else if (seen.insert(given.string_key).second || option->repeats) {
      option->store(value);
      for (auto each = options_.begin(); option->is_separator && each != option; ++each) {
        seen.erase(option_key(each->names));
      }
    } else {
      throw UsageError(
          {.subject = spelled(option->names), .cause = "given twice", .remedy = "give it once"});
    }
  }
  return operands;
}

std::string CommandLine::help_text() const {
  std::string text;
  for (const auto& usage : synopsis_.usage) {
    text += fmt::format("{} {} {}\n", text.empty() ? "Usage:" : "  or: ", synopsis_.name, usage);
  }
  text += fmt::format("\n{}\n\nOptions:\n", synopsis_.summary);
  for (std::size_t i = 0; i < options_.size(); ++i) {
    if (headings_.contains(i)) text += help_heading(headings_.at(i));
    const Option& option = options_[i];
    text += help_row(spelled(option.names) + " " + option.placeholder, option.help);
  }
  for (const auto& glossary : synopsis_.glossaries) {
    text += help_heading(glossary.heading);
    for (const auto& [term, meaning] : glossary.meanings) text += help_row(term, meaning);
  }
  text += "\nExamples:\n";
  for (const auto& example : synopsis_.examples) {
    text += fmt::format("  {}\n      {}\n", example.command, example.purpose);
  }
  return text;
}

int CommandLine::run(int argc, const char* const* argv,
                     const std::function<int(const Operands&)>& body) {
  reserve_standard_descriptors();
  survive_truncated_files();
  set_program_name(synopsis_.name);
  bool help = false;
  bool version = false;
  const bool h_is_taken = std::any_of(options_.begin(), options_.end(), [](const Option& option) {
    return short_flag(option.names) == "-h";
  });
  flag(h_is_taken ? "help" : "help,h", "show this help", help);
  flag("version", "show the version", version);
  try {
    const Operands operands = parse({argv + std::min(argc, 1), argv + argc});
    if (help) return print(help_text());
    if (version) return print(fmt::format("{} {}\n", synopsis_.name, SDT_VERSION));
    return body(operands);
  } catch (const UsageError& error) {
    report_error(error);
    return 2;
  } catch (const Error& error) {
    report_error(error);
  } catch (const std::bad_alloc&) {
    report_error(out_of_memory());
  } catch (const std::exception& error) {
    note(error.what());
  }
  return 1;
}

}  // namespace sdt
