// What each verb of sdt-edition does.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sdt {

struct TwinRequest {
  std::string input;
  std::string output;
  std::vector<std::string> functions;
};
void make_twin_file(const TwinRequest& request);

struct BuildRequest {
  std::vector<std::string> marches;
  std::optional<std::string> output;  // else that of the command
  std::vector<std::string> command;
  unsigned jobs = 1;
};
void build_editions(const BuildRequest& request);

void list_editions(const std::string& path, bool as_table);

// With no edition named, each takes the best for this CPU.
void apply_edition(const std::string& path, const std::optional<std::string>& edition);
[[noreturn]] void run_edition(const std::string& path, const std::optional<std::string>& edition,
                              const std::vector<std::string>& argv);

}  // namespace sdt
