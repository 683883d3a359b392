// The README and the tutorial, followed from top to bottom.
#include <gtest/gtest.h>

#include "docs/runner.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

// Without root, as the pages promise. As root, the same commands get the kernel engine.
void follow_as_each_user(const std::string& page, const std::string& example) {
  follow(read_page(page), {.files = {example}, .unprivileged = true});
  if (wants_full_matrix()) follow(read_page(page), {.files = {example}});
}

TEST(Readme, PrintsWhatItShows) { follow_as_each_user("README.md", build_path("examples/server")); }

TEST(Tutorial, PrintsWhatItShows) {
  follow_as_each_user("docs/tutorial.md", source_path("examples/server.cpp"));
}

}  // namespace
}  // namespace sdt::test
