// With SDT_TEST_NO_SKIP set, as in CI, a test that skips fails instead.
#include <gtest/gtest.h>

#include <cstdlib>

namespace {

class SkipsFail : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped()) ADD_FAILURE() << "skipped while SDT_TEST_NO_SKIP is set";
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (std::getenv("SDT_TEST_NO_SKIP") != nullptr) {
    testing::UnitTest::GetInstance()->listeners().Append(new SkipsFail);
  }
  return RUN_ALL_TESTS();
}
