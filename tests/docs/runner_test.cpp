// A runner that let everything pass would keep no page true.
#include "docs/runner.h"

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include "docs/comparison.h"
#include "support/environment.h"
#include "support/run.h"

namespace sdt::test {
namespace {

TEST(PageRunner, ComparesAnswersAndNotMeasurements) {
  const struct {
    const char* why;
    const char* comments;
    const char* shown;
    const char* printed;
    bool want;
  } cases[] = {
      {"a count", "", "177 fib", "178 fib", false},
      {"a line too many", "", "a", "a\nb", false},
      {"a line too few", "", "a\nb", "a", false},
      {"lines left out", "", "a\n...\nd", "a\nb\nc\nd", true},
      {"after lines left out", "", "...\nd", "d\ne", false},
      {"an event", "", "0.000001 1 1 12ms p=0x10", " 3.141592  77  78  1.5s  p=0xff", true},
      {"a latency's bars", "", "[1ms, 2ms) 3 ##", "[0, 1us) 1 #\n[2us, 4us) 2 ##", true},
      {"the bars of sizes", "", "[1, 2) 3 ##", "[1, 2) 4 ##", false},
      {"a message left out", "", "a", "sdt-trace: tracing\na", true},
      {"a message that is missing", "", "sdt-trace: no events", "", false},
      {"order", "", "a\nb", "b\na", false},
      {"any order", "<!-- any order -->\n", "a\nb", "b\na", true},
      {"any order, other lines", "<!-- any order -->\n", "a\n...", "b\nc", false},
      {"what varies", "<!-- varies: n=\\d+ -->\n", "n=1 m=2", "n=33 m=2", true},
      {"beside what varies", "<!-- varies: n=\\d+ -->\n", "n=1 m=2", "n=1 m=3", false}};
  for (const auto& c : cases) {
    const auto page =
        parse_page(c.comments + std::string("```console\n$ x\n") + c.shown + "\n```\n", "page");
    EXPECT_EQ(is_as_shown(page.at(0).steps.at(0), c.printed), c.want) << c.why;
  }
}

TEST(PageRunner, RefusesCommandsThatItWouldNotRun) {
  for (const char* page : {"```sh\nls\n```\n", "```console\n# ls\n```\n", "```console\n$ ls\n",
                           "<!-- not run -->\n", "<!-- meanwile: ls -->\n"}) {
    EXPECT_THROW(parse_page(page, "page"), std::runtime_error) << page;
  }
}

TEST(PageRunner, SavesFilesRunsJobsAndInterruptsTheTracer) {
  const auto page = parse_page(R"(
```c
// ticks.c
#include <sdt/probe.h>
#include <stdio.h>
int main(void) {
  puts("ready"), fflush(stdout);
  for (int c; (c = getchar()) != EOF;) {
    SDT_PROBE(ticks, letter, c);
    fclose(fopen("seen", "w"));
  }
}
```
<!-- run: mkfifo letters -->
```console
$ cc ticks.c \
    -o ticks
$ ./ticks <>letters &
ready
$ pid=$!
```
<!-- meanwhile: printf A >letters; until [ -e seen ]; do sleep 0.01; done -->
```console
$ sdt-trace -e ticks:letter --by c -p $pid
^C
COUNT  PROBE         C
    1  ticks:letter  65
```
)",
                               "page");
  follow(page);
  follow(page, {.unprivileged = true});
}

TEST(PageRunner, FailsAtAWrongAnswerOrStatus) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("ip");
  EXPECT_NONFATAL_FAILURE(follow(parse_page("```console\n$ echo 1\n2\n```\n", "page")), "page:2");
  EXPECT_NONFATAL_FAILURE(follow(parse_page("```console\n$ false\n```\n", "page")), "status 1");
}

}  // namespace
}  // namespace sdt::test
