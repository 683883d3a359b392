#include <gtest/gtest.h>

#include <random>

#include "tracefs/event_names.h"
#include "tracefs/fetch.h"
#include "tracefs/registry.h"

namespace sdt::test {
namespace {

TEST(EventNamer, GivesDistinctValidNamesAndKeepsThoseThatAreValid) {
  std::mt19937 random(4);
  const std::vector<std::string> pieces = {"a", "_", "-", "1", "_1", " ", std::string(61, 'x')};
  const auto random_name = [&] {
    std::string name;
    for (auto length = random() % 4; length > 0; --length) name += pieces[random() % pieces.size()];
    return name;
  };
  for (int round = 0; round < 100; ++round) {
    std::set<EventName> wanted;
    for (int i = 0; i < 20; ++i) wanted.insert({"sdt_" + pieces[random() % 3], random_name()});
    const auto group = round % 2 == 0 ? std::nullopt : std::optional<std::string>("mine");
    EventNamer namer(wanted, group);
    std::set<EventName> given;
    for (int event = 0; event < 3; ++event) {
      for (const EventName& name : wanted) {
        const EventName got = namer.next(name);
        EXPECT_TRUE(is_event_name(got.group) && is_event_name(got.event)) << got.path();
        EXPECT_TRUE(given.insert(got).second) << got.path();
        const bool must_keep =
            event == 0 && !group && is_event_name(name.group) && is_event_name(name.event);
        EXPECT_TRUE(!must_keep || got == name) << name.path();
      }
    }
  }
}

TEST(FieldName, AvoidsWhatTheKernelRefuses) {
  const std::string longest(32, 'n');
  EXPECT_EQ(field_name("user", {}), "user");
  EXPECT_EQ(field_name("common_pid", {}), "common_pid_1");
  EXPECT_EQ(field_name(longest + "a", {}), longest);
  EXPECT_EQ(field_name(longest + "b", {longest}), longest.substr(2) + "_1");
}

TEST(Fetch, SpellsWhatTracefsCanAndLeavesOutTheRest) {
  constexpr auto kModule = Address::Anchor::module;
  constexpr Type kText{Kind::string, 8};
  const Register ax{"ax"};
  const Site site{.address = LinkAddr{0x2100}, .offset = FileOffset{0x1100}};
  const struct {
    const char* why;
    Argument arg;
    bool is_fixed;
    const char* want;
  } cases[] = {
      {"data lies by its distance from the site",
       {.location = InMemory{{kModule, 0x5000}}},
       false,
       "@+16384:u64"},
      {"also below the site", {.location = InMemory{{kModule, 0x100}}}, false, "@+-3840:u64"},
      {"a table that moves", {.location = InMemory{{kModule, 0x5000, ax}}}, false, ""},
      {"a table that does not",
       {.location = InMemory{{kModule, 0x5000, ax}}},
       true,
       "+20480(%ax):u64"},
      {"an index alone is a base",
       {.location = InMemory{{.displacement = 8, .index = ax}}},
       false,
       "+8(%ax):u64"},
      {"a string's pointer in memory",
       {.type = kText, .location = InMemory{{.displacement = -8, .base = ax}}},
       false,
       "+0(-8(%ax)):string"},
      {"a string at a symbol",
       {.type = kText, .location = AddressOf{{kModule, 0x5000}}},
       false,
       "@+16384:string"},
      {"a string with no NUL",
       {.type = kText, .location = ax, .length_index = 1},
       false,
       "%ax:x64"}};
  for (const auto& c : cases) {
    const Fetch fetch = make_fetch(site, c.arg, {Arch::x86_64, 8}, c.is_fixed);
    EXPECT_EQ(fetch.expression.empty() ? "" : fetch.expression + ":" + fetch.type, c.want) << c.why;
    EXPECT_EQ(fetch.shortfall.empty(), *c.want != '\0') << c.why;
  }
}

TEST(Registry, ReadsVersionOneAndRefusesOthers) {
  const std::string text =
      "sdt-attach 1\nevent sdt_shop/checkout\nprovider shop\nfunction \nprobe checkout\n"
      "file 5 77 /srv/my shop\nline p:sdt_shop/checkout /proc/self/fd/3:0x10 user=%di:s32\n";
  const auto events = parse_registry(text, "events");
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0].probe_name(), "shop:checkout");
  EXPECT_TRUE(events[0].files.contains({{5, 77}, "/srv/my shop"}));
  EXPECT_EQ(format_registry(events), text);
  EXPECT_THROW(parse_registry("sdt-attach 2\n", "events"), Error);
}

}  // namespace
}  // namespace sdt::test
