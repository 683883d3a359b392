// Every link of the manual leads somewhere, both in the checkout and where the manual is installed.
#include <gmock/gmock.h>

#include <cctype>
#include <filesystem>
#include <map>
#include <regex>
#include <set>

#include "base/files.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

namespace fs = std::filesystem;

struct LinkedPage {
  std::set<std::string> anchors;
  std::vector<std::string> links;
};

// As GitHub makes it: lower case, with hyphens for spaces, and without other punctuation.
std::string anchor_of(const std::string& heading) {
  std::string anchor;
  for (const unsigned char c : heading) {
    if (c == ' ') anchor += '-';
    if (std::isalnum(c) || c == '-' || c == '_') anchor += static_cast<char>(std::tolower(c));
  }
  return anchor;
}

LinkedPage read_links(const fs::path& path) {
  static const std::regex fence(" *```.*");
  static const std::regex heading("#+ (.*)");
  static const std::regex code_or_link(R"(`[^`]*`|\]\(([^)]+)\))");
  LinkedPage page;
  bool is_code = false;
  for (const std::string& line : lines(read_file(path))) {
    if (std::regex_match(line, fence)) is_code = !is_code;
    if (is_code) continue;
    if (std::smatch match; std::regex_match(line, match, heading)) {
      page.anchors.insert(anchor_of(match[1]));
    }
    for (std::sregex_iterator each(line.begin(), line.end(), code_or_link), end; each != end;
         ++each) {
      if ((*each)[1].matched) page.links.push_back((*each)[1]);
    }
  }
  return page;
}

// The dead links of README.md and docs/ under `root`, and the pages that nothing links to.
std::vector<std::string> link_faults(const fs::path& root) {
  std::map<fs::path, LinkedPage> pages = {{"README.md", read_links(root / "README.md")}};
  for (const auto& entry : fs::recursive_directory_iterator(root / "docs")) {
    if (entry.path().extension() == ".md") pages[fs::relative(entry, root)] = read_links(entry);
  }
  std::vector<std::string> faults;
  std::set<fs::path> linked = {"README.md"};
  for (const auto& [path, page] : pages) {
    for (const std::string& link : page.links) {
      if (link.find("://") != std::string::npos) continue;
      const auto hash = link.find('#');
      const fs::path target =
          hash == 0 ? path : (path.parent_path() / link.substr(0, hash)).lexically_normal();
      if (target != path) linked.insert(target);
      const bool is_alive =
          hash == std::string::npos
              ? fs::exists(root / target)
              : pages.contains(target) && pages.at(target).anchors.contains(link.substr(hash + 1));
      if (!is_alive) faults.push_back(path.string() + ": " + link);
    }
  }
  for (const auto& [path, page] : pages) {
    if (!linked.contains(path)) faults.push_back(path.string() + ": nothing links here");
  }
  return faults;
}

TEST(Links, DeadOnesAreFound) {
  const Scratch scratch;
  scratch.write("README.md", "[a](docs/a.md#the--p-flag) [b](docs/b.md) ![c](docs/c.svg)\n");
  scratch.write("docs/a.md",
                "# The `-p` flag\n[up](../README.md) [here](#gone) `f[1](x)`\n"
                "```\n# Gone\n[code](none.md)\n```\n");
  scratch.write("docs/deep/alone.md", "[a](../a.md#other)\n");
  EXPECT_THAT(link_faults(scratch.path()),
              testing::UnorderedElementsAre("README.md: docs/b.md", "README.md: docs/c.svg",
                                            "docs/a.md: #gone", "docs/deep/alone.md: ../a.md#other",
                                            "docs/deep/alone.md: nothing links here"));
}

TEST(Links, NoneIsDeadInTheCheckout) {
  EXPECT_THAT(link_faults(source_path("")), testing::IsEmpty());
}

TEST(Links, NoneIsDeadInAnInstallation) {
  const Scratch prefix;
  output_of({"cmake", "--install", build_path(""), "--prefix", prefix.path()});
  EXPECT_THAT(link_faults(prefix / "share/doc/sdt"), testing::IsEmpty());
}

}  // namespace
}  // namespace sdt::test
