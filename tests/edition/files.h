// What the tests of both kinds of edition do to files.
#pragma once

#include "base/destination.h"
#include "base/files.h"
#include "commands/markers/listing.h"
#include "edition/elf_image.h"

namespace sdt::test {

inline Result edition_tool(const Command& arguments, const RunOptions& options = {}) {
  return run(Command{tool("sdt-edition")} + arguments, options);
}

inline json editions_of(const std::string& path) {
  return json::parse(output_of({tool("sdt-edition"), "list", path}));
}

inline std::string edition_source(const std::string& name) {
  return source_path("fixtures/edition/" + name);
}

// Adds one to a byte of a section; a negative position counts from its end.
inline void damage(const std::string& path, const std::string& section, std::int64_t position) {
  std::string bytes = read_file(path);
  const ElfImage image(bytes, path);
  const Elf64_Shdr header = image.sections().at(image.find(section).value());
  ++bytes.at(header.sh_offset + (position < 0 ? header.sh_size : 0) + position);
  replace_file(path, bytes);
}

// The command fails with `cause`, and leaves the file as it was.
inline void expect_untouched(const Command& arguments, const std::string& path,
                             const std::string& cause) {
  const std::string before = read_file(path);
  expect_refusal(edition_tool(arguments), 1, cause);
  EXPECT_TRUE(read_file(path) == before);
}

}  // namespace sdt::test
