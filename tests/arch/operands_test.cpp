#include "arch/operands.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/text.h"

namespace sdt::test {
namespace {

constexpr Machine kAmd64{Arch::x86_64, 8};

// `total` is at 0x4000; with a modifier it is the offset -16.
std::variant<SymbolValue, Unavailable> only_total(std::string_view name,
                                                  std::string_view modifier) {
  if (name != "total") return Unavailable{"unknown"};
  return modifier.empty() ? SymbolValue{0x4000, true} : SymbolValue{-16, false};
}

std::string spelled(const Address& address) {
  std::string text = address.anchor == Address::Anchor::module           ? "module "
                     : address.anchor == Address::Anchor::thread_pointer ? "thread "
                                                                         : "";
  text += std::to_string(address.displacement);
  if (address.base) text += fmt::format(" {}", address.base->name);
  if (address.index) text += fmt::format(" {}*{}", address.index->name, address.scale);
  return text;
}

// The same spelling for every syntax: "int32 [8 di si*4]", "uint8 ax>>8", "int64 =-5", "double ?".
std::string spelled(const Argument& arg) {
  std::string place = "?";
  if (const auto* constant = std::get_if<Constant>(&arg.location)) {
    place = fmt::format("={}", static_cast<std::int64_t>(constant->value));
  } else if (const auto* source = std::get_if<Register>(&arg.location)) {
    place = std::string(source->name) + (source->shift != 0 ? ">>8" : "");
  } else if (const auto* memory = std::get_if<InMemory>(&arg.location)) {
    place = "[" + spelled(memory->address) + "]";
  } else if (const auto* symbol = std::get_if<AddressOf>(&arg.location)) {
    place = "&" + spelled(symbol->address);
  }
  return fmt::format("{} {}", type_name(arg.type), place);
}

std::string spelled(Machine machine, std::string_view text) {
  std::vector<std::string> parts;
  for (const Argument& arg : parse_operands(machine, text, only_total))
    parts.push_back(spelled(arg));
  return join(parts, ", ");
}

struct OperandCase {
  const char* why;
  const char* text;
  const char* want;
};

void expect_operands(Machine machine, std::initializer_list<OperandCase> cases) {
  for (const auto& c : cases) EXPECT_EQ(spelled(machine, c.text), c.want) << c.why;
}

TEST(Operands, Att) {
  expect_operands(
      kAmd64,
      {{"none", "", ""},
       {"the early way to say none", ":", ""},
       {"registers of each width", "-1@%dil 2@%r9w -4@%r15d 8@%rsp 1@%ch",
        "int8 di, uint16 r9, int32 r15, uint64 sp, uint8 cx>>8"},
       {"a register narrower than the size", "8@%eax", "uint32 ax"},
       {"unsigned constants spelled negative", "1@$-56 4@$-1 -2@$0xffff",
        "uint8 =200, uint32 =4294967295, int16 =-1"},
       {"memory", "8@(%rax) -4@-20(%rbp) 8@0x10(%rsp)",
        "uint64 [0 ax], int32 [-20 bp], uint64 [16 sp]"},
       {"an index", "4@-4(%rdi,%rsi,4) 4@(%rdi, %rdx) 4@total(,%rsi,8)",
        "uint32 [-4 di si*4], uint32 [0 di dx*1], uint32 [module 16384 si*8]"},
       {"a symbol on either side", "4@total+8(%rip) 4@8+total(%rip) 4@total-4",
        "uint32 [module 16392], uint32 [module 16392], uint32 [module 16380]"},
       {"thread-local", "4@%fs:total@tpoff 4@%fs:4+total@tpoff(,%rax,4) 8@%fs:40",
        "uint32 [thread -16], uint32 [thread -12 ax*4], uint64 [thread 40]"},
       {"a symbol's address", "8@$total+2", "uint64 &module 16386"},
       {"floats", "8f@%rax 4f@4(%rsp) -8f@%rdx", "double ax, float [4 sp], double dx"},
       {"no sizes, as early headers wrote", "%rdi (%rax) $3", "int64 di, int64 [0 ax], int64 =3"},
       {"what cannot be read keeps its place",
        "8f@%xmm0 16@(%rax) 4@other(%rip) 4@8(%rip) 4@%gs:8 3@%eax -4@%ecx",
        "double ?, unknown ?, uint32 ?, uint32 ?, uint32 ?, unknown ?, int32 cx"},
       {"malformed", "4@(%rax 4@ 4@(%rax,%rbx,3) 4@-total 4@$ -4@%ecx",
        "uint32 ?, uint32 ?, uint32 ?, uint32 ?, uint32 ?, int32 cx"},
       {"a bare number is an address here", "4@%eax 4@4096", "uint32 ax, uint32 [4096]"},
       {"alone, it could be either", "4@6295592", "uint32 ?"}});
}

TEST(Operands, Intel) {
  expect_operands(
      kAmd64,
      {{"gcc", "-4@edi -1@BYTE PTR 4[rsi] -4@DWORD PTR [rax+rdx*4] -4@-5",
        "int32 di, int8 [4 si], int32 [0 ax dx*4], int32 =-5"},
       {"gcc's symbols",
        "4@DWORD PTR total[rip+8] 4@DWORD PTR total[0+rdx*4] 4@DWORD PTR fs:total@tpoff 8@OFFSET "
        "FLAT:total",
        "uint32 [module 16392], uint32 [module 16384 dx*4], uint32 [thread -16], uint64 &module "
        "16384"},
       {"clang", "8@qword ptr [rsp - 44] 4@dword ptr [rip + total] 4@[rdi + 4*rsi + 8] 4@100000",
        "uint64 [-44 sp], uint32 [module 16384], uint32 [8 di si*4], uint32 =100000"},
       {"only a constant", "-4@7", "int32 =7"}});
}

TEST(Operands, I386) {
  expect_operands(
      {Arch::x86_32, 4},
      {{"pairs", "-8@%eax 8f@%edi -8@8(%ebx) -8@$-5", "int64 ?, double ?, int64 [8 bx], int64 =-5"},
       {"symbols", "4@total@GOTOFF(%ebx) 4@%gs:total@ntpoff 4@total",
        "uint32 [-16 bx], uint32 [thread -16], uint32 [module 16384]"},
       {"no 64-bit registers", "4@%rax 4@%r8d", "uint32 ?, uint32 ?"}});
}

TEST(Operands, AArch64AndArm) {
  expect_operands(
      {Arch::aarch64, 8},
      {{"spaces and commas", "-8@[sp] 8@[sp, 8] -4@w3 -4@-5 8@xzr",
        "int64 [0 sp], uint64 [8 sp], int32 x3, int32 =-5, uint64 =0"},
       {"an index", "8@[x0, x1] 8@[x0, x2, lsl 3] 4@[x0, w1, uxtw #2] 4@[x0, w1, sxtw 2]",
        "uint64 [0 x0 x1*1], uint64 [0 x0 x2*8], uint32 [0 x0 x1*4], uint32 ?"},
       {"the low half of a symbol", "4@[x0, #:lo12:total+4] 4@[x0, #:lo12:.LANCHOR0]",
        "uint32 [module 16388], uint32 ?"},
       {"vector registers, write-back", "8f@v0 8f@d1 8@[x0, 8]!", "double ?, double ?, uint64 ?"}});
  expect_operands({Arch::arm, 4},
                  {{"registers", "4@r0 4@ip 4@r11 4@sl 4@pc -8@r2",
                    "uint32 r0, uint32 ip, uint32 fp, uint32 r10, uint32 ?, int64 ?"},
                   {"memory", "1@[r1, #-4] 4@[r3, r2, lsl #2] 4@[r3, -r2]",
                    "uint8 [-4 r1], uint32 [0 r3 r2*4], uint32 ?"},
                   {"constants", "-4@#-5 4@#total 4f@#1.0e+0",
                    "int32 =-5, uint32 &module 16384, float =1065353216"}});
}

TEST(Operands, RiscvPowerPcAndS390) {
  expect_operands({Arch::riscv, 8},
                  {{"plain", "-4@a0 8@x8 2@-6(sp) -4@-5 8@zero",
                    "int32 a0, uint64 s0, uint16 [-6 sp], int32 =-5, uint64 =0"},
                   {"relocations", "4@%lo(total)(a6) 4@%tprel_lo(total)(t1) 8f@fa0",
                    "uint32 [module 16384], uint32 ?, double ?"}});
  expect_operands(
      {Arch::powerpc, 8, true},
      {{"a bare number is a register", "-4@3 -4@i3 8@%r9 8@32",
        "int32 gpr3, int32 =3, uint64 gpr9, uint64 ?"},
       {"memory", "4@8(31) 4@9,10 4@0,10 4@total@toc@l(9)",
        "uint32 [8 gpr31], uint32 [0 gpr9 gpr10*1], uint32 [0 gpr10], uint32 [module 16384]"}});
  expect_operands({Arch::s390, 8, true},
                  {{"plain", "-4@%r2 4@172(%r15) 4@0(%r11,%r1) -4@-5 8f@%f0",
                    "int32 r2, uint32 [172 r15], uint32 [0 r1 r11*1], int32 =-5, double ?"}});
}

TEST(Operands, BothX86SyntaxesAgreeOnRandomAddresses) {
  std::mt19937 random(3);
  const std::array<std::string_view, 4> registers = {"rax", "rbp", "r8", "r15"};
  for (int i = 0; i < 500; ++i) {
    const auto displacement = static_cast<std::int32_t>(random());
    const auto base = registers[random() % 4];
    const auto index = registers[random() % 4];
    const int scale = 1 << (random() % 4);
    const std::string att =
        spelled(kAmd64, fmt::format("8@{}(%{},%{},{})", displacement, base, index, scale));
    EXPECT_TRUE(att.starts_with(fmt::format("uint64 [{} ", displacement))) << att;
    EXPECT_EQ(spelled(kAmd64,
                      fmt::format("8@QWORD PTR [{}+{}*{}{:+}]", base, index, scale, displacement)),
              att);
  }
}

TEST(Operands, StopsJustPastTheLimit) {
  std::string many;
  for (int i = 0; i < 100'000; ++i) many += "4@$1 ";
  EXPECT_EQ(parse_operands(kAmd64, many, only_total).size(), kMostArguments + 1);
}

}  // namespace
}  // namespace sdt::test
