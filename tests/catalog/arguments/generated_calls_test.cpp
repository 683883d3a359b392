// Every value of a generated call is right or unavailable, and gdb judges what may be unavailable.
#include "generated_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "building.h"

namespace sdt::test {
namespace {

using Json = nlohmann::ordered_json;
using ValueKind = GeneratedType::Kind;

// What happened in one call, by sdt-trace and by gdb.
struct Observation {
  const GeneratedFunction& function;
  const Json& event;
  const Json& judged;
  const std::string& printed;
};

std::string bytes_of(std::uint64_t word) { return {reinterpret_cast<const char*>(&word), 8}; }

bool is_right(const Observation& seen, const std::string& name, const GeneratedType& type,
              int tag) {
  const Json& value = seen.event["args"][name];
  if (type.is_scalar()) return value.dump() == scalar_as_json(type, tag);
  if (type.kind == ValueKind::polymorphic) {
    const std::string line = fmt::format("{} {} {}\n", seen.function.name, name,
                                         value.is_string() ? value.get<std::string>() : "");
    return seen.printed.find(line) != std::string::npos;
  }
  if (type.kind == ValueKind::empty) return false;
  const std::string text =
      value.is_string() ? value.get<std::string>() : bytes_of(value.get<std::uint64_t>());
  // A description's signature keeps the file's from turning an address into what it points at.
  return text.starts_with(known_bytes(type, tag)) ||
         (!seen.function.variadic.empty() && text.starts_with("0x"));
}

// The first bytes of the value as a register would hold them; none where they are not worked out.
std::string register_bytes(const GeneratedType& type, int tag) {
  if (type.kind == ValueKind::too_great) return bytes_of(tag);
  if (type.kind == ValueKind::integer) return bytes_of(std::stoll(scalar_as_json(type, tag)));
  if (type.name == "double") return bytes_of(std::bit_cast<std::uint64_t>(-1.25 - tag));
  if (type.name == "float") {
    return bytes_of(std::bit_cast<std::uint32_t>(-1.25F - static_cast<float>(tag))).substr(0, 4);
  }
  return type.kind == ValueKind::filled ? known_bytes(type, tag) : "";
}

bool holds(const Json& registers, const std::string& bytes) {
  return std::any_of(registers.begin(), registers.end(), [&](const Json& word) {
    return bytes_of(word.get<std::uint64_t>()).starts_with(bytes);
  });
}

bool may_be_unavailable(const Observation& seen, const std::string& name, const GeneratedType& type,
                        int tag) {
  if (type.kind == ValueKind::empty || type.kind == ValueKind::too_great) return true;
  const std::string reason = seen.event["unavailable"].value(name, "");
  const bool is_said_vector = reason.find("floating-point register") != reason.npos;
  const bool is_said_wide = reason.find("does not fit one register") != reason.npos;
  const bool fits_word =
      type.is_scalar() && type.kind != ValueKind::floating && type.name != "__int128";
  if (name == "retval") {
    if (seen.function.form == GeneratedFunction::Form::local) return true;
    // Only the arguments can show how such a result is passed, and there may be none that does.
    const bool is_undecided =
        !type.is_scalar() && reason == "it is not known how its type is passed";
    return !fits_word && type.kind != ValueKind::polymorphic &&
           (is_said_vector || is_said_wide || is_undecided);
  }
  const Json& readable = seen.judged.at("readable");
  if (seen.function.overwrites_parameter || !readable.contains(name)) return true;
  // These are behind a pointer on the stack, or behind several.
  if (seen.function.form == GeneratedFunction::Form::microsoft &&
      (reason == "the stack holds only its address" || type.name == "Vector32")) {
    return true;
  }
  if (fits_word || type.name == "long double") return false;
  const std::string bytes = register_bytes(type, tag);
  const bool is_in_vector = holds(seen.judged["vectors"], bytes);
  return is_in_vector || (readable[name] > 8 && holds(seen.judged["integers"], bytes));
}

class GeneratedCalls : public testing::TestWithParam<Command> {
 protected:
  void build(const GeneratedProgram& program) {
    scratch_.write("calls.h", program.header);
    scratch_.write("callers.cpp", program.callers);
    build_app(scratch_,
              GetParam() + Command{"-std=c++17", "-g", "-fno-optimize-sibling-calls", "-Wno-psabi",
                                   "callers.cpp"},
              "callees.cpp", program.callees);
  }

