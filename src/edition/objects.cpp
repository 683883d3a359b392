#include "edition/objects.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "edition/elf_image.h"
#include "edition/patch.h"

namespace sdt {
namespace {

using Role = CompileCommand::Role;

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

}  // namespace

bool may_carry_editions(std::string_view bytes) {
  return bytes.find(kObjectsSection) != std::string_view::npos;
}

CarryingObject::CarryingObject(std::string_view bytes, std::string origin)
    : bytes_(bytes), origin_(std::move(origin)) {
  if (!bytes_.starts_with(ELFMAG)) return;
  const ElfImage object(bytes_, origin_);
  section_ = object.find(kObjectsSection);
  if (section_) store_ = EditionStore::parse(object.content(*section_), origin_);
}

std::string CarryingObject::unpack(const std::string& edition) const {
  if (!section_) return std::string(bytes_);
  const auto index = edition_index(editions(), edition, origin_);
  return index == 0 ? ElfImage(bytes_, origin_).with_content(*section_, {})
                    : unpack_object(store_.editions[index].patch, {origin_, "its " + edition});
}

std::string response_file(const Words& paths, BuildRunner& runner) {
  std::string list;
  for (const std::string& path : paths) list += fmt::format("'{}'\n", path);
  return "@" + runner.write(".list", list);
}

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
    Words files;
    for (const auto& object : lists[i]) files.push_back(runner.write(".o", object.bytes));
    words.push_back(response_file(files, runner));
    append_words(words, {"-r", "-nostdlib", "-Wl,--build-id=none", "-o", runner.new_path(".o")});
    steps.push_back({fmt::format("optimising {}", toolchain.targets[i].name), words});
  }
  runner.run(steps);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    lists[i] = {{"the optimised program", read_file(steps[i].command.back())}};
  }
}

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

GatheredObjects gather_objects(const EditionToolchain& toolchain, const std::string& output,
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

  GatheredObjects objects{ObjectLists(toolchain.targets.size()), !steps.empty()};
  auto compiled = paths.begin();
  for (const auto& item : toolchain.command.items) {
    const std::string& path = item.words.front();
    if (item.role == Role::kSource) {
      for (auto& list : objects.lists) list.push_back({path, read_file(*compiled++), list.size()});
    } else if (item.role == Role::kObject) {
      const std::string bytes = read_file(path);
      const CarryingObject object(bytes, path);
      objects.have_editions |= !object.editions().empty();
      for (std::size_t i = 0; i < objects.lists.size(); ++i) {
        auto& list = objects.lists[i];
        list.push_back({path, object.unpack(toolchain.targets[i].name), list.size()});
      }
    }
  }
  return objects;
}

}  // namespace sdt
