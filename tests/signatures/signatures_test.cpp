#include "signatures/signatures.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/text.h"
#include "site/typed_value.h"

namespace sdt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// "provider:probe(name:type, ...)" for each probe.
std::vector<std::string> outline(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto& provider : parse_provider_file(text, "x.d").providers) {
    for (const auto& probe : provider.probes) {
      std::vector<std::string> parameters;
      for (const auto& each : probe.parameters) {
        parameters.push_back(each.name + ":" +
                             std::string(each.type ? type_name(*each.type) : "?"));
      }
      lines.push_back(provider.name + ":" + probe.name + "(" + join(parameters, ", ") + ")");
    }
  }
  return lines;
}

TEST(ProviderFile, ReadsEachFormOfParameter) {
  const std::string prelude = R"(
    #define Oid unsigned int
    typedef Oid Relation, *Relations;
    typedef char Letter;
    typedef struct point { int x, y; } point_t;
    typedef void (*callback_t)(int, char *);
  )";
  const struct {
    const char* written;
    const char* c_type;
    const char* meaning;
  } cases[] = {
      {"int", "int", ":int32"},
      {"unsigned n", "unsigned", "n:uint32"},
      {"long unsigned long int n", "long unsigned long int", "n:uint64"},
      {"short", "short", ":int16"},
      {"uint8_t byte", "uint8_t", "byte:uint8"},
      {"double d", "double", "d:double"},
      {"long double d", "long double", "d:?"},
      {"const char*s", "const char *", "s:str"},
      {"char const *const s", "char const *const", "s:str"},
      {"char name[16]", "char[16]", "name:str"},
      {"string s", "string", "s:str"},
      {"std::string s", "std::string", "s:?"},
      {"char **argv", "char **", "argv:ptr"},
      {"unsigned char *data", "unsigned char *", "data:ptr"},
      {"struct conn *", "struct conn *", ":ptr"},
      {"enum colour c", "enum colour", "c:?"},
      {"char *(*f)(int a, int b)", "char *(*)(int a, int b)", "f:ptr"},
      {"Oid", "unsigned int", ":uint32"},
      {"Relation r", "Relation", "r:uint32"},
      {"Relations", "Relations", ":ptr"},
      {"Letter *s", "Letter *", "s:str"},
      {"point_t p", "point_t", "p:?"},
      {"callback_t f", "callback_t", "f:ptr"},
      {"Unknown", "Unknown", ":?"},
      {"Unknown *p", "Unknown *", "p:ptr"},
  };
  for (const auto& c : cases) {
    const std::string text = prelude + "provider p { probe n(" + c.written + "); };";
    EXPECT_THAT(outline(text), ElementsAre("p:n(" + std::string(c.meaning) + ")")) << c.written;
    EXPECT_EQ(parse_provider_file(text, "").providers[0].probes[0].parameters[0].c_type, c.c_type);
  }
}

TEST(ProviderFile, ReadsUntidyFilesLikeCleanOnes) {
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("provider p {\r\nprobe a(int n); probe b();};")) utf16 += {c, 0};
  const std::string untidy[] = {
      "\xef\xbb\xbfprovider p {\r\n\tprobe a(int n);\r\n\tprobe b(void);\r\n};\r\n",
      "// old Mac\rprovider p {\rprobe a(int n); // x\rprobe b();\r}",
      "/* probe c(); */ provider/**/p{probe a(int/* it's */n);;probe b();};",
      ("#!/usr/sbin/dtrace -s\n#pragma D option quiet\nprovider p { probe a(int n);\n"
       " # pragma D attributes Stable/Evolving/Common provider p name\n probe b(); };"),
      "#define T \\\r\n int\r\n#define N N\nprovider p { probe a(T n) : (info_t *i); probe b(); };",
      ("# 1 \"x.d\"\nextern int f(int);\nstatic inline int g(void) { return 1; }\nstruct s { int "
       "x; "
       "};"
       "provider p { probe a(int n); probe b(); };"),
      ("#include <stdint.h>\n#define V 3\nprovider p {\n#if V * 2 > 6 || defined(W)\nprobe x();\n"
       "#elif !defined V\n#error no\n#else\nprobe a(int n);\n#endif\n#ifndef V\n#if ?\n#else\n"
       "probe y();\n#endif\n#endif\nprobe b(); };"),
      utf16,
  };
  for (const std::string& text : untidy) {
    EXPECT_THAT(outline(text), ElementsAre("p:a(n:int32)", "p:b()")) << text;
  }
}

