#include "generated_calls.h"

#include <fmt/format.h>

#include "base/text.h"

namespace sdt::test {
namespace {

using FunctionForm = GeneratedFunction::Form;

class ProgramWriter {
 public:
  explicit ProgramWriter(std::uint32_t seed) : random_(seed), types_(generate_types(random_)) {}

  GeneratedProgram write(int function_count) {
    program_.header = types_.header;
    program_.callees = "#include \"calls.h\"\n";
    program_.callers = program_.callees + types_.out_of_line;
    std::string calls;
    for (int i = 0; i < function_count; ++i) {
      GeneratedFunction& function = program_.functions.emplace_back(choose_function(i));
      define(function);
      call(function);
      calls += fmt::format("  call_{}();\n", function.name);
    }
    program_.callers += "int main() {\n" + calls + "}\n";
    return program_;
  }

 private:
  bool one_in(unsigned chances) { return random_() % chances == 0; }

  const GeneratedType& any_of(const std::vector<GeneratedType>& types) {
    return types[random_() % types.size()];
  }

  const GeneratedType& any_type(FunctionForm form) {
    if (form == FunctionForm::local || one_in(2)) return any_of(types_.scalars);
    return any_of(one_in(2) ? types_.aggregates : types_.classes);
  }

  GeneratedFunction choose_function(int number) {
    GeneratedFunction function{.name = fmt::format("f{}", number)};
    if (one_in(2)) function.form = static_cast<FunctionForm>(1 + random_() % 4);
    const std::size_t count = one_in(4) ? 13 + random_() % 9 : random_() % 9;
    while (function.parameters.size() < count)
      function.parameters.push_back(any_type(function.form));
    if (!one_in(6)) function.result = any_type(function.form);
    if (function.form == FunctionForm::variadic) {
      function.parameters.push_back({"int", GeneratedType::Kind::integer, 4, true});
      function.variadic = {{"long", GeneratedType::Kind::integer, 8, true},
                           {"const char*", GeneratedType::Kind::text}};
    }
    return function;
  }

  static std::string print_address(const GeneratedFunction& function, const std::string& name,
                                   const std::string& address) {
    return fmt::format("printf(\"{} {} %p\\n\", (void*){}); ", function.name, name, address);
  }

  std::string body_of(GeneratedFunction& function) {
    const auto& parameters = function.parameters;
    std::string body;
    for (std::size_t i = 1; i < parameters.size() && body.empty(); ++i) {
      if (!parameters[i].is_scalar() || parameters[i].name != parameters[i - 1].name) continue;
      body = fmt::format("p{} = p{}; ", i - 1, i);
      function.overwrites_parameter = true;
    }
    if (one_in(4)) body += "if (hidden(0)) escape(0); ";
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const std::string name = fmt::format("p{}", i);
      if (parameters[i].kind == GeneratedType::Kind::polymorphic) {
        body += print_address(function, name, "&" + name);
      } else if (!one_in(10)) {
        body += fmt::format(fmt::runtime(one_in(6) ? "escape(&{}); " : "use({}); "), name);
      }
    }
    if (function.form == FunctionForm::method) body += print_address(function, "this", "this");
    body += "hidden(0); ";
    if (function.result) body += "return " + value_expression(*function.result, kResultTag) + "; ";
    return body;
  }

  void define(GeneratedFunction& function) {
    std::vector<std::string> parameters;
    for (const GeneratedType& type : function.parameters) {
      parameters.push_back(fmt::format("{} p{}", type.name, parameters.size()));
    }
    if (function.form == FunctionForm::variadic) parameters.emplace_back("...");
    const std::string head =
        fmt::format("CALLED {}{}{} ", function.form == FunctionForm::local ? "static " : "",
                    function.form == FunctionForm::microsoft ? "__attribute__((ms_abi)) " : "",
                    function.result ? function.result->name : "void");
    const std::string rest = fmt::format("{}({})", function.name, join(parameters, ", "));
    function.declaration = head + rest;
    const std::string declaration =
        fmt::format("{} asm(\"{}\");", function.declaration, function.name);
    const std::string owner = "Owner_" + function.name;
    const bool is_method = function.form == FunctionForm::method;
    (function.form == FunctionForm::local ? program_.callees : program_.header) +=
        is_method ? fmt::format("struct {} {{ {} }};\n", owner, declaration) : declaration + "\n";
    program_.callees += fmt::format("{}{}{} {{ {}}}\n", head, is_method ? owner + "::" : "", rest,
                                    body_of(function));
  }

  void call(const GeneratedFunction& function) {
    std::vector<std::string> values;
    for (const auto* types : {&function.parameters, &function.variadic}) {
      for (const GeneratedType& type : *types) {
        values.push_back(value_expression(type, static_cast<int>(values.size())));
      }
    }
    std::string statements = fmt::format(
        "{}{}({}); ", function.form == FunctionForm::method ? "Owner_" + function.name + "()." : "",
        function.name, join(values, ", "));
    if (function.result) {
      const bool is_polymorphic = function.result->kind == GeneratedType::Kind::polymorphic;
      statements = fmt::format(
          "{} result = {}{}", function.result->name, statements,
          is_polymorphic ? print_address(function, "retval", "&result") : "use(result); ");
    }
    program_.header += fmt::format("void call_{}();\n", function.name);
    (function.form == FunctionForm::local ? program_.callees : program_.callers) +=
        fmt::format("void call_{}() {{ {}}}\n", function.name, statements);
  }

  std::mt19937 random_;
  GeneratedTypes types_;
  GeneratedProgram program_;
};

}  // namespace

GeneratedProgram generate_program(std::uint32_t seed, int function_count) {
  return ProgramWriter(seed).write(function_count);
}

}  // namespace sdt::test
