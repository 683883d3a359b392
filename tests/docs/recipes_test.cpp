// docs/recipes.md, and the checks of the same programs that would not teach a reader anything.
#include "docs/runner.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

// Each in a shell of its own, since a reader may try any one alone. Short of the full matrix, only
// the sections with `sampled` in their headings.
void follow_each(const std::string& page, bool unprivileged, std::string_view sampled = "") {
  for (const Section& section : read_page(page)) {
    if (!wants_full_matrix() && section.heading.find(sampled) == std::string::npos) continue;
    follow({section},
           {.files = {source_path("tests/docs/servers.sh")}, .unprivileged = unprivileged});
  }
}

TEST(Recipes, GiveTheirAnswers) { follow_each("docs/recipes.md", false); }
TEST(Recipes, GiveThemWithoutRoot) { follow_each("docs/recipes.md", true, "Slow PostgreSQL"); }
TEST(Runtimes, BehaveAsDescribed) { follow_each("tests/docs/runtimes.md", false); }
TEST(Runtimes, BehaveSoWithoutRoot) { follow_each("tests/docs/runtimes.md", true, "without root"); }

}  // namespace
}  // namespace sdt::test
