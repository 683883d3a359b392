#include "elf/argument_notes.h"

#include <gmock/gmock.h>

#include <list>

namespace sdt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint32_t kInt32 = 0x14;
constexpr std::uint32_t kFloat = 0x44;
constexpr std::uint32_t kString = 0xa8;
constexpr std::uint32_t kView = 0xc8;

class ArgumentNotesTest : public testing::Test {
 protected:
  [[nodiscard]] std::string number(std::uint64_t value, std::size_t size) const {
    std::string bytes;
    for (std::size_t i = 0; i < size; ++i) {
      bytes += static_cast<char>(value >> 8 * (machine_.big_endian ? size - 1 - i : i));
    }
    return bytes;
  }

  [[nodiscard]] std::string key(std::uint32_t serial) const {
    return number(7, 4) + number(serial, 4) + std::string("p\0n\0", 4);
  }

  void add(std::uint32_t type, const std::string& description) {
    notes_.notes.push_back({"sdt", type, as_bytes(storage_.emplace_back(description))});
  }

  void add_kinds(std::uint32_t serial, const std::vector<std::uint32_t>& codes) {
    auto description = number(0x1000, machine_.word_size) + key(serial);
    for (const auto code : codes) description += number(code, 4);
    add(0x10001, description);
  }

  void add_name(std::uint32_t serial, char index, const std::string& text) {
    add(0x10002, key(serial) + index + text + '\0');
  }

  // The site p:n, whose operands have these sizes, once the notes are applied.
  Site applied(const std::vector<std::uint8_t>& sizes, std::uint64_t address = 0x1000) {
    Site site{.provider = "p", .name = "n"};
    for (const auto size : sizes) site.args.push_back({.type = {.size = size}});
    ArgumentNotes notes(notes_, machine_);
    if (const Declaration* found = notes.next_for(LinkAddr{address}, "p", "n")) {
      apply_declaration(*found, machine_, {}, site);
    }
    return site;
  }

  Machine machine_;
  Notes notes_;
  std::list<std::string> storage_;
};

TEST_F(ArgumentNotesTest, ReadsEitherByteOrderAndWordSize) {
  machine_ = {.word_size = 4, .big_endian = true};
  add_kinds(1, {kFloat, 0x10a4});
  add_name(1, 1, "tag");
  const auto site = applied({4, 4});
  EXPECT_TRUE(site.has_declared_types);
  EXPECT_EQ(site.args[0].type.kind, Kind::floating);
  EXPECT_EQ(site.args[1].name, "tag");
  EXPECT_EQ(site.args[1].capacity, 16);
  EXPECT_FALSE(applied({4, 4}, 0x1001).has_declared_types);
}

TEST_F(ArgumentNotesTest, TiesAStringToItsLength) {
  add_kinds(1, {kView, kString, kInt32, kString});
  add_name(1, 0, "view");
  add_name(1, 1, "key@2");
  add_name(1, 3, "stray@9");
  const auto args = applied({8, 8, 4, 8, 8}).args;
  EXPECT_EQ(args[0].length_index, 4);
  EXPECT_EQ(args[4].name, "view_len");
  EXPECT_TRUE(args[4].is_length);
  EXPECT_EQ(args[1].name, "key");
  EXPECT_EQ(args[1].length_index, 2);
  EXPECT_FALSE(args[2].is_length);
  EXPECT_EQ(args[3].length_index, std::nullopt);
}

TEST_F(ArgumentNotesTest, KeepsOnlyWhatFoldedSitesAgreeOn) {
  for (const std::uint32_t serial : {1, 2}) {
    add_kinds(serial, {kInt32, kInt32});
    add_name(serial, 0, "same");
    add_name(serial, 1, serial == 1 ? "one" : "other");
  }
  EXPECT_EQ(applied({4, 4}).args[0].name, "same");
  EXPECT_EQ(applied({4, 4}).args[1].name, "");

  add_kinds(3, {kInt32, kFloat});
  EXPECT_FALSE(applied({4, 4}).has_declared_types);
  EXPECT_THAT(applied({4, 4}).warnings, ElementsAre(HasSubstr("disagree")));
}

TEST_F(ArgumentNotesTest, DistrustsAKeyWithTwoNames) {
  add_kinds(1, {kInt32});
  for (const char* name : {"a", "b", "a"}) add_name(1, 0, name);
  EXPECT_EQ(applied({4}).args[0].name, "");
}

TEST_F(ArgumentNotesTest, RefusesKindsThatTheOperandsCannotHave) {
  add_kinds(1, {kString});
  EXPECT_FALSE(applied({4}).has_declared_types) << "too narrow for a pointer";
  EXPECT_FALSE(applied({8, 8}).has_declared_types) << "one operand too many";
  EXPECT_TRUE(applied({8}).has_declared_types);
}

TEST_F(ArgumentNotesTest, Version1HasOnlyPlainNames) {
  add_kinds(1, {kInt32});
  add_name(1, 0, "req.id");
  EXPECT_EQ(applied({4}).args[0].written, "");
}

TEST_F(ArgumentNotesTest, TakesTextsFromAfarOnlyWhereTheirKeyIsUnambiguous) {
  const auto add_texts = [&](const std::string& text) {
    add(0x20002, "\x05" + text + '\0');
    notes_.notes.back().owner = "";
  };
  // One argument, a key and labels of four bytes; the key 5; an int32.
  const auto add_site = [&](std::uint64_t address) {
    add(0x20001, number(address, 8) + "\x81\x09\x05\x14");
  };
  add_site(0x1000);
  add_texts("first");
  EXPECT_EQ(applied({4}).args[0].name, "first");
  add_texts("second");
  add_site(0x2000);
  EXPECT_EQ(applied({4}).args[0].name, "");
  EXPECT_EQ(applied({4}, 0x2000).args[0].name, "second");
}

TEST_F(ArgumentNotesTest, WarnsOfBadAndNewerNotesAndReadsTheRest) {
  add(0x10001, "short");
  add(0x30001, "from the future");
  add_kinds(1, {kFloat});
  EXPECT_THAT(ArgumentNotes(notes_, machine_).warnings(),
              ElementsAre(HasSubstr("malformed"), HasSubstr("newer")));
  EXPECT_EQ(applied({4}).args[0].type.kind, Kind::floating);
}

}  // namespace
}  // namespace sdt
