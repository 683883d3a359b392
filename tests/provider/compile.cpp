#include "provider/compile.h"

#include <set>

#include "base/text.h"
#include "elf/markers.h"
#include "support/environment.h"

namespace sdt::test {

Command strict_flags() {
  return {"-I" + source_path("include"), "-Wall", "-Wextra", "-Wpedantic", "-Werror"};
}

std::string build(const Scratch& scratch, const Command& compiler, const std::string& output) {
  const Command own_flags(compiler.begin() + 1, compiler.end());
  output_of(Command{compiler[0]} + strict_flags() + own_flags + Command{"-o", scratch / output},
            {.directory = scratch.path()});
  return scratch / output;
}

std::vector<Site> sites_of(const std::string& path) {
  auto markers = read_markers(ElfFile(path));
  EXPECT_EQ(markers.warnings, Lines{});
  return std::move(markers.sites);
}

std::string declaration_of(const Site& site) {
  Lines args;
  for (const auto& arg : site.args) {
    args.push_back(arg.name + ":" + std::string(type_name(arg.type)));
    if (arg.length_index) args.back() += "[" + site.args.at(*arg.length_index).name + "]";
    if (arg.capacity != 0) args.back() += "[" + std::to_string(arg.capacity) + "]";
  }
  return probe_name(site) + "(" + join(args, ", ") + ")";
}

Lines declarations_in(const std::string& path) {
  std::set<std::string> found;
  for (const auto& site : sites_of(path)) {
    if (!site.problem) found.insert(declaration_of(site));
  }
  return {found.begin(), found.end()};
}

}  // namespace sdt::test
