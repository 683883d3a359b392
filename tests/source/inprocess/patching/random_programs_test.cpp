// Whatever compilers put around one-byte markers, each hit is counted and the program is unchanged.
#include <sys/personality.h>

#include <iostream>
#include <set>

#include "random_program.h"
#include "tracing.h"

namespace sdt::test {
namespace {

enum class Form : std::uint8_t { pie, library, fixed };

struct Reach {
  std::size_t programs = 0;
  std::size_t programs_with_losses = 0;
  std::size_t sites = 0;
  std::size_t lost = 0;
};

std::ostream& operator<<(std::ostream& stream, const Reach& reach) {
  return stream << reach.lost << " of " << reach.sites << " sites lost, in "
                << reach.programs_with_losses << " of " << reach.programs << " programs";
}

class RandomPrograms : public InProcess {
 protected:
  // Any 36 seeds in a row have every mix of form, level, compiler and stripping.
  static Form form_of(unsigned seed) { return static_cast<Form>(seed % 3); }

  static Command compiler_of(unsigned seed) {
    const char* const levels[] = {"-O2", "-Os", "-O0"};
    Command command{seed % 2 == 0 ? "g++" : "clang++", "-w", levels[(seed + seed / 3) % 3]};
    if (seed / 18 % 2 != seed / 2 % 2) command.emplace_back("-s");
    if (seed % 5 == 0) command.emplace_back("-fcf-protection");
    if (seed % 7 == 0) command.emplace_back("-fno-plt");
    return command;
  }

  // Returns the file that has the markers.
  std::string build(unsigned seed, const std::string& source) {
    const Command compiler = compiler_of(seed);
    if (form_of(seed) != Form::library) {
      const bool is_pie = form_of(seed) == Form::pie;
      output_of(compiler + Command{is_pie ? "-fPIE" : "-fno-pie", is_pie ? "-pie" : "-no-pie",
                                   "-Drun=main", source, "-o", program_});
      return program_;
    }
    std::string library = scratch_ / "librandom.so";
    output_of(compiler + Command{"-fPIC", "-shared", source, "-o", library});
    const std::string main = scratch_.write("main.c", "int run(void); int main() { run(); }");
    output_of({"gcc", main, library, "-o", program_});
    return library;
  }

  void check(unsigned seed, Reach& reach) {
    const std::string source = scratch_.write("random.cpp", random_program(seed));
    const std::string counting = scratch_ / "counting";
    output_of({"g++", "-w", "-DCOUNT_HITS", "-Drun=main", source, "-o", counting});
    const std::vector<std::string> known = lines(output_of({counting}));
    Counts expected;
    for (std::size_t i = 1; i < known.size(); ++i) {
      const std::size_t space = known[i].find(' ');
      expected[known[i].substr(0, space)] = std::stoull(known[i].substr(space));
    }

    const std::string file = build(seed, source);
    const Result result = trace({"--count", "-e", "random:*"}, {program_});
    ASSERT_EQ(result.status, 0) << result;
    EXPECT_EQ(result.out, known[0] + "\n");
    Counts found = counts();
    const auto skipped = answer("skipped");
    for (const auto& site : skipped) {
      std::cout << "seed " << seed << ": " << site << "\n";
      expected.erase(site["probe"]);
      found.erase(site["probe"]);
    }
    EXPECT_EQ(found, expected);

    ++reach.programs;
    reach.programs_with_losses += skipped.empty() ? 0 : 1;
    reach.lost += skipped.size();
    for (const std::string& line : lines(output_of({"readelf", "-n", file}))) {
      reach.sites += line.ends_with("Provider: random") ? 1 : 0;
    }
  }

  std::string program_ = scratch_ / "random";
};

TEST_F(RandomPrograms, HaveEveryHitCounted) {
  REQUIRE_FILE("/usr/include/x86_64-linux-gnu/sys/sdt.h");
  for (const char* program : {"gcc", "g++", "clang++", "readelf"}) REQUIRE_PROGRAM(program);
  Reach independent;
  Reach fixed;
  for (unsigned seed = 0; seed < (wants_full_matrix() ? 144 : 6); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    // A borrowed distance may lead from a program into the room left to its heap, whose place is
    // random. A library needs the randomness, or it lies at the very end of the address space.
    ASSERT_NE(::personality(form_of(seed) == Form::library ? 0 : ADDR_NO_RANDOMIZE), -1);
    check(seed, form_of(seed) == Form::fixed ? fixed : independent);
  }
  std::cout << "position-independent: " << independent << "\nfixed address: " << fixed << "\n";
  EXPECT_EQ(independent.lost, 0);
  // Two programs are too few to show one site in a hundred.
  EXPECT_LT((wants_full_matrix() ? 100 : 20) * fixed.lost, fixed.sites);
}

}  // namespace
}  // namespace sdt::test
