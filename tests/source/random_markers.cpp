#include "source/random_markers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <functional>

namespace sdt::test {
namespace {

using Random = std::mt19937_64;

constexpr int kSites = 5;
constexpr int kHits = 120;
constexpr std::uint64_t kJunk = 0x5555555500000000;
// Few, so that keys come again.
constexpr std::array<std::int64_t, 12> kNumbers = {
    0, 1, 2, 3, 5, -1, -7, 255, 0x0302, 0xffffffff, INT64_MIN, INT64_MAX};
constexpr std::array kDoubles = {0.0, -2.25, 0.1, 1e300, 3.0};
constexpr std::array kTexts = {"", "/api/cart", "/api/user", "/index", "x"};
constexpr std::size_t kTextSpacing = 16;

struct Registers {
  std::array<const char*, 4> by_size;  // for the value, or a base
  const char* high_byte;
  std::array<const char*, 2> index;  // 32 and 64 bits
};
constexpr Registers kOfA{{"al", "ax", "eax", "rax"}, "ah", {"r8d", "r8"}};
constexpr Registers kOfB{{"cl", "cx", "ecx", "rcx"}, "ch", {"r9d", "r9"}};
constexpr Registers kOfLength{{"dl", "dx", "edx", "rdx"}, "dh", {"r10d", "r10"}};

// Appends the code that prepares one hit, and gives the bits that the operand then has.
using Draw = std::function<std::uint64_t(Random&, std::string& code)>;

struct Integer {
  int size = 8;
  bool is_signed = false;
  std::string operand;
  Draw draw;

