#include "edition/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "edition/layout.h"
#include "edition/link_dependencies.h"
#include "edition/static_libraries.h"
#include "edition/support_code.h"

namespace sdt {
namespace {

constexpr int kMostShifts = 4;

struct CodeStart {
  std::uint64_t address = UINT64_MAX;
  std::string section;
  bool follows_constants = false;
  bool precedes_padding = false;
};

CodeStart code_start(const ElfImage& linked) {
  CodeStart start;
  for (std::size_t i = 0; i < linked.sections().size(); ++i) {
    if (!linked.holds_code(i) || linked.sections()[i].sh_addr >= start.address) continue;
    start.address = linked.sections()[i].sh_addr;
    start.section = linked.name(i);
  }
  const auto constants = linked.find(kIdentitySection);
  start.follows_constants = constants && linked.sections()[*constants].sh_addr < start.address;
  const auto padding = linked.find(kPaddingNote);
  start.precedes_padding = padding && linked.sections()[*padding].sh_addr > start.address;
  return start;
}

// CMake ends a run path in colons, to make room for the one that it writes when it installs.
bool has_padded_run_path(const Words& arguments) {
  const auto is_padded = [](const std::string& flag, const std::string& value) {
    return flag == "-rpath" && value.ends_with(':');
  };
  return std::adjacent_find(arguments.begin(), arguments.end(), is_padded) != arguments.end();
}

class EditionLinker {
 public:
  EditionLinker(const EditionToolchain& toolchain, std::string output, BuildRunner& runner)
      : toolchain_(toolchain),
        command_(toolchain.command),
        output_(std::move(output)),
        runner_(runner),
        libraries_(toolchain, runner),
        layout_(toolchain.targets.size()) {}

  LinkedEditions link() {
    prepare();
    refuse_wrapping();
    const Words arguments = command_.linker_arguments();
    // With --gc-sections, only trial links can tell which functions deserve a slot.
    if (std::count(arguments.begin(), arguments.end(), "--gc-sections") == 0) layout_.place_all();
    do {
      join_slots();
      link_all();
    } while (place_survivors());
    for (int round = 0; round < kMostShifts && shift_code(); ++round) link_all();
    Words inputs = command_.words_of(CompileCommand::Role::kObject);
    append_words(inputs, libraries_.paths());
    write_link_dependencies(command_, editions_.front().dependencies, output_, inputs);
    return finish();
  }

 private:
  struct Edition {
    const EditionTarget* target;
    std::string object_list;  // a response file
    std::string joined;
    std::string dependencies;
    CodeShift shift;
    Words code_address;  // flags, for a linker whose code no padding can shift
    std::string image;
  };

  ObjectLists objects_to_join() {
    auto [objects, have_editions] = gather_objects(toolchain_, output_, runner_);
    libraries_.take_members(objects);
    if (!have_editions && !libraries_.are_used()) {
      throw Error({.cause = "the command compiles nothing, so all editions would be alike",
                   .remedy = "name the sources, or make the objects with `sdt-edition build` too"});
    }
    // Functions get their slots in machine code, so link-time optimisation has to come first.
    if (command_.uses_lto()) optimise_together(objects, toolchain_, runner_);
    return std::move(objects);
  }

  void prepare() {
    const ObjectLists objects = objects_to_join();
    for (std::size_t i = 0; i < objects.size(); ++i) {
      Words files;
      for (const auto& [origin, bytes, unit] : objects[i]) {
        files.push_back(runner_.write(".o", layout_.add_object(i, unit, ElfImage(bytes, origin))));
      }
      editions_.push_back({.target = &toolchain_.targets[i],
                           .object_list = response_file(files, runner_),
                           .joined = runner_.new_path(".o"),
                           .dependencies = runner_.new_path(".d")});
    }
    check_ = runner_.new_path(".o");
    const auto source = runner_.write(".c", check_source(command_.has_flag("-shared")));
    const BuildStep find_linker{"looking for GNU ld",
                                {command_.compiler.back(), "-print-prog-name=ld.bfd"}};
    gnu_ld_ = trim(runner_.run({find_linker, toolchain_.support_step(source, check_)}).front());
  }

  // The linker wraps references between objects, and ours become one.
  void refuse_wrapping() const {
    for (const std::string& symbol : command_.linker_values("--wrap")) {
      if (!layout_.defines(symbol)) continue;
      throw Error({.subject = fmt::format("--wrap={}", symbol),
                   .cause = "cannot wrap a function that is itself built in editions",
                   .remedy = "move it to a static library"});
    }
  }

  void join_slots() {
    const std::string script = runner_.write(".ld", layout_.linker_script());
    std::vector<BuildStep> steps;
    steps.reserve(editions_.size());
    for (const Edition& edition : editions_) {
      steps.push_back({fmt::format("laying out {}", edition.target->name),
                       {gnu_ld_, "-r", "--force-group-allocation", "-T", script, "-o",
                        edition.joined, edition.object_list}});
    }
    runner_.run(steps);
  }