TEST(ProviderFile, PointsAtWhatIsWrong) {
  std::string bomb = "#define M0 x x\n";
  for (int i = 1; i < 40; ++i) {
    const std::string earlier = " M" + std::to_string(i - 1);
    bomb.append("#define M").append(std::to_string(i)).append(earlier).append(earlier) += '\n';
  }
  const std::pair<std::string, const char*> cases[] = {
      {"", "x.d: it declares no provider"},
      {std::string("\x7f"
                   "ELF\0",
                   5),
       "not a text file"},
      {"provder p { probe a(); };", "x.d:1: expected 'provider', found 'provder'"},
      {"provider p {\nprobe a(int)\nprob b(); };", "x.d:3: expected 'probe' or '}', found 'prob'"},
      {"provider p {\r\nprobe a(int;\r\n};", "x.d:2: this '(' is never closed"},
      {"provider p { probe a();", "found the end"},
      {"provider p { probe gc-start(); };", "write it as __"},
      {"provider p { probe a(int x int y); };", "unexpected 'int'"},
      {"provider p { probe a(int, ...); };", "unexpected '...'"},
      {"provider p { probe a(int,); };", "a parameter is missing"},
      {"typedef int t\nprovider p { };", "x.d:2: expected ';'"},
      {"# 1 \"a.h\" 1\n\n# 7 \"real.d\" 2\n\nprobe", "real.d:8: expected"},
      {"/* never", "the comment never ends"},
      {"#if 1\n", "the #if never ends"},
      {"#endif\n", "#endif without #if"},
      {"#if " + std::string(5000, '(') + "\n#endif", "cannot work out"},
      {"#define F(x) x\nprovider p { probe a(F(int)); };", "macro F has parameters"},
      {bomb + "M39", "expands too far"},
  };
  for (const auto& [text, message] : cases) {
    try {
      parse_provider_file(text, "x.d");
      ADD_FAILURE() << "accepted: " << text;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr(message));
    }
  }
}

Site marker(const std::string& provider, const std::string& name, std::size_t count) {
  Site site{.provider = provider, .name = name};
  site.args.resize(count, {.location = Register{"ax"}});
  complete_names(site.args);
  return site;
}

std::string declared(Signatures& signatures, Site site, bool has_signature = false) {
  site.has_signature = has_signature;
  signatures.declare(site, 8);
  std::vector<std::string> args;
  for (const Argument& arg : site.args) {
    args.push_back(arg.name + ":" + std::string(type_name(arg.type)));
  }
  return join(args, " ") + join(site.warnings, "");
}

TEST(Signatures, BuiltInOnesNeedTheSameNumberOfArguments) {
  Signatures none;
  EXPECT_EQ(declared(none, marker("python", "function__return", 3)),
            "file:str func:str line:int32");
  EXPECT_EQ(declared(none, marker("python", "gc-start", 1)), "generation:int32");
  EXPECT_EQ(declared(none, marker("python", "gc__start", 2)), "arg1:uint64 arg2:uint64");
  EXPECT_EQ(declared(none, marker("ruby", "raise", 3)), "class:str file:str line:int32");
  EXPECT_THAT(declared(none, marker("postgresql", "buffer__read__done", 8)),
              testing::EndsWith("backend:int32 extend:bool hit:bool"));
  EXPECT_THAT(declared(none, marker("postgresql", "buffer__read__done", 7)),
              testing::EndsWith("backend:int32 hit:bool"));
  Site thrown = marker("libstdcxx", "throw", 2);
  EXPECT_EQ(none.declare(thrown, 8), 0b10U);
}

