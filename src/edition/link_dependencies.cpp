#include "edition/link_dependencies.h"

#include <filesystem>

#include "base/destination.h"
#include "base/files.h"

namespace sdt {
namespace {

constexpr std::string_view kDependencyOption = "--dependency-file";

std::string escaped_for_make(std::string_view path) {
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '#') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

}  // namespace

Words divert_link_dependencies(const CompileCommand& command, const std::string& path) {
  if (command.linker_values(kDependencyOption).empty()) return {};
  return {"-Xlinker", std::string(kDependencyOption) + "=" + path};
}

void write_link_dependencies(const CompileCommand& command, const std::string& diverted,
                             const std::string& output, Words inputs) {
  const Words files = command.linker_values(kDependencyOption);
  if (files.empty()) return;
  const std::string temporary = std::filesystem::path(diverted).remove_filename();
  // Targets end in a colon, and the compiler's own temporary files are gone.
  for (const std::string& word : split_words(read_file(diverted))) {
    if (file_id_at(word) && !word.starts_with(temporary)) inputs.push_back(word);
  }
  std::string rule = escaped_for_make(output) + ":";
  std::string empty_rules;  // so that make survives the removal of an input
  for (const std::string& input : inputs) {
    rule += " \\\n  " + escaped_for_make(input);
    empty_rules += "\n" + escaped_for_make(input) + ":\n";
  }
  replace_file(files.back(), rule + "\n" + empty_rules);
}

}  // namespace sdt
