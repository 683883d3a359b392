// sdt-edition: checks which flags go with the verb, and carries it out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sdt {

struct EditionOptions {
  std::vector<std::string> operands;  // the verb comes first
  std::vector<std::string> after_dashes;
  std::vector<std::string> calls;
  std::vector<std::string> marches;
  std::optional<std::string> output;
  std::optional<std::uint64_t> jobs;
  std::optional<std::string> edition;
  std::optional<std::string> argv0;
  bool table = false;
  bool json = false;
};

// After `run FILE`, every word is the program's: this puts "--" before FILE.
std::vector<const char*> with_program_set_apart(int argc, char** argv);

void edition_command(const EditionOptions& options);

}  // namespace sdt
