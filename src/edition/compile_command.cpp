#include "edition/compile_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr int kDeepestResponseFile = 16;

constexpr std::string_view kLaunchers = "ccache sccache distcc icecc";
constexpr std::string_view kSourceEndings = "c i cc cp cxx cpp CPP c++ C ii s S sx";
constexpr std::string_view kFlagsWithValue =
    "-o -x -I -D -U -L -l -B -T -u -z -e -A -MF -MT -MQ -MJ -include -imacros -isystem -iquote "
    "-idirafter -iprefix -isysroot -iwithprefix -iwithprefixbefore -include-pch -Xlinker "
    "-Xassembler -Xpreprocessor -Xclang -mllvm -target --sysroot --param -specs";
constexpr std::string_view kCodelessFlags = "-E -M -MM -fsyntax-only --version";
// From -gsplit-dwarf on, each writes a file that is named after the object, and ours are temporary.
constexpr std::string_view kUnsupportedFlags =
    "-S -r - -gsplit-dwarf --coverage -ftest-coverage -fprofile-arcs -fprofile-generate";

bool is_among(std::string_view word, std::string_view list) {
  const auto words = split(list, ' ');
  return std::find(words.begin(), words.end(), word) != words.end();
}

Words expand_response_files(const Words& words, int depth = 0) {
  Words expanded;
  for (const std::string& word : words) {
    if (!word.starts_with('@')) {
      expanded.push_back(word);
    } else if (depth == kDeepestResponseFile) {
      throw Error({.subject = word, .cause = "response files include each other without end"});
    } else {
      append_words(expanded,
                   expand_response_files(split_words(read_file(word.substr(1))), depth + 1));
    }
  }
  return expanded;
}

CompileCommand::Role role_of_input(std::string_view path, bool has_language) {
  const auto ending = path.substr(path.rfind('.') + 1);
  if (has_language || is_among(ending, kSourceEndings)) return CompileCommand::Role::kSource;
  return is_among(ending, "o obj lo") ? CompileCommand::Role::kObject
                                      : CompileCommand::Role::kLibrary;
}

CompileCommand::Role role_of_flag(std::string_view flag) {
  if (flag.starts_with("-l")) return CompileCommand::Role::kLibrary;
  return flag.starts_with("-M") || flag.starts_with("-Wp,-M")
             ? CompileCommand::Role::kDependencyFlag
             : CompileCommand::Role::kFlag;
}

bool may_hold_code(const CompileCommand::Item& item) {
  const std::string& word = item.words.back();
  return item.role == CompileCommand::Role::kSource || item.role == CompileCommand::Role::kObject ||
         item.words.front().starts_with("-l") || word.ends_with(".a") ||
         word.find(".a,") != std::string::npos;
}

}  // namespace

bool makes_no_code(const Words& command) {
  std::string_view former;
  for (const std::string& word : command) {
    const bool is_question =
        word.starts_with("-print-") || is_among(word, "-dumpmachine -dumpversion -dumpfullversion");
    const bool is_value = is_among(std::exchange(former, word), kFlagsWithValue);
    if (!is_value && (is_question || is_among(word, kCodelessFlags))) return true;
  }
  return false;
}

std::string with_ending(std::string_view path, std::string_view ending) {
  const std::string_view name = base_name(path);
  path.remove_suffix(name.size() - std::min(name.rfind('.'), name.size()));
  return std::string(path).append(ending);
}

CompileCommand CompileCommand::parse(const Words& given) {
  const Words words = expand_response_files(given);
  CompileCommand command;
  std::size_t next = 0;
  while (next < words.size()) {
    command.compiler.push_back(words[next++]);
    if (!is_among(base_name(command.compiler.back()), kLaunchers)) break;
  }
  std::string language;
  while (next < words.size()) {
    Words item{words[next++]};
    const std::string flag = item.front();
    if (is_among(flag, kFlagsWithValue)) {
      if (next == words.size()) throw UsageError({.subject = flag, .cause = "lacks its value"});
      item.push_back(words[next++]);
    }
    const auto value = [&] { return item.size() == 2 ? item.back() : flag.substr(2); };
    if (is_among(flag, kCodelessFlags) ||
        is_among(flag.substr(0, flag.find('=')), kUnsupportedFlags)) {
      throw UsageError({.subject = flag,
                        .cause = "cannot be used in the command that builds editions",
                        .remedy = "leave it out"});
    }
    if (!flag.starts_with('-')) {
      command.items.push_back({role_of_input(flag, !language.empty()), item, language});
    } else if (flag.starts_with("-o")) {
      command.output = value();
    } else if (flag.starts_with("-x")) {
      language = value() == "none" ? "" : value();
    } else if (flag == "-c") {
      command.compiles_only = true;
    } else if (is_among(flag, "-s -Wl,-s -Wl,--strip-all")) {
      command.strips = true;
    } else if (!flag.starts_with("-march=")) {
      command.items.push_back({role_of_flag(flag), item});
    }
  }
  if (std::none_of(command.items.begin(), command.items.end(), may_hold_code)) {
    throw UsageError({.cause = "the compile command names no source or object file",
                      .remedy = "give the compiler itself, as in `-- cc -O2 main.c`; for a build "
                                "system, see docs/editions.md"});
  }
  const Words sources = command.words_of(Role::kSource);
  if (command.compiles_only && command.output.empty() && !sources.empty()) {
    command.output = with_ending(base_name(sources.front()), ".o");
  }
  return command;
}

Words CompileCommand::words_of(Role role) const {
  Words words;
  for (const Item& item : items) {
    if (item.role == role) append_words(words, item.words);
  }
  return words;
}

bool CompileCommand::has_flag(std::string_view flag) const {
  return std::any_of(items.begin(), items.end(),
                     [&](const Item& item) { return item.words.front() == flag; });
}

Words CompileCommand::Item::linker_arguments() const {
  std::string_view flag = words.front();
  if (flag == "-Xlinker") return {words.back()};
  if (!consume(flag, "-Wl,")) return {};
  const auto arguments = split(flag, ',');
  return {arguments.begin(), arguments.end()};
}

Words CompileCommand::linker_arguments() const {
  Words arguments;
  for (const Item& item : items) append_words(arguments, item.linker_arguments());
  return arguments;
}

Words CompileCommand::linker_values(std::string_view option) const {
  const Words arguments = linker_arguments();
  Words values;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    std::string_view rest = arguments[i];
    // A long option may have one dash or two.
    if (!consume(rest, option) && !consume(rest, option.substr(1))) continue;
    if (rest.empty() && i + 1 < arguments.size()) values.push_back(arguments[++i]);
    if (consume(rest, "=")) values.emplace_back(rest);
  }
  return values;
}

bool CompileCommand::uses_lto() const {
  bool is_on = false;
  for (const std::string& flag : words_of(Role::kFlag)) {
    if (flag == "-flto" || flag.starts_with("-flto=")) is_on = true;
    if (flag == "-fno-lto") is_on = false;
  }
  return is_on;
}

}  // namespace sdt
