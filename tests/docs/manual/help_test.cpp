// `sdt-trace --help` has headings between its flags. What is made from it must still get them all.
#include <gmock/gmock.h>

#include <regex>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

std::vector<std::string> flags_in_help() {
  const std::regex row("  (?:-., )?(--[a-z-]+).*");
  std::vector<std::string> flags;
  for (const std::string& line : lines(output_of({tool("sdt-trace"), "--help"}))) {
    if (std::smatch match; std::regex_match(line, match, row)) flags.push_back(match[1]);
  }
  EXPECT_THAT(flags, testing::IsSupersetOf({"--probe", "--latency", "--pid", "--version"}));
  return flags;
}

TEST(TraceHelp, CompletionOffersTheFlagsOfEveryGroup) {
  const std::string script = R"(source "$0"; COMP_LINE="$1 --"; COMP_POINT=${#COMP_LINE}
                                _sdt_complete "$1"; printf '%s\n' "${COMPREPLY[@]}" | sort -u)";
  EXPECT_THAT(lines(output_of({"bash", "-c", script, source_path("packaging/completion.bash"),
                               tool("sdt-trace")})),
              testing::UnorderedElementsAreArray(flags_in_help()));
}

TEST(TraceHelp, TheManPageHasTheGroupsAndEveryFlag) {
  REQUIRE_PROGRAM("help2man");
  const Scratch scratch;
  output_of({source_path("packaging/make-man-page"), tool("sdt-trace"), scratch / "page.gz"});
  const std::string page =
      std::regex_replace(output_of({"zcat", scratch / "page.gz"}), std::regex(R"(\\f.|\\)"), "");
  EXPECT_THAT(page, HasSubstr(".SS \"Timing:\"\n.TP\n--latency END\n"));
  for (const std::string& flag : flags_in_help()) {
    EXPECT_THAT(page, testing::ContainsRegex("\\.TP\n(-., )?" + flag + "[ \n]"));
  }
}

}  // namespace
}  // namespace sdt::test