  [[nodiscard]] std::string spec() const {
    return fmt::format("{}@{}", is_signed ? -size : size, operand);
  }
  [[nodiscard]] std::string c_type() const {
    return fmt::format("{}int{}_t", is_signed ? "" : "u", 8 * size);
  }
  Json next(Random& random, std::string& code) const {
    const int unused = 64 - 8 * size;
    const std::uint64_t top = draw(random, code) << unused;
    return is_signed ? Json(static_cast<std::int64_t>(top) >> unused) : Json(top >> unused);
  }
};

std::string load(const std::string& value, const char* into) {
  return fmt::format("movabs ${}, %{}\n", value, into);
}

Draw in_register(const Registers& registers, int shift) {
  return [&registers, shift](Random& random, std::string& code) {
    const auto bits = static_cast<std::uint64_t>(kNumbers[random() % kNumbers.size()]);
    code += load(std::to_string(bits), registers.by_size[3]);
    return bits >> shift;
  };
}

Draw in_table(const Registers& registers, std::uint64_t junk, std::uint64_t mask) {
  return [&registers, junk, mask](Random& random, std::string& code) {
    const std::size_t index = random() % (kNumbers.size() - 1);
    code += load(fmt::format("numbers+{}", junk), registers.by_size[3]);
    code += load(std::to_string(junk + index), registers.index[1]);
    return kNumbers[index + 1] & mask;
  };
}

Integer random_integer(Random& random, const Registers& registers) {
  const int order = static_cast<int>(random() % 4);
  Integer made{1 << order, random() % 2 == 0};
  const std::size_t fixed = random() % kNumbers.size();
  const auto constant = [fixed](Random&, std::string&) { return kNumbers[fixed]; };
  const auto indexed = [&](int width) {
    return fmt::format("8(%{},%{},8)", registers.by_size[2 + width], registers.index[width]);
  };
  switch (random() % 8) {
    case 0:
      return {made.size, made.is_signed, fmt::format("${}", kNumbers[fixed]), constant};
    case 1:
      return {made.size, made.is_signed, fmt::format("numbers+{}(%rip)", 8 * fixed), constant};
    case 2:
      return {made.size, made.is_signed, indexed(1), in_table(registers, 0, UINT64_MAX)};
    case 3:
      return {made.size, made.is_signed, indexed(0), in_table(registers, kJunk, UINT64_MAX)};
    case 4:
      return {made.size, made.is_signed, indexed(1) + "&$7", in_table(registers, 0, 7)};
    case 5:
      return {1, made.is_signed, fmt::format("%{}", registers.high_byte),
              in_register(registers, 8)};
    default:
      return {made.size, made.is_signed, fmt::format("%{}", registers.by_size[order]),
              in_register(registers, 0)};
  }
}

struct Marker {
  Integer a;
  std::optional<Integer> b;
  bool has_text = true;
  std::optional<Integer> length;
};

// A length past 9 would leave the texts, and is left to other tests.
Json next_text(const Marker& marker, Random& random, std::string& code, Json& args) {
  const std::size_t index = random() % (kTexts.size() + 2);
  const bool is_bad = index >= kTexts.size();
  code += load(is_bad ? std::to_string(16 * (index - kTexts.size()))
                      : fmt::format("texts+{}", kTextSpacing * index),
               "rsi");
  if (!marker.length) return is_bad ? Json() : Json(kTexts[index]);
  for (;;) {
    std::string setup;
    const Json length = marker.length->next(random, setup);
    if (length.is_number_unsigned() ? length.get<std::uint64_t>() > 9
                                    : length.get<std::int64_t>() > 9) {
      continue;
    }
    code += setup;
    args["s_len"] = length;
    const auto size = length.get<std::int64_t>();
    if (size == 0) return "";
    if (is_bad || size < 0) return {};
    std::string text = kTexts[index];
    text.resize(size);
    return text;
  }
}

Integer random_length(Random& random) {
  for (;;) {
    Integer length = random_integer(random, kOfLength);
    std::string unused;
    const Json sample = length.next(random, unused);
    if (sample.is_number_unsigned() ? sample.get<std::uint64_t>() <= 9
                                    : sample.get<std::int64_t>() <= 9) {
      return length;
    }
  }
}

}  // namespace

RandomMarkers::RandomMarkers(Random& random) {
  assembly = fmt::format(".data\nnumbers: .quad {}\ndoubles: .double {}\n.balign 16\ntexts:\n",
                         fmt::join(kNumbers, ","), fmt::join(kDoubles, ","));
  for (const char* text : kTexts) assembly += fmt::format(".asciz \"{}\"\n.balign 16, 0\n", text);
  provider_file = "provider byhand {\n";
  std::vector<Marker> markers;
  for (int i = 0; i < kSites; ++i) {
    Marker& marker = markers.emplace_back(Marker{random_integer(random, kOfA)});
    std::string specs = marker.a.spec() + " 8f@(%rdi)";
    std::string parameters = marker.a.c_type() + " a, double x";
    if (i != 3) {
      specs += " " + marker.b.emplace(random_integer(random, kOfB)).spec();
      parameters += ", " + marker.b->c_type() + " b";
    }
    marker.has_text = i != 4;
    specs += marker.has_text ? " 8@%rsi" : "";
    parameters += marker.has_text ? ", char* s" : "";
    if (marker.has_text && random() % 2 == 0) {
      specs += " " + marker.length.emplace(random_length(random)).spec();
      parameters += ", " + marker.length->c_type() + " s_len";
    }
    provider_file += fmt::format("probe p{}({});\n", i, parameters);
    assembly += fmt::format(
        "function fire{0}\nmarker p{0}, \"{1}\"\nmov $0x10000000, %r11d\nret\n"
        ".size fire{0}, . - fire{0}\n",
        i, specs);
  }
  provider_file += "};\n";

  assembly += "function main\n";
  for (int i = 0; i < kHits; ++i) {
    const std::size_t site = random() % kSites;
    const std::size_t real = random() % kDoubles.size();
    const Marker& marker = markers[site];
    Json args = {{"a", marker.a.next(random, assembly)}, {"x", kDoubles[real]}};
    if (marker.b) args["b"] = marker.b->next(random, assembly);
    if (marker.has_text) args.emplace("s", next_text(marker, random, assembly, args));
    assembly +=
        load(fmt::format("doubles+{}", 8 * real), "rdi") + fmt::format("call fire{}\n", site);
    hits.push_back({fmt::format("byhand:p{}", site), std::move(args)});
  }
  assembly +=
      "xor %eax, %eax\nret\n.size main, . - main\n.section .note.GNU-stack, \"\", @progbits\n";
}

}  // namespace sdt::test
