// Other tools see our markers and read their values, and the scripts in kernel-scripts/ work.
#include <glob.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "provider/observe.h"
#include "support/environment.h"
#include "support/tracefs.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsSupersetOf;

// SystemTap wants a kernel's headers even to resolve a script; any kernel's will do.
std::string kernel_headers() {
  glob_t found{};
  const bool any = ::glob("/lib/modules/*/build/.config", 0, nullptr, &found) == 0;
  const std::string path = any ? found.gl_pathv[0] : "";
  ::globfree(&found);
  return path.substr(0, path.rfind('/'));
}

#define REQUIRE_SYSTEMTAP() \
  REQUIRE_PROGRAM("stap");  \
  if (kernel_headers().empty()) GTEST_SKIP() << "needs a linux-headers package"

class Judges : public testing::Test {
 protected:
  // perf names its events for the provider, and they are system-wide.
  const std::string provider_ = "judged" + std::to_string(::getpid());
  const Scratch scratch_;
  const std::string program_ = build(
      scratch_, {"gcc", "-O2", "-Dc=" + provider_, source_path("fixtures/provider/c_types.c")});
};

TEST_F(Judges, ReadelfAgreesOnEveryOperand) {
  const auto result = run({"readelf", "-nW", program_});
  EXPECT_EQ(result.err, "");
  const auto sites = sites_of(program_);
  EXPECT_THAT(lines(result.out), Contains(HasSubstr("Provider: " + provider_)).Times(12));
  for (const auto& site : sites) {
    std::string operands = "    Arguments: ";
    for (const auto& arg : site.args) operands += (&arg == site.args.data() ? "" : " ") + arg.spec;
    EXPECT_THAT(lines(result.out), AllOf(Contains("    Name: " + site.name), Contains(operands)));
  }
}

TEST_F(Judges, SystemTapListsEveryArgument) {
  REQUIRE_SYSTEMTAP();
  const auto probe = "process(\"" + program_ + "\")";
  const auto listed =
      lines(output_of({"stap", "-r", kernel_headers(), "-L", probe + ".mark(\"*\")"},
                      {.env = {"SYSTEMTAP_DIR=" + scratch_ / "cache"}}));
  Lines wanted;
  for (const auto& site : sites_of(program_)) {
    wanted.push_back(probe + ".mark(\"" + site.name + "\")");
    for (std::size_t i = 1; i <= site.args.size(); ++i)
      wanted.back() += " $arg" + std::to_string(i) + ":long";
  }
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(wanted));
}

TEST_F(Judges, BpftraceReadsTheValues) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("bpftrace");
  mount_private_tracefs();
  const auto probe = "usdt:" + program_ + ":" + provider_;
  const auto script =
      probe + R"(:narrow { printf("narrow %d %d %d %d\n", arg0, arg1, arg2, arg3); })" + probe +
      R"(:wide { printf("wide %d %u %ld %lu\n", arg0, arg1, arg2, arg3); })" + probe +
      R"(:places { printf("places %d %d %d %d\n", arg0, arg1, arg2, arg3); })" + probe +
      R"(:strings { printf("strings %s %s\n", str(arg1), str(arg3)); })" + probe +
      R"(:lazy { printf("lazy %d\n", arg0); })";
  EXPECT_THAT(lines(output_of({"bpftrace", "-e", script, "-c", program_})),
              IsSupersetOf({"narrow -8 200 -1600 60000",
                            "wide -320000 4000000000 -6400000000 18000000000000000000",
                            "places -77 88 20 -5", "strings stack body", "lazy 1"}));
}

TEST_F(Judges, PerfReadsTheValues) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("perf");
  mount_private_tracefs();
  const Command perf = {"perf", "--buildid-dir", scratch_ / "cache"};
  const auto group = "sdt_" + provider_;
  output_of(perf + Command{"buildid-cache", "--add", program_});
  for (const char* name : {":wide", ":places", ":lazy"}) {
    EXPECT_EQ(run(perf + Command{"probe", "-x", program_, "--add", group + name}).status, 0);
  }
  const auto recorded = run(perf + Command{"record", "--no-buildid", "--no-bpf-event", "-o",
                                           scratch_ / "data", "-e", group + ":*", program_});
  EXPECT_EQ(run(perf + Command{"probe", "--del", group + ":*"}).status, 0);
  ASSERT_EQ(recorded.status, 0) << recorded;
  EXPECT_THAT(
      output_of(perf + Command{"script", "-i", scratch_ / "data"}),
      AllOf(HasSubstr("arg1=-320000 arg2=4000000000 arg3=-6400000000 arg4=18000000000000000000"),
            HasSubstr("arg1=-77 arg2=88 arg3=20 arg4=-5"), ContainsRegex("lazy: .* arg1=1")));
}

class ShopScripts : public testing::Test {
 protected:
  static std::string script(const std::string& name) {
    return source_path("kernel-scripts/" + name);
  }

  const Scratch scratch_;
  const std::string shop_ = scratch_.copy(build_path("examples/shop"));
};

TEST_F(ShopScripts, BpftraceShowsLatenciesAndCarts) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("bpftrace");
  mount_private_tracefs();
  EXPECT_THAT(output_of({"bpftrace", script("shop_latency.bt"), shop_, "-c", shop_ + " 100"}),
              AllOf(HasSubstr("@microseconds[/search]"), HasSubstr("@microseconds[/cart/add]"),
                    HasSubstr("@microseconds[/checkout]")));
  EXPECT_THAT(lines(output_of({"bpftrace", script("shop_carts.bt"), shop_, "-c", shop_ + " 20"})),
              IsSupersetOf({"user 1001 buys 1 mug", "user 1003 buys 2 tea"}));
}

TEST_F(ShopScripts, PerfShowsItemsAndLeavesNoEvent) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("perf");
  mount_private_tracefs();
  const RunOptions with_tools = {.env = {"PATH=" + build_path("bin") + ":/usr/bin:/bin"}};
  EXPECT_THAT(output_of({script("shop_perf.sh"), shop_, "20"}, with_tools),
              HasSubstr("user=1001 item=\"mug\" quantity=1"));
  EXPECT_THAT(output_of({tool("sdt-attach"), "--list"}), testing::Not(HasSubstr(shop_)));
}

TEST_F(ShopScripts, SystemTapResolvesTheQueries) {
  REQUIRE_SYSTEMTAP();
  EXPECT_THAT(output_of({"stap", "-p2", "-r", kernel_headers(), script("shop_queries.stp"), shop_},
                        {.env = {"SYSTEMTAP_DIR=" + scratch_ / "cache"}}),
              AllOf(HasSubstr("process(\"" + shop_ + "\").statement("), HasSubstr("table:string")));
}

}  // namespace
}  // namespace sdt::test
