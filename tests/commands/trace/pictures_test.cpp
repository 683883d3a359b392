// Flame graphs, and timelines that no viewer would open.
#include <regex>

#include "base/files.h"
#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

class Pictures : public testing::Test {
 protected:
  // The stack under `seldom` has one hit in 100,001, and a key that is no friend of XML.
  std::string draw(const Command& flags) {
    const std::string source = scratch_.write("app.c", R"c(
      #include <sdt/probe.h>
      __attribute__((noipa)) void often(void) { SDT_PROBE(app, hit, SDT_ARG(key, "plain"), SDT_ARG(size, 2)); }
      __attribute__((noipa)) void seldom(void) {
        SDT_PROBE(app, hit, SDT_ARG(key, "</metadata><script>window.hacked=1</script>]]>&\t\xff\xef\xbf\xbf"), SDT_ARG(size, 9));
      }
      int main(void) { for (int i = 0; i < 100000; ++i) often(); seldom(); return 0; })c");
    output_of({"gcc", "-O1", "-I", source_path("include"), "-o", scratch_ / "app", source});
    EXPECT_EQ(output_of(tracer_ + flags +
                        Command{"--flame", scratch_ / "flame.svg", "--", scratch_ / "app"}),
              "");
    return read_file(scratch_ / "flame.svg");
  }

  Scratch scratch_;
  Command tracer_ = {tool("sdt-trace"), "--engine", "inprocess"};
};

TEST_F(Pictures, AFlameGraphIsWellFormedAndWeighedAsAsked) {
  REQUIRE_PROGRAM("gcc");
  REQUIRE_PROGRAM("python3");
  const std::string counts = draw({"--stack", "--by", "key"});
  EXPECT_THAT(counts, HasSubstr("<title>often: 100000 hits, 100.00%</title>"));
  EXPECT_EQ(output_of({"python3", "-c",
                       "import sys, xml.dom.minidom as m; "
                       "print(m.parse(sys.argv[1]).getElementsByTagName('script').length)",
                       scratch_ / "flame.svg"}),
            "1\n");
  EXPECT_FALSE(std::regex_search(counts, std::regex("href|src=|url\\(")));
  EXPECT_THAT(draw({"--stack", "--sum", "size"}),
              HasSubstr("<title>main: 200009 size, 100.00%</title>"));
  EXPECT_THAT(draw({"-e", "app:main:*", "-e", "app:often:*", "--tree"}),
              testing::ContainsRegex("<title>main: [0-9.]+[mu]?s, 100.00%</title>"));
}

class InChromium : public Pictures {
 public:
  void TestBody() override {
    REQUIRE_PROGRAM("chromium");
    draw({"--stack", "--by", "key"});
    const std::string page = scratch_.write(
        "page.html",
        R"html(<iframe src="flame.svg" width="1200" height="400"></iframe><pre></pre><script>
      onload = () => {
        const inner = frames[0].document, input = inner.querySelector("input");
        const find = (name) => [...inner.querySelectorAll("#frames g")].find((g) => g.firstChild.textContent.startsWith(name));
        const width = (name) => find(name)?.querySelector("rect").getBBox().width ?? 0;
        const seen = [width("seldom")];
        input.value = "SELD";
        input.dispatchEvent(new Event("input"));
        seen.push(width("seldom"), inner.getElementById("status").textContent.split(",")[0]);
        input.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
        seen.push(width("seldom"), width("often"), width("</metadata><script>"));
        find("all").dispatchEvent(new Event("click"));
        seen.push(Math.round(width("often")), frames[0].hacked ?? "safe");
        document.querySelector("pre").textContent = seen.join("|");
      };</script>)html");
    EXPECT_THAT(
        output_of({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                   "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                   "--allow-file-access-from-files", "--user-data-dir=" + scratch_ / "profile",
                   "--dump-dom", "file://" + page}),
        HasSubstr("<pre>0|3|1 found: 1 hits|1200|0|1200|1200|safe</pre>"));
  }
};

[[maybe_unused]] const bool kHasBrowser =
    wants_full_matrix() &&
    testing::RegisterTest("Pictures", "AThinFrameCanBeFoundAndZoomedToInChromium", nullptr, nullptr,
                          __FILE__, __LINE__,
                          []() -> Pictures* { return new InChromium; }) != nullptr;

TEST_F(Pictures, ATimelineThatIsTooLargeNamesAFilterThatThinsIt) {
  const Command program = {"--", scratch_.copy(fixture("questions/spiky")), "ticks", "1000001"};
  output_of(tracer_ +
            Command{"-e", "spiky:tick", "-e", "spiky:brief", "--show", "", "--record",
                    scratch_ / "ticks.sdt"} +
            program);
  const Command timeline = {
      tool("sdt-trace"), "--from",     scratch_ / "ticks.sdt", "-e", "spiky:tick", "--latency",
      "brief",           "--timeline", scratch_ / "large.json"};
  const std::string warning = run(timeline).err;
  std::smatch advice;
  ASSERT_TRUE(std::regex_search(warning, advice,
                                std::regex("--where '(.*)' would keep the ([0-9]+) longest")))
      << warning;
  const Result thinned = run(timeline + Command{"--where", advice[1], "--count", "--json"});
  EXPECT_THAT(thinned.err, testing::Not(HasSubstr("too many")));
  EXPECT_EQ(column(records(thinned, "count"), "/count"), "[" + advice[2].str() + "]");
}

}  // namespace
}  // namespace sdt::test