  // The check runs before any of the user's code.
  [[nodiscard]] Words link_command(const Edition& edition, const std::string& identity) const {
    Words words =
        libraries_.link_command(&edition - editions_.data(), {check_, identity, edition.joined});
    // The editions link side by side, and the user's map is that of the base.
    const Words arguments = command_.linker_arguments();
    const auto is_map = [](const std::string& word) {
      return word.starts_with("-Map") || word.starts_with("--Map");
    };
    if (&edition != &editions_.front() && std::any_of(arguments.begin(), arguments.end(), is_map)) {
      append_words(words, {"-Xlinker", "-Map=" + runner_.new_path(".map")});
    }
    append_words(words, edition.code_address);
    append_words(words, divert_link_dependencies(command_, edition.dependencies));
    return words;
  }

  void link_all() {
    const auto imports = layout_.imports();
    std::vector<BuildStep> identities;
    std::vector<BuildStep> links;
    for (const Edition& edition : editions_) {
      const auto source =
          identity_source(*edition.target, base_name(output_), imports, edition.shift);
      const std::string identity = runner_.new_path(".o");
      identities.push_back(toolchain_.support_step(runner_.write(".c", source), identity));
      links.push_back(
          {fmt::format("linking {}", edition.target->name), link_command(edition, identity)});
      append_words(links.back().command, {"-o", runner_.new_path("")});
    }
    runner_.run(identities);
    runner_.run(links);
    for (std::size_t i = 0; i < links.size(); ++i) {
      editions_[i].image = read_file(links[i].command.back());
    }
  }

  bool place_survivors() {
    bool found = false;
    for (const Edition& edition : editions_) {
      found |= layout_.place_functions_of(ElfImage(edition.image, output_));
    }
    return found;
  }

  // What a linker puts before the code can differ in size. False once it no longer does.
  bool shift_code() {
    std::vector<CodeStart> starts;
    std::uint64_t highest = 0;
    for (const Edition& edition : editions_) {
      starts.push_back(code_start(ElfImage(edition.image, output_)));
      highest = std::max(highest, starts.back().address);
    }
    const auto is_highest = [&](const CodeStart& start) { return start.address == highest; };
    if (std::all_of(starts.begin(), starts.end(), is_highest)) return false;
    for (std::size_t i = 0; i < starts.size(); ++i) {
      CodeShift& shift = editions_[i].shift;
      // Newer GNU ld puts even our note after the code.
      if (starts[i].precedes_padding) {
        shift = {};
        editions_[i].code_address = {
            "-Xlinker", fmt::format("--section-start={}={:#x}", starts[i].section, highest)};
        continue;
      }
      // Every edition gets some padding, so that they all have the same sections.
      constexpr std::uint64_t kLeastPadding = 64;
      shift.bytes = std::max(shift.bytes, kLeastPadding) + highest - starts[i].address;
      shift.by_note = !starts[i].follows_constants;
    }
    return true;
  }

  LinkedEditions finish() {
    LinkedEditions linked;
    const ElfImage base(editions_.front().image, output_);
    for (Edition& edition : editions_) {
      const auto moved = moved_functions(base, ElfImage(edition.image, output_));
      if (!moved.empty()) {
        linked.warnings.push_back(
            fmt::format("{} has {} at another address, such as {}; it runs all the same",
                        edition.target->name, counted(moved.size(), "function"), moved.front()));
      }
      layout_.restore_unique_symbols(edition.image, output_);
      linked.editions.push_back(
          {edition.target->name, edition.target->needs,
           command_.strips ? ElfImage(edition.image, output_).stripped() : edition.image});
    }
    append_words(linked.warnings, warnings_of_command());
    return linked;
  }

  [[nodiscard]] Words warnings_of_command() const {
    Words warnings = libraries_.warnings();
    if (has_padded_run_path(command_.linker_arguments())) {
      warnings.push_back(
          fmt::format("{}: `cmake --install` will rewrite its run path, after which its editions "
                      "no longer apply; set BUILD_WITH_INSTALL_RPATH on the target",
                      output_));
    }
    if (layout_.has_resolvers()) {
      warnings.emplace_back(
          "IFUNC resolvers run before the start-up check; compile hand-written ones with "
          "__attribute__((target(\"arch=x86-64\")))");
    }
    return warnings;
  }

  const EditionToolchain& toolchain_;
  const CompileCommand& command_;
  std::string output_;
  BuildRunner& runner_;
  StaticLibraries libraries_;
  FunctionLayout layout_;
  std::vector<Edition> editions_;
  std::string check_;
  std::string gnu_ld_;
};

}  // namespace

LinkedEditions link_editions(const EditionToolchain& toolchain, const std::string& output,
                             BuildRunner& runner) {
  return EditionLinker(toolchain, output, runner).link();
}

}  // namespace sdt
