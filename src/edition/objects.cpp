#include "edition/objects.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "edition/elf_image.h"
#include "edition/patch.h"
#include "edition/store.h"

namespace sdt {
namespace {

using Role = CompileCommand::Role;
using ObjectLists = std::vector<std::vector<EditionObject>>;

constexpr std::string_view kObjectsSection = ".sdt.objects";

// A dependency file is the base's, named as if the compiler had written `output` itself.
Words dependency_flags(const CompileCommand& command, const std::string& output) {
  Words flags = command.words_of(Role::kDependencyFlag);
  const auto has = [&](std::string_view prefix) {
    return std::any_of(flags.begin(), flags.end(),
                       [&](const std::string& flag) { return flag.starts_with(prefix); });
  };
  if (!has("-MD") && !has("-MMD")) return flags;
  if (!has("-MF")) append_words(flags, {"-MF", with_ending(output, ".d")});
  if (!has("-MT") && !has("-MQ")) append_words(flags, {"-MQ", output});
  return flags;
}

// Adds one object file to each edition; false if they all get the same.
bool add_unpacked(ObjectLists& lists, const std::vector<EditionTarget>& targets,
                  const std::string& path) {
  const std::string bytes = read_file(path);
  const auto section =
      bytes.starts_with(ELFMAG) ? ElfImage(bytes, path).find(kObjectsSection) : std::nullopt;
  if (!section) {
    for (auto& list : lists) list.push_back({path, bytes});
    return false;
  }
  const ElfImage object(bytes, path);
  const auto store = EditionStore::parse(object.content(*section), path);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto index = edition_index(store.names(), targets[i].name, path);
    lists[i].push_back({path, index == 0 ? object.with_content(*section, {})
                                         : unpack_object(store.editions[index].patch,
                                                         {path, "its " + targets[i].name})});
  }
  return true;
}

// Functions get their slots in machine code, so link-time optimisation has to come first.
void optimise_together(ObjectLists& lists, const EditionToolchain& toolchain, BuildRunner& runner) {
  std::vector<BuildStep> steps;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    Words words = toolchain.compiler_for(toolchain.targets[i]);
    for (const auto& item : toolchain.command.items) {
      const std::string& flag = item.words.front();
      if (flag.starts_with("-f") || flag.starts_with("-O") || flag.starts_with("-m") ||
          flag.starts_with("-g") || flag.starts_with("--param")) {
        append_words(words, item.words);
      }
    }
    if (!toolchain.is_clang) words.emplace_back("-flinker-output=nolto-rel");
    for (const auto& object : lists[i]) words.push_back(runner.write(".o", object.bytes));
    append_words(words, {"-r", "-nostdlib", "-Wl,--build-id=none", "-o", runner.new_path(".o")});
    steps.push_back({fmt::format("optimising {}", toolchain.targets[i].name), words});
  }
  runner.run(steps);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    lists[i] = {{"the optimised program", read_file(steps[i].command.back())}};
  }
}

}  // namespace

std::string compile_object(const EditionToolchain& toolchain, const std::string& output,
                           BuildRunner& runner) {
  const auto& items = toolchain.command.items;
  const auto is_source = [](const auto& item) { return item.role == Role::kSource; };
  if (std::count_if(items.begin(), items.end(), is_source) != 1) {
    throw UsageError({.subject = "-c", .cause = "takes exactly one source file"});
  }
  const auto& source = *std::find_if(items.begin(), items.end(), is_source);
  Words paths;
  std::vector<BuildStep> steps;
  for (const EditionTarget& target : toolchain.targets) {
    paths.push_back(runner.new_path(".o"));
    steps.push_back(toolchain.compile_step(source, target, paths.back()));
  }
  append_words(steps.front().command, dependency_flags(toolchain.command, output));
  runner.run(steps);

  std::vector<std::string> packed(paths.size());
  EditionStore store;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string object = read_file(paths[i]);
    if (i != 0) packed[i] = pack_object(object);
    const EditionTarget& target = toolchain.targets[i];
    store.editions.push_back({target.name, target.needs, object.size(), packed[i]});
  }
  const std::string base = read_file(paths.front());
  if (!base.starts_with(ELFMAG)) {
    throw Error({.subject = output,
                 .cause = "is not an ELF object, so it cannot carry editions",
                 .remedy = "with Clang's -flto, compile and link in one command"});
  }
  const std::string bundle = ElfImage(base, output).with_section(kObjectsSection, 1, SHF_EXCLUDE);
  const ElfImage image(bundle, output);
  return image.with_content(image.sections().size() - 1, store.serialize());
}

ObjectLists gather_objects(const EditionToolchain& toolchain, const std::string& output,
                           BuildRunner& runner) {
  Words paths;
  std::vector<BuildStep> steps;
  for (const auto& item : toolchain.command.items) {
    if (item.role != Role::kSource) continue;
    for (const EditionTarget& target : toolchain.targets) {
      paths.push_back(runner.new_path(".o"));
      steps.push_back(toolchain.compile_step(item, target, paths.back()));
    }
  }
  if (!steps.empty()) {
    // As with the compiler alone, the last source writes the dependency file.
    append_words(steps[steps.size() - toolchain.targets.size()].command,
                 dependency_flags(toolchain.command, output));
  }
  runner.run(steps);

  ObjectLists lists(toolchain.targets.size());
  bool has_editions = !steps.empty();
  auto compiled = paths.begin();
  for (const auto& item : toolchain.command.items) {
    const std::string& path = item.words.front();
    if (item.role == Role::kObject) has_editions |= add_unpacked(lists, toolchain.targets, path);
    if (item.role != Role::kSource) continue;
    for (auto& list : lists) list.push_back({path, read_file(*compiled++)});
  }
  if (!has_editions) {
    throw Error({.cause = "the command compiles nothing, so all editions would be alike",
                 .remedy = "name the sources, or make the objects with `sdt-edition build` too"});
  }
  if (toolchain.command.uses_lto()) optimise_together(lists, toolchain, runner);
  return lists;
}

Words archives_with_editions(const CompileCommand& command) {
  const auto value_of = [](const Words& flag) {
    return flag.size() == 2 ? flag[1] : flag[0].substr(2);
  };
  Words paths;
  for (const auto& item : command.items) {
    if (item.role != Role::kLibrary) continue;
    if (item.words.front().ends_with(".a")) paths.push_back(item.words.front());
    if (!item.words.front().starts_with("-l")) continue;
    for (const auto& directory : command.items) {
      if (!directory.words.front().starts_with("-L")) continue;
      paths.push_back(fmt::format("{}/lib{}.a", value_of(directory.words), value_of(item.words)));
    }
  }
  std::erase_if(paths, [](const std::string& path) {
    return try_read_file(path).value_or("").find(kObjectsSection) == std::string::npos;
  });
  return paths;
}

}  // namespace sdt
