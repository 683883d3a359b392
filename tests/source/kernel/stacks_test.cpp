// Stacks without frame pointers, of processes that have ended by the time that they are read.
#include <algorithm>

#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

class KernelStacks : public KernelTest {
 protected:
  // The functions of the one event's stack, innermost first.
  [[nodiscard]] Texts functions() const {
    const Texts found = records("event");
    EXPECT_EQ(found.size(), 1U);
    Texts names;
    const std::string line = found.empty() ? "" : found[0];
    for (auto at = line.find("{\"function\""); at != std::string::npos;
         at = line.find("{\"function\"", at + 1)) {
      names.push_back(member(line.substr(at), "function"));
    }
    return names;
  }

  // Those of the fixture's own.
  [[nodiscard]] Texts own_functions() const {
    Texts names = functions();
    std::erase_if(names,
                  [](const auto& name) { return !name.starts_with("maze::") && name != "main"; });
    for (std::string& name : names) name = name.substr(0, name.find('('));
    return names;
  }

  [[nodiscard]] bool is_cut() const {
    return contains(records("event").at(0), "\"stack_truncated\":true");
  }

  void expect_every_scene(const std::string& program) const {
    const struct {
      const char* scene;
      Texts want;
    } cases[] = {
        {"inlined", {"maze::leaf", "maze::inlined", "maze::holder", "main"}},
        {"realigned", {"maze::leaf", "maze::realigned", "main"}},
        {"library", {"maze::leaf", "maze::compare", "main"}},
        {"thread", {"maze::leaf", "maze::worker"}},
        {"signal", {"maze::leaf", "maze::handler", "maze::fault", "main"}},
    };
    for (const auto& c : cases) {
      trace({"--stack", "-e", "walk:here", "--", program, c.scene});
      EXPECT_EQ(own_functions(), c.want) << c.scene;
      EXPECT_FALSE(is_cut()) << c.scene;
    }
  }
};

TEST_F(KernelStacks, ThroughInliningLibrariesThreadsAndSignals) {
  expect_every_scene(copy("kernel/stacks"));
  EXPECT_TRUE(member(records("event").at(0), "source").starts_with("stacks.cpp:"));
}

TEST_F(KernelStacks, OfAnI386Target) {
  REQUIRE_FILE(fixture("kernel/stacks-i386"));
  expect_every_scene(copy("kernel/stacks-i386"));
}

TEST_F(KernelStacks, ByFramePointerWhereThereAreNoTables) {
  trace({"--stack", "-e", "walk:here", "--", copy("kernel/stacks-no-tables"), "shallow"});
  EXPECT_EQ(own_functions(),
            (Texts{"maze::leaf", "maze::descend", "maze::descend", "maze::descend", "main"}));
}

TEST_F(KernelStacks, OneThatIsTooDeepSaysSo) {
  trace({"--stack", "-e", "walk:here", "--", copy("kernel/stacks"), "deep"});
  const Texts names = functions();
  EXPECT_GT(names.size(), 200U);
  EXPECT_EQ(std::count(names.begin(), names.end(), "maze::descend(int)"), std::ssize(names) - 1);
  EXPECT_TRUE(is_cut());
}

TEST_F(KernelStacks, OfAShortProcessThatWeDidNotStart) {
  const std::string program = copy("kernel/stacks");
  const auto tracer = start_tracer({"--stack", program});
  run({program, "library"});
  interrupt(*tracer);
  EXPECT_EQ(own_functions(), (Texts{"maze::leaf", "maze::compare", "main"}));
  EXPECT_EQ(functions().back(), "_start");
}

}  // namespace
}  // namespace sdt::test
