#include "random_program.h"

#include <random>
#include <vector>

namespace sdt::test {
namespace {

constexpr int kFunctions = 12;

constexpr const char* kPreamble = R"(
extern "C" int printf(const char*, ...);
#ifdef COUNT_HITS
static unsigned long hits[10000];
#define MARK(n) ++hits[n]
#define MARK_WITH(n, value) ++hits[n]
#else
#include <sys/sdt.h>
#define MARK(n) STAP_PROBE(random, m##n)
#define MARK_WITH(n, value) STAP_PROBE1(random, m##n, value)
#endif
typedef unsigned Function(unsigned, unsigned);
static unsigned sum, cells[16];
static unsigned* volatile where = cells;
struct Guard {
  unsigned value;
  ~Guard() { sum += value; }
};
)";

class ProgramWriter {
 public:
  explicit ProgramWriter(std::uint32_t seed) : random_(seed) {}

  std::string write() {
    std::string source = kPreamble;
    for (function_ = 0; function_ < kFunctions; ++function_) source += function();
    source += "extern \"C\" int run() {\nfor (unsigned i = 0; i < 24; ++i) {\n";
    for (int i = 0; i < kFunctions; ++i) {
      source += fill("try { sum += f@(i, sum); } catch (unsigned thrown) { sum ^= thrown; }\n",
                     {std::to_string(i)});
    }
    return source + fill(R"(}
printf("%u\n", sum);
#ifdef COUNT_HITS
for (int i = 0; i < @; ++i) if (hits[i]) printf("random:m%d %lu\n", i, hits[i]);
#endif
return 0;
}
)",
                         {std::to_string(markers_)});
  }

 private:
  // A braced list is evaluated in order, so every compiler makes the same program of a seed.
  static std::string fill(std::string_view pattern, const std::vector<std::string>& parts) {
    std::string text;
    auto part = parts.begin();
    for (const char letter : pattern) text += letter == '@' ? *part++ : std::string(1, letter);
    return text;
  }

  unsigned below(unsigned limit) { return random_() % limit; }
  std::string number(unsigned limit) { return std::to_string(below(limit)); }
  std::string pick(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  std::string function() {
    const std::string linkage = pick({"", "", "static ", "__attribute__((cold)) "});
    const std::string inlining = below(6) == 0 ? "" : "__attribute__((noinline)) ";
    std::string body = below(8) == 0 ? computed_goto() : "";
    body += below(5) == 0 ? markers() : block(3);
    return fill("@@unsigned f@(unsigned a, unsigned b) {\n@@}\n",
                {linkage, inlining, std::to_string(function_), body, exit()});
  }

  std::string value() {
    return pick({"a", "b", "0", "1", "a + b", "a * 5 + 1", "b >> 3", "a ^ 0x9e3779b9", "sum",
                 "cells[a % 16]", "where[3]", "b / (a | 1)", number(300)});
  }

  std::string condition() {
    return pick({"a & 1", "b & 4", "a < b", "a % 3 == 0", "a == 7", "__builtin_expect(a > 20, 0)"});
  }

  std::string markers() {
    std::string text;
    for (unsigned left = below(3) == 0 ? 1 + below(below(4) == 0 ? 12 : 3) : 1; left > 0; --left) {
      const std::string id = std::to_string(markers_++);
      text += below(2) == 0 ? fill("MARK(@);\n", {id})
                            : fill("MARK_WITH(@, @);\n", {id, pick({"a", "b", "7", "a + b"})});
    }
    return text;
  }

  // Only of earlier functions, so that every program ends.
  std::string call() {
    if (function_ == 0) return value();
    const std::string callee = "f" + number(function_);
    return fill(below(4) == 0 ? "({ Function* volatile to = @; to; })(a + 1, b)" : "@(a, b + 1)",
                {callee});
  }

  std::string exit() {
    return fill("@return @;\n", {below(2) == 0 ? markers() : "", below(3) == 0 ? call() : value()});
  }

  std::string block(int depth) {
    std::string text;
    for (unsigned left = 1 + below(2); left > 0; --left) text += statement(depth - 1);
    return text;
  }

  std::string cases(int depth) {
    std::string text;
    for (int i = 0; i < 7; ++i) {
      text += fill("case @: {\n@}@\n", {std::to_string(i), statement(std::min(depth, 1) - 1),
                                        below(3) == 0 ? "" : " break;"});
    }
    return text;
  }

  std::string computed_goto() {
    return fill(
        "static void* const labels[] = {&&even, &&odd};\n"
        "goto *labels[a & 1];\neven: @odd: @",
        {markers(), markers()});
  }

  std::string statement(int depth) {
    switch (below(depth > 0 ? 17 : 8)) {
      case 0:
      case 1:
      case 2:
      case 3:
        return markers();
      case 4:
      case 5:
        return fill("@ @;\n", {pick({"a +=", "b ^=", "b =", "sum +=", "where[3] ="}), value()});
      case 6:
        return fill("@(@);\n", {pick({"(void)", "b += "}), call()});
      case 7:
        return fill("if (@) {\n@}\n", {condition(), below(2) == 0 ? markers() : exit()});
      case 8:
      case 9:
        return fill("if (@) {\n@} else {\n@}\n", {condition(), block(depth), block(depth)});
      case 10:
        return fill("for (unsigned n = a % 3; n > 0; --n) {\n@}\n", {block(depth)});
      case 11:
        return fill("{ unsigned n = b % 2; do {\n@} while (n-- > 0); }\n", {block(depth)});
      case 12:
        return fill("switch (a % 8) {\n@}\n", {cases(depth)});
      case 13:
        return fill("try {\n@b += @;\n} catch (unsigned) {\n@}\n",
                    {block(depth), call(), markers()});
      case 14:
        return fill("if (a % 5 == 4) {\n@throw b;\n}\n", {markers()});
      case 15:
        return fill("{ Guard guard{a};\n@}\n", {block(depth)});
      default:
        return fill("{ volatile char array[a % 9 + 1]; array[0] = b;\n@b += array[0]; }\n",
                    {markers()});
    }
  }

  std::mt19937 random_;
  int function_ = 0;
  int markers_ = 0;
};

}  // namespace

std::string random_program(std::uint32_t seed) { return ProgramWriter(seed).write(); }

}  // namespace sdt::test
