// Markers that a uprobe would harm.
#include <gmock/gmock.h>

#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

class MarkerHazards : public testing::Test {
 protected:
  static Result run_on_release(const std::string& release, const Command& command) {
    return run(command, {.env = {"LD_PRELOAD=" + fixture("catalog/libother_release.so"),
                                 "ASAN_OPTIONS=verify_asan_link_order=0", "RELEASE=" + release}});
  }

  [[nodiscard]] Command attach(const std::string& marker) const {
    return {tool("sdt-attach"), "--dry-run", "-e", marker, app_};
  }

  [[nodiscard]] Command trace(const std::string& marker) const {
    return {tool("sdt-trace"), "--engine", "kernel", "-e", marker, "-e", "risky:plain", "--", app_};
  }

  const Scratch scratch_;
  const std::string app_ = scratch_.copy(fixture("catalog/risky_markers"));
};

TEST_F(MarkerHazards, AFiveByteNopIsRefusedWhereTheKernelOverwritesTheRedZone) {
  for (const char* release : {"6.1.0-59-amd64", "6.17.9", "7.3.0"}) {
    EXPECT_THAT(run_on_release(release, attach("risky:wide")).out, HasSubstr("sdt_risky/wide"));
  }
  for (const char* release : {"6.18.0", "7.2.11"}) {
    const Result refused = run_on_release(release, attach("risky:wide"));
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("red zone"));
  }
  EXPECT_THAT(run_on_release("6.18.0", {tool("sdt-list"), app_}).out,
              testing::Not(HasSubstr("red zone")))
      << "other engines can use the site";
}

TEST_F(MarkerHazards, TheKernelEngineSkipsWhatSdtAttachRefuses) {
  REQUIRE_ROOT();
  EXPECT_THAT(run_on_release("6.17.0", trace("risky:wide")).out, HasSubstr("arg1=5"));
  const Result result = run_on_release("6.18.0", trace("risky:*"));
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, testing::ContainsRegex("risky:wide.*red zone"));
  EXPECT_THAT(result.err, testing::ContainsRegex("risky:restartable.*restart it for ever"));
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("risky:plain"), testing::Not(HasSubstr("wide")),
                                         testing::Not(HasSubstr("restartable"))));
  EXPECT_THAT(run(attach("risky:restartable")).err, HasSubstr("restart it for ever"));
}

}  // namespace
}  // namespace sdt::test