  // Prototypes that make each address of a filled value a string, which shows what lies there.
  Command flags_for(const GeneratedProgram& program) {
    std::map<std::string, bool> is_address;
    std::string symbols;
    const auto listing = Json::parse(list_app(scratch_, ":f*:*").out);
    for (const Json& probe : listing["files"][0]["probes"]) {
      const std::string function = probe["function"];
      if (!std::isdigit(function[1])) continue;
      if (probe["name"] == "entry") symbols += function + "\n";
      for (const Json& arg : probe.value("args", Json::array())) {
        is_address[function + arg["name"].get<std::string>()] = arg["type"] == "ptr";
      }
    }
    Command flags{"--signatures", scratch_ / "calls.d"};
    std::string prototypes;
    for (const GeneratedFunction& function : program.functions) {
      const auto spelt = [&](const GeneratedType& type, const std::string& name) {
        return type.kind == ValueKind::filled && is_address[function.name + name] ? "char*"
                                                                                  : "kept";
      };
      std::vector<std::string> parameters(function.form == GeneratedFunction::Form::method, "kept");
      for (std::size_t i = 0; i < function.parameters.size(); ++i) {
        const std::string name = fmt::format("p{}", i);
        if (is_address.contains(function.name + name))
          parameters.emplace_back(spelt(function.parameters[i], name));
      }
      prototypes +=
          fmt::format("{} {}({});\n", function.result ? spelt(*function.result, "retval") : "void",
                      function.name, join(parameters, ", "));
      flags = flags + Command{"-e", "a.out:" + function.name + ":*"};
      if (function.form == GeneratedFunction::Form::local) {
        const std::size_t at = symbols.find(function.name + ".");
        if (at != symbols.npos) flags.back() = "a.out:" + function.name + ".*:*";
      }
      if (function.variadic.empty()) continue;
      const std::size_t first = function.parameters.size();
      flags.back() += fmt::format("({}p{}:int64, p{}:str)", std::string(parameters.size(), ','),
                                  first, first + 1);
    }
    scratch_.write("calls.d", prototypes);
    return flags;
  }

  void check(const Observation& seen, const std::string& name, const GeneratedType& type, int tag) {
    const Json& args = seen.event["args"];
    // Unoptimised, Clang leaves a class that is passed by address and not used out of its DWARF.
    const Json& described = seen.judged["described"];
    if (!args.contains(name) && name != "retval" && !type.is_scalar() &&
        std::count(described.begin(), described.end(), name) == 0) {
      return;
    }
    ASSERT_TRUE(args.contains(name)) << name << " of " << seen.function.declaration;
    const bool is_shown = !args[name].is_null();
    ++(is_shown ? shown_ : unavailable_);
    EXPECT_TRUE(is_shown ? is_right(seen, name, type, tag)
                         : may_be_unavailable(seen, name, type, tag))
        << (is_shown ? "wrong: " : "unavailable: ") << type.name << " " << name << " = "
        << (is_shown ? args[name] : seen.event["unavailable"][name]) << " in "
        << seen.function.declaration;
  }

  void check(const Observation& seen) {
    const GeneratedFunction& function = seen.function;
    if (seen.event["probe"].get<std::string>().ends_with(":return")) {
      if (function.result) check(seen, "retval", *function.result, kResultTag);
      return;
    }
    if (function.form == GeneratedFunction::Form::method) {
      check(seen, "this", {"Owner*", ValueKind::polymorphic}, 0);
    }
    int tag = 0;
    for (const auto* types : {&function.parameters, &function.variadic}) {
      for (const GeneratedType& type : *types) {
        check(seen, fmt::format("p{}", tag), type, tag);
        ++tag;
      }
    }
  }

  void check_program(std::uint32_t seed, int function_count) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const GeneratedProgram program = generate_program(seed, function_count);
    build(program);
    const TracedApp traced = trace_app(scratch_, flags_for(program));
    output_of(
        {"gdb", "-nx", "-batch", "-x", source_path("tests/catalog/arguments/gdb_judge.py"), "app"},
        {.directory = scratch_.path()});
    const Json judged = Json::parse(read_file(scratch_ / "judged.json"));
    ASSERT_EQ(traced.events.size(), 2 * program.functions.size()) << traced.result;
    for (const Json& event : traced.events) {
      const std::string symbol(split(event["probe"].get_ref<const std::string&>(), ':')[1]);
      const GeneratedFunction& function = program.functions.at(std::stoul(symbol.substr(1)));
      check({function, event, judged.at(symbol), traced.result.out});
    }
  }

  Scratch scratch_;
  int shown_ = 0;
  int unavailable_ = 0;
};

TEST_P(GeneratedCalls, ShowEachValueThatCanBeReadAndNoWrongOne) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("gdb");
  REQUIRE_PROGRAM(GetParam()[0]);
  const std::uint32_t seeds = wants_full_matrix() ? 12 : 1;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) check_program(seed, seeds > 1 ? 100 : 50);
  EXPECT_GT(shown_, 2 * unavailable_);
  RecordProperty("shown", shown_);
  RecordProperty("unavailable", unavailable_);
}

INSTANTIATE_TEST_SUITE_P(Compilers, GeneratedCalls,
                         testing::Values(Command{"g++", "-O0"}, Command{"g++", "-O2"},
                                         Command{"clang++", "-O0"}, Command{"clang++", "-O2"}),
                         [](const auto& each) {
                           return (each.param[0] == "g++" ? "Gcc" : "Clang") +
                                  each.param[1].substr(1);
                         });

}  // namespace
}  // namespace sdt::test
