// Instruction boundaries, with objdump as the judge.
#include <map>
#include <set>

#include "base/text.h"
#include "catalog/selector.h"
#include "code/body.h"
#include "probing.h"

namespace sdt::test {
namespace {

std::map<LinkAddr, std::string> objdump_instructions(const std::string& path) {
  const std::string listing = output_of({"objdump", "-d", "-z", "--no-show-raw-insn", path});
  std::map<LinkAddr, std::string> instructions;
  for (const std::string_view line : split(listing, '\n')) {
    const auto colon = line.find(":\t");
    if (colon == std::string_view::npos) continue;
    if (const auto address = parse_unsigned(trim(line.substr(0, colon)), 16)) {
      instructions.emplace_hint(instructions.end(), LinkAddr{*address}, line.substr(colon + 2));
    }
  }
  return instructions;
}

// Every difference between the two, sorted by its reason.
class Comparison {
 public:
  explicit Comparison(const std::string& path)
      : module_(open_module(path)), program_(*module_.file), theirs_(objdump_instructions(path)) {
    Selector selector(parse_descriptions({"::"}));
    selector.for_each(module_, [&](Site&& site) {
      if (site.kind == SiteKind::instruction) take(site);
    });
    std::string_view reason;
    for (const auto& [address, text] : theirs_) {
      if (ours_.count(address) != 0) {
        ++agreed;
        reason = reason_after(address);
      } else if (text.find("nop") != std::string::npos || text == "xchg   %ax,%ax" ||
                 text == "int3") {
        ++explained["padding"];
      } else {
        explain(address, text, reason);
      }
    }
  }

  std::size_t agreed = 0;
  std::map<std::string, std::size_t> explained;
  std::vector<std::string> unexplained;

 private:
  void take(const Site& site) {
    ours_.insert(site.address);
    if (!site.warnings.empty() && site.warnings.back().starts_with("not every")) {
      doubted_.insert(site.in_function.start);
    }
    if (theirs_.count(site.address) != 0) return;
    const auto before = theirs_.find(site.address + -1);
    if (before != theirs_.end() && before->second.starts_with("lock") && site.problem) {
      ++explained["a jump over a lock prefix"];
    } else if (before != theirs_.end() && module_.file->bytes_from(before->first)[0] == 0x9b) {
      ++explained["objdump joins fwait to the next instruction"];
    } else {
      unexplained.push_back("objdump has no " + probe_name(site));
    }
  }

  std::string_view reason_after(LinkAddr address) const {
    const Instruction last = program_.decode(address).value_or(Instruction{});
    if (last.is_call() && !program_.may_return(last)) return "after a call that never returns";
    return last.flow == Flow::stop ? "after a trap" : "";
  }

  // Whether no branch that we list leads there; then it is dead code, as assembly may have.
  bool is_unreferenced(LinkAddr address, const Function& function) const {
    const Body body(program_, function);
    return !body.graph().is_jump_target(address) && !body.doubt() &&
           module_.file->path().find("libc.so") != std::string::npos;
  }

  void explain(LinkAddr address, const std::string& text, std::string_view& reason) {
    const Function* function = program_.functions().containing(address);
    if (function == nullptr) {
      ++explained["in no function: linker stubs and start-up code"];
    } else if (doubted_.count(function->start) != 0) {
      ++explained["behind a jump that we warn of"];
    } else if (!reason.empty()) {
      ++explained[std::string(reason)];
    } else if (text.ends_with("ret") && is_unreferenced(address, *function)) {
      ++explained["a ret that nothing leads to"];
    } else {
      unexplained.push_back("we have no " + std::to_string(raw(address)) + ": " + text);
    }
  }

  Module module_;
  Program program_;
  std::map<LinkAddr, std::string> theirs_;
  std::set<LinkAddr> ours_;
  std::set<LinkAddr> doubted_;
};

class DebianBinary : public testing::TestWithParam<const char*> {};

TEST_P(DebianBinary, HasTheInstructionBoundariesOfObjdump) {
  REQUIRE_PROGRAM("objdump");
  REQUIRE_FILE(GetParam());
  Comparison comparison(GetParam());
  EXPECT_THAT(comparison.unexplained, testing::IsEmpty());
  EXPECT_GT(comparison.agreed, 200'000U);
  std::size_t unreached = 0;
  for (const auto& [reason, count] : comparison.explained) {
    std::printf("%8zu  %s\n", count, reason.c_str());
    if (reason != "padding" && !reason.starts_with("in no function")) unreached += count;
  }
  std::printf("%8zu  agree\n", comparison.agreed);
  EXPECT_LT(unreached, comparison.agreed / 200);
}

INSTANTIATE_TEST_SUITE_P(Boundaries, DebianBinary,
                         testing::Values("/lib/x86_64-linux-gnu/libc.so.6",
                                         "/lib/x86_64-linux-gnu/libstdc++.so.6",
                                         "/usr/bin/python3.11"));

TEST(Boundaries, EveryCompilersTablesAreFollowedWithAndWithoutSymbols) {
  for (const char* program : {"objdump", "strip", "gcc", "clang"}) REQUIRE_PROGRAM(program);
  const Scratch scratch;
  const std::string app = scratch / "app";
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* level : {"-O0", "-O2", "-Os"}) {
      for (const Command& mode : {Command{"-fpie", "-pie"}, Command{"-fno-pie", "-no-pie"}}) {
        SCOPED_TRACE(std::string(compiler) + " " + level + " " + mode[0]);
        output_of(
            Command{compiler, level, "-o", app, source_path("fixtures/functions/branching.c")} +
            mode);
        for (const Site& site : sites_of(app, {":interpret*:return"})) {
          EXPECT_THAT(site.args.back().location, testing::VariantWith<Register>(testing::_))
              << "a computed goto is no tail call";
        }
        for (const bool stripped : {false, true}) {
          if (stripped) output_of({"strip", app});
          Comparison comparison(app);
          EXPECT_THAT(comparison.unexplained, testing::IsEmpty()) << stripped;
          EXPECT_EQ(comparison.explained["behind a jump that we warn of"], 0U) << stripped;
        }
      }
    }
  }
}

}  // namespace
}  // namespace sdt::test
