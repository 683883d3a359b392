// The parts of function probes that need no file.
#include <gmock/gmock.h>

#include "arch/x86_64/code/decoding.h"
#include "elf/demangle.h"
#include "elf/unwind_table.h"
#include "tracefs/registered_names.h"

namespace sdt {
namespace {

using testing::ElementsAre;
using ByteList = std::vector<std::uint8_t>;

TEST(Hazards, AreKnownForWhatKernelsRefuseOrRunWrongly) {
  const struct {
    const char* why;
    ByteList code;
    Hazard want;
  } cases[] = {
      {"endbr64", {0xf3, 0x0f, 0x1e, 0xfa}, Hazard::none},
      {"rep ret repeats nothing", {0xf3, 0xc3}, Hazard::none},
      {"a load from %fs", {0x64, 0x48, 0x8b, 0x00}, Hazard::none},
      {"lock incl", {0xf0, 0xff, 0x00}, Hazard::lock_prefix},
      {"notrack jmp", {0x3e, 0xff, 0xe0}, Hazard::segment_prefix},
      {"the call of __tls_get_addr", {0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0}, Hazard::sized_branch},
      {"a call", {0xe8, 0, 0, 0, 0}, Hazard::call},
      {"a call through a register", {0xff, 0xd3}, Hazard::call},
      {"a far call", {0xff, 0x18}, Hazard::privileged},
      {"int $0x80", {0xcd, 0x80}, Hazard::trap},
      {"mov to %ss", {0x8e, 0xd0}, Hazard::privileged},
      {"syscall", {0x0f, 0x05}, Hazard::system_call},
      {"rep movsb", {0xf3, 0xa4}, Hazard::repeats},
      {"pushf", {0x9c}, Hazard::trap_flag},
      {"xchg %eax, %r8d", {0x41, 0x90}, Hazard::taken_for_nop},
      {"vpor has the opcode of jmp", {0xc5, 0xf1, 0xeb, 0xca}, Hazard::vex},
      {"vpminsw has that of a far jmp", {0xc5, 0xf1, 0xea, 0xca}, Hazard::unproven_vector},
      {"EVEX", {0x62, 0xe1, 0xfe, 0x48, 0x6f, 0x06}, Hazard::unproven_vector}};
  for (const auto& c : cases) {
    const Instruction decoded = decode_instruction(c.code, LinkAddr{}).value_or(Instruction{});
    EXPECT_EQ(decoded.length, c.code.size()) << c.why;
    EXPECT_EQ(decoded.hazard, c.want) << c.why;
  }
}

TEST(Hazards, DependOnTheKernelAndAnUnknownOneGetsTheWorst) {
  const auto allows = [](Hazard hazard, const char* release) {
    return !probe_problem(hazard, KernelAbilities::of_release(release));
  };
  EXPECT_FALSE(allows(Hazard::vex, "6.1.0-59-cloud-amd64"));
  EXPECT_TRUE(allows(Hazard::vex, "7.3.0"));
  EXPECT_TRUE(allows(Hazard::vex, "7.10-rc1"));
  EXPECT_FALSE(allows(Hazard::vex, "unknown"));
  EXPECT_TRUE(allows(Hazard::five_byte_nop, "6.1.0"));
  EXPECT_FALSE(allows(Hazard::five_byte_nop, "6.18.2"));
  EXPECT_FALSE(allows(Hazard::call, "6.8.0"));
  EXPECT_TRUE(allows(Hazard::call, "7.3.0"));
  EXPECT_FALSE(probe_problem(Hazard::call, KernelAbilities::of_release("6.8.0", false)))
      << "no process can have a shadow stack";
}

TEST(Instructions, ASwitchBranchesToTheJumpInItsNop) {
  const ByteList code{0x66, 0x2e, 0x0f, 0x1f, 0x84, 0xe9, 0x20, 0, 0, 0};
  const Instruction decoded = decode_instruction(code, LinkAddr{0x100}).value_or(Instruction{});
  EXPECT_EQ(decoded.flow, Flow::branch);
  EXPECT_EQ(decoded.target, LinkAddr{0x12a});
  EXPECT_FALSE(decode_instruction(Bytes(code).first(9), LinkAddr{}));
}

TEST(UnwindTable, GivesBoundsAndHandlersAndSurvivesBeingCut) {
  // clang-format off
  const ByteList table{
      16, 0, 0, 0,  0, 0, 0, 0,  1, 'z', 'L', 'R', 0, 1, 0x78, 16, 2, 0x1b, 0x1b, 0,
      17, 0, 0, 0,  24, 0, 0, 0,  0xe4, 0xfe, 0xff, 0xff,  0x40, 0, 0, 0,  4,  0xdb, 0, 0, 0};
  // clang-format on
  const auto entries = parse_unwind_entries(table, LinkAddr{0x1000});
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries[0].start, LinkAddr{0xf00});
  EXPECT_EQ(entries[0].size, 0x40U);
  EXPECT_EQ(entries[0].handlers, LinkAddr{0x1100});
  for (std::size_t size = 0; size < table.size(); ++size) {
    EXPECT_TRUE(parse_unwind_entries(Bytes(table).first(size), LinkAddr{0x1000}).empty()) << size;
  }

  ByteList handlers{0xff, 0xff, 1, 8, 4, 5, 0x30, 0, 9, 5, 0, 0};
  EXPECT_THAT(parse_landing_pads(handlers, entries[0]), ElementsAre(LinkAddr{0xf30}));
  handlers[8] = 0x7f;  // a call outside the function
  EXPECT_THAT(parse_landing_pads(handlers, entries[0]), ElementsAre());
}

TEST(ShortFunctionName, DropsWhatUsersDoNotWriteFromASymbolAndFromItsText) {
  const std::pair<const char*, const char*> cases[] = {
      {"_ZNK2ns1fEPFviE", "ns::f"},
      {"_ZN2ns4makeIicEESt4pairIiiEi", "ns::make"},
      {"_Z4nameB5cxx11i", "name"},
      {"_ZNK3BoxIilEclEi", "Box<int, long>::operator()"},
      {"_ZN3BoxptEv", "Box::operator->"},
      {"_ZN3BoxssERKS_", "Box::operator<=>"},
      {"_Znwm", "operator new"},
      {"_ZN12_GLOBAL__N_16hiddenEi", "hidden"},
      {"_ZN3app5parse17h0123456789abcdefE", "app::parse"},
      {"_RNvNtCs1234_3app4shop5total", "app::shop::total"}};
  for (const auto& [symbol, bare] : cases) {
    EXPECT_EQ(without_template_arguments(short_function_name(symbol)), bare);
    EXPECT_EQ(without_template_arguments(shortened_function_name(demangle(symbol))), bare);
  }
  EXPECT_EQ(short_function_name("_Z1fi.isra.0"), "f.isra.0");
}

TEST(CopiedFunction, IsNoPartOfACall) {
  EXPECT_EQ(copied_function("f.constprop.0.isra.2"), "f");
  EXPECT_EQ(copied_function("_Z1fi.lto_priv.1"), "_Z1fi");
  for (const char* name : {"f", "f.part.0", "f.part.0.isra.0", "f.isra.0.cold", "main.f.1"}) {
    EXPECT_EQ(copied_function(name), "") << name;
  }
}

}  // namespace
}  // namespace sdt
