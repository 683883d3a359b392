#include "generated_types.h"

#include <fmt/format.h>

#include <algorithm>

namespace sdt::test {
namespace {

using TypeKind = GeneratedType::Kind;

constexpr const char* kTypesPreamble = R"(#include <atomic>
#include <type_traits>
extern "C" int printf(const char*, ...);
#define INLINE inline __attribute__((always_inline))
#ifdef __clang__
#define CALLED __attribute__((noinline))
typedef float Half;
typedef long double Extended;
#else
#define CALLED __attribute__((noinline, no_icf))
typedef _Float16 Half;
typedef __float80 Extended;
#endif
struct Tag { int number; };
INLINE void fill(void* object, unsigned long size, Tag tag) {
  for (unsigned i = 0; i < size; ++i) ((char*)object)[i] = 'A' + (tag.number + i * 7) % 58;
}
template <class T> INLINE T made(int tag) {
  if constexpr (std::is_same_v<T, std::atomic<long>>) {
    return {made<long>(tag)};
  } else if constexpr (std::is_class_v<T> && !std::is_aggregate_v<T>) {
    return T(Tag{tag});
  } else {
    T object;
    fill(&object, sizeof object, {tag});
    return object;
  }
}
template <class T> INLINE T hidden(T value) { volatile T copy = value; return copy; }
template <class T> INLINE void use(T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_pointer_v<T> || std::is_enum_v<T>) {
    hidden(value);
  } else {
    for (unsigned i = 0; i < sizeof value; i += 8) hidden(((const char*)&value)[i]);
  }
}
void escape(const void*);
enum Small : signed char {};
enum class Wide : unsigned long {};
struct Empty {};
struct Host { long first, second; };
typedef long Host::*DataMember;
typedef void (Host::*MethodMember)();
typedef _Complex float ComplexFloat;
typedef _Complex double ComplexDouble;
typedef _Complex long double ComplexExtended;
typedef _Complex int ComplexInt;
typedef char Vector4 __attribute__((vector_size(4)));
typedef float Vector8 __attribute__((vector_size(8)));
typedef int Vector16 __attribute__((vector_size(16)));
typedef double Vector32 __attribute__((vector_size(32)));
typedef const Host& Reference;
extern Host hosts[32];
template <> INLINE Reference made<Reference>(int tag) { return hosts[tag] = made<Host>(tag); }
)";

struct Member {
  const char* declaration;  // with {} for its name
  int known_bytes;
};

// The first member of a structure holds its known bytes; these come after it too.
constexpr Member kMembers[] = {
    {"char {};", 1},         {"short {};", 2},    {"int {};", 4},           {"long {};", 8},
    {"float {};", 4},        {"double {};", 8},   {"char {}[3];", 3},       {"float {}[2];", 8},
    {"short {}[3];", 6},     {"long {}[3];", 8},  {"long double {};", 8},   {"__int128 {};", 8},
    {"ComplexFloat {};", 8}, {"Vector16 {};", 8}, {"unsigned {} : 16;", 2}, {"long {} : 40;", 5},
    {"Empty {};", 0},        {"int : 32;", 0},    {"char {}[0];", 0}};

void add_random_record(std::mt19937& random, GeneratedTypes& types) {
  constexpr const char* kHeads[] = {"struct",
                                    "struct",
                                    "struct",
                                    "struct",
                                    "union",
                                    "struct __attribute__((packed))",
                                    "struct alignas(16)",
                                    "struct alignas(32)"};
  constexpr std::size_t kCommon = 7;
  constexpr std::size_t kLeading = 16;
  GeneratedType type{fmt::format("Record{}", types.aggregates.size())};
  const std::string head = kHeads[random() % std::size(kHeads)];
  std::string body;
  for (std::size_t i = 0, count = 1 + random() % 3; i < count; ++i) {
    const std::size_t choices = random() % 2 == 0 ? kCommon
                                : i == 0          ? kLeading
                                                  : std::size(kMembers);
    const Member& member = kMembers[random() % choices];
    if (i == 0) type.known_bytes = member.known_bytes;
    body += fmt::format(fmt::runtime(member.declaration), fmt::format("m{}", i));
  }
  types.header += fmt::format("{} {} {{ {} }};\n", head, type.name, body);
  types.aggregates.push_back(type);
}

struct SpecialMembers {
  const char* inside;  // with @ for the name of the class
  const char* outside = "";
};

constexpr SpecialMembers kSpecialMembers[] = {
    {""},
    {"@(const @&) = default; ~@() = default;"},
    {"@(const @&) = delete;"},
    {"@(@&&) = delete;"},
    {"@(const @&) = delete; @(@&&) = default;"},
    {"@(const @&) = default; @(@&&) = delete;"},
    {"@& operator=(@&&) { return *this; }"},
    {"@& operator=(const @&) { return *this; }"},
    {"@(const @& o) : v(o.v) {}"},
    {"@(@& o) : v(o.v) {}"},
    {"@(@&& o) : v(o.v) {}"},
    {"@(const @&);", "@::@(const @&) = default;"},
    {"@(@&&);", "@::@(@&&) = default;"},
    {"@(const @& o, int = 0) : v(o.v) {}"},
    {"@(const @& o, int) : v(o.v) {}"},
    {"template <class U> @(U& o, std::enable_if_t<sizeof(U) != 4, int> = 0) : v(o.v) {}"
     "void copy() { @ other(*this); }",
     "void instantiate(@& one) { one.copy(); }"},
    {"~@() {}"},
    {"~@();", "@::~@() = default;"},
    {"private: @(const @&) = default; public:"},
    {"virtual void call() {}"},
    {"virtual void call();", "void @::call() {}"}};