TEST(ProviderFile, NamesTheValuesOfEnums) {
  const struct {
    const char* why;
    const char* definition;
    const char* parameter;
    Enumerators want;
  } cases[] = {
      {"by its tag", "enum e { A, B = 0x10, C, };", "enum e", {{0, "A"}, {16, "B"}, {17, "C"}}},
      {"by a typedef", "typedef enum { A = -1, B } e;", "e", {{UINT64_MAX, "A"}, {0, "B"}}},
      {"an expression", "enum e { A = 1 << 2, B, C = 010 };", "enum e", {{8, "C"}}},
      {"a pointer to one", "enum e { A };", "enum e *", {}},
      {"a struct of that name", "enum e { A };", "struct e", {}},
      {"undefined", "", "enum e", {}}};
  for (const auto& c : cases) {
    const ProviderFile file = parse_provider_file(
        c.definition + std::string("provider p { probe f(") + c.parameter + "); };", "");
    const auto names = file.providers.at(0).probes.at(0).parameters.at(0).enumerators;
    EXPECT_EQ(names ? *names : Enumerators{}, c.want) << c.why;
  }
}

// "name/written:type" for each argument.
std::string with_added_names(Signatures& signatures, Site site) {
  signatures.declare(site, 8);
  signatures.add_names(site, 8);
  std::vector<std::string> args;
  for (const Argument& arg : site.args) {
    const Type read_as = arg.source ? arg.source->type->scalar : arg.type;
    args.push_back(arg.name + ":" + std::string(type_name(arg.type)) + "/" + arg.written + ":" +
                   std::string(type_name(read_as)));
  }
  return join(args, " ");
}

TEST(Signatures, AddedNamesLeaveTheReleasedOnesAsTheyAre) {
  const struct {
    const char* provider;
    const char* name;
    std::size_t count;
    const char* first;
  } cases[] = {{"hotspot", "class__loaded", 4, "class:str"},
               {"php", "exception__thrown", 1, "class:str"},
               {"libc", "cond_wait", 2, "cond:ptr"},
               {"libpthread", "cond_wait", 2, "cond:ptr"},
               {"rtld", "map_complete", 3, "namespace:int64"},
               {"libgcc", "unwind", 2, "cfa:ptr"},
               {"glib", "quark__new", 2, "string:str"},
               {"gobject", "type__new", 3, "name:str"},
               {"gio", "task__propagate", 2, "task:ptr"},
               {"postgresql", "buffer__extend__done", 7, "fork:uint64"}};
  for (const auto& c : cases) {
    Signatures none;
    EXPECT_THAT(with_added_names(none, marker(c.provider, c.name, c.count)),
                testing::StartsWith(std::string("arg1:uint64/") + c.first))
        << c.provider;
  }
}

TEST(Signatures, AddedNamesYieldToTheUsersNamesAndTypes) {
  Signatures signatures;
  signatures.add(parse_provider_file("provider php { probe error(long, char *line, int); };", ""));
  EXPECT_EQ(with_added_names(signatures, marker("php", "error", 3)),
            "arg1:int64/message:int64 line:str/:str arg3:int32/:int32");
}

TEST(Signatures, AStringIsTiedToALengthThatIsNamedAfterIt) {
  Signatures signatures;
  signatures.add(
      parse_provider_file("provider m { probe get(char *a, char *key, int keylen); };", ""));
  Site get = marker("m", "get", 3);
  signatures.declare(get, 8);
  EXPECT_EQ(get.args[0].length_index, std::nullopt);
  EXPECT_EQ(get.args[1].length_index, 2);
}

TEST(Signatures, ADescriptionComesFirstThenAFileThenWhatIsBuiltIn) {
  Signatures signatures;
  signatures.add(parse_provider_file(
      "provider python { probe audit(void *, char *what); probe gc__done(int, int); };", ""));
  Site audit = marker("python", "audit", 2);
  EXPECT_EQ(declared(signatures, audit), "event:ptr what:str");
  audit.args[0].name = "mine";
  EXPECT_EQ(declared(signatures, audit, true), "mine:uint64 what:uint64");
  EXPECT_THAT(declared(signatures, marker("python", "gc__done", 1)), HasSubstr("not used"));
}

}  // namespace
}  // namespace sdt
