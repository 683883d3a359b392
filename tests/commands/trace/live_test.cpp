// The live view, on a terminal and off one.
#include <csignal>
#include <regex>

#include "commands/trace/traced_shop.h"
#include "support/terminal.h"

namespace sdt::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::Le;
using testing::Not;
using testing::SizeIs;

constexpr std::string_view kHome = "\x1b[H";
constexpr std::string_view kLeave = "\x1b[?25h\x1b[?1049l";
const Command kLive = {"-e", "shop:request", "--by", "path", "--live", "--interval", "0.1"};

// The lines of the last picture that is whole.
std::vector<std::string> picture(const std::string& shown) {
  const std::size_t end = shown.rfind(kHome);
  const std::size_t start = end == std::string::npos ? end : shown.rfind(kHome, end - 1);
  if (start == std::string::npos) return {};
  static const std::regex control("\x1b\\[[0-9?]*[A-Za-z]|\r");
  return lines(std::regex_replace(shown.substr(start, end - start), control, ""));
}

bool comes_to_show(Terminal& terminal, const std::string& text) {
  return eventually([&] {
    return testing::Value(picture(terminal.shown()), testing::Contains(HasSubstr(text)));
  });
}

TEST_P(Questions, TheLiveViewFitsTheTerminalFollowsItsSizeAndRestoresIt) {
  Terminal terminal;
  terminal.resize(8, 44);
  Child child(terminal.controlling(on_shop(kLive, "lines"), ">&3"));
  for (int i = 10; i < 30; ++i) child.send(std::to_string(i) + std::string(60, '-') + "\n");
  child.send("\x1b]0;top\n\x1b]0;top\n");
  ASSERT_TRUE(comes_to_show(terminal, "6 of 21 rows")) << terminal.shown();
  EXPECT_THAT(picture(terminal.shown()), testing::AllOf(SizeIs(8), Each(SizeIs(Le(44U)))));
  EXPECT_THAT(picture(terminal.shown())[1], HasSubstr("RATE"));

  terminal.resize(30, 120);
  ASSERT_TRUE(comes_to_show(terminal, "21 of 21 rows"));
  EXPECT_THAT(picture(terminal.shown()).back(), HasSubstr(std::string(60, '-')));

  terminal.type_ctrl_c();
  ASSERT_TRUE(eventually([&] {
    const std::size_t left = terminal.shown().find(kLeave);
    return left != std::string::npos && terminal.shown().find("29---", left) != std::string::npos;
  })) << "the totals stay on the ordinary screen";
  EXPECT_THAT(terminal.shown(), Not(HasSubstr("\x1b]")));
  child.finish();
}

TEST_P(Questions, TheLiveViewLeavesTheTerminalWhenItIsEnded) {
  const Command no_core = {"sh", "-c", R"(ulimit -c 0; exec "$@")", "sh"};
  for (const int signal : {SIGTERM, SIGHUP, SIGQUIT}) {
    Terminal terminal;
    Child child(terminal.controlling(no_core + on_shop(kLive, "lines"), ">&3"));
    child.send("one\n");
    ASSERT_TRUE(comes_to_show(terminal, "one"));
    child.signal(signal);
    EXPECT_TRUE(eventually([&] { return terminal.shown().find(kLeave) != std::string::npos; }))
        << signal;
    child.finish();
  }
}

TEST_P(Questions, OffATerminalTheLiveViewIsPlainTables) {
  Child child(on_shop(kLive, "lines"));
  child.send("one\n");
  child.await_out("one\n");
  child.send("one\n");
  const Result result = child.finish();
  EXPECT_THAT(result.out, HasSubstr("RATE"));
  EXPECT_THAT(result.out, testing::EndsWith("    2  shop:request  one\n"));
  EXPECT_THAT(result.out, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace sdt::test