std::string with_name(std::string text, const std::string& name) {
  for (auto at = text.find('@'); at != text.npos; at = text.find('@')) text.replace(at, 1, name);
  return text;
}

// Each kind of class, and one that has it as a base or a member.
void add_classes(std::mt19937& random, GeneratedTypes& types) {
  for (const auto& [inside, outside] : kSpecialMembers) {
    const bool is_virtual = std::string_view(inside).starts_with("virtual");
    const GeneratedType type{fmt::format("Class{}", types.classes.size()),
                             is_virtual ? TypeKind::polymorphic : TypeKind::filled};
    const GeneratedType holder{type.name + "Holder", type.kind};
    // Clang describes a class where its constructor is, and only declares it elsewhere.
    const bool is_homed = random() % 2 == 0;
    const char* constructor = "@(Tag tag) { fill(&v, sizeof v, tag); }";
    types.header += with_name(fmt::format("struct {} @ {{ {} v; {} {} }};\n",
                                          random() % 4 == 0 ? "[[clang::trivial_abi]]" : "",
                                          random() % 4 == 0 ? "double" : "long",
                                          is_homed ? "@(Tag);" : constructor, inside),
                              type.name);
    types.out_of_line += with_name(
        fmt::format("{}{} {}\n", is_homed ? "@::" : "", is_homed ? constructor : "", outside),
        type.name);
    constexpr const char* kHolders[] = {
        "struct @ : {0} {{ @(Tag t) : {0}(t) {{}} }};\n",
        "struct @ {{ {0} m; @(Tag t) : m(t) {{}} }};\n",
        "struct @ {{ {0} m[1]; int n; @(Tag t) : m{{t}} {{}} }};\n"};
    const char* pattern = kHolders[random() % (std::string_view(inside).empty() ? 3 : 2)];
    types.header += with_name(fmt::format(fmt::runtime(pattern), type.name), holder.name);
    types.classes.insert(types.classes.end(), {type, holder});
  }
  types.header += "struct Diamond : virtual Empty { long v; Diamond(Tag) {} };\n";
  types.classes.insert(types.classes.end(),
                       {{"Diamond", TypeKind::polymorphic}, {"std::atomic<long>"}});
}

std::int64_t integer_value(const GeneratedType& type, int tag) {
  const int bits = 8 * type.known_bytes;
  const std::int64_t magnitude = (std::int64_t{1} << (bits - 2)) + tag;
  return type.is_signed ? -magnitude : magnitude + (bits < 64 ? std::int64_t{1} << (bits - 1) : 0);
}

}  // namespace

GeneratedTypes generate_types(std::mt19937& random) {
  GeneratedTypes types{.header = kTypesPreamble,
                       .out_of_line = "Host hosts[32];\nvoid escape(const void*) {}\n"};
  types.scalars = {{"signed char", TypeKind::integer, 1, true},
                   {"unsigned char", TypeKind::integer, 1},
                   {"short", TypeKind::integer, 2, true},
                   {"char16_t", TypeKind::integer, 2},
                   {"int", TypeKind::integer, 4, true},
                   {"unsigned", TypeKind::integer, 4},
                   {"long", TypeKind::integer, 8, true},
                   {"unsigned long", TypeKind::integer, 8},
                   {"Small", TypeKind::integer, 1, true},
                   {"Wide", TypeKind::integer, 8},
                   {"__int128", TypeKind::integer, 8, true},
                   {"unsigned __int128", TypeKind::too_great},
                   {"bool", TypeKind::boolean},
                   {"void*", TypeKind::pointer},
                   {"const char*", TypeKind::text}};
  for (const char* name : {"Half", "float", "double", "long double", "Extended", "__float128"}) {
    types.scalars.push_back({name, TypeKind::floating});
  }
  types.aggregates = {{"Empty", TypeKind::empty}, {"Vector4", TypeKind::filled, 4}};
  for (const char* name :
       {"Host", "Reference", "DataMember", "MethodMember", "ComplexFloat", "ComplexDouble",
        "ComplexExtended", "ComplexInt", "Vector8", "Vector16", "Vector32"}) {
    types.aggregates.push_back({name});
  }
  for (int i = 0; i < 30; ++i) add_random_record(random, types);
  add_classes(random, types);
  return types;
}

std::string value_expression(const GeneratedType& type, int tag) {
  if (!type.is_scalar()) return fmt::format("made<{}>({})", type.name, tag);
  std::string literal = scalar_as_json(type, tag);
  if (type.kind == TypeKind::pointer) literal = literal.substr(1, literal.size() - 2);
  if (type.kind == TypeKind::too_great) literal = fmt::format("((__int128)1 << 100) + {}", tag);
  return fmt::format("hidden(({})({}))", type.name, literal);
}

std::string scalar_as_json(const GeneratedType& type, int tag) {
  switch (type.kind) {
    case TypeKind::integer:
      return std::to_string(integer_value(type, tag));
    case TypeKind::boolean:
      return tag % 2 == 0 ? "true" : "false";
    case TypeKind::pointer:
      return fmt::format("\"{:#x}\"", 0x123456789a00 + tag);
    case TypeKind::text:
      return fmt::format("\"text {}\"", tag);
    case TypeKind::floating:
      return fmt::format("-{}.25", tag + 1);
    default:
      return "null";
  }
}

std::string known_bytes(const GeneratedType& type, int tag) {
  std::string bytes;
  for (int i = 0; i < type.known_bytes; ++i) bytes += static_cast<char>('A' + (tag + i * 7) % 58);
  return bytes;
}

}  // namespace sdt::test
