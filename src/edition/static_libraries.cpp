#include "edition/static_libraries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "edition/archive.h"
#include "edition/elf_image.h"
#include "edition/link_dependencies.h"

namespace sdt {
namespace {

namespace fs = std::filesystem;
using Role = CompileCommand::Role;
using Item = CompileCommand::Item;
using Contents = std::vector<std::pair<std::string, std::string>>;  // names and bytes

// The members of the static library at `path`, if any of them carries editions.
Contents contents_with_editions(const std::string& path) {
  const std::string bytes = try_read_file(path).value_or("");
  const bool is_thin = is_thin_archive(bytes);
  if (!is_archive(bytes) || !(is_thin || may_carry_editions(bytes))) return {};
  Contents contents;
  std::string_view nested;
  for (const ArchiveMember& member : archive_members(bytes, path)) {
    if (member.name == nested && !nested.empty()) continue;
    const std::string file = fs::path(path).parent_path() / member.name;
    const std::string content = is_thin ? read_file(file) : std::string(member.bytes);
    if (!is_thin || !is_archive(content)) {
      contents.emplace_back(base_name(member.name), content);
      continue;
    }
    // A thin archive names an archive within it once for each member of that.
    nested = member.name;
    for (const auto& inner : archive_members(content, file)) {
      contents.emplace_back(inner.name, inner.bytes);
    }
  }
  const auto carries = [](const auto& member) { return may_carry_editions(member.second); };
  if (std::none_of(contents.begin(), contents.end(), carries)) return {};
  return contents;
}

// The value of -lNAME or -L DIRECTORY.
std::optional<std::string> value_of(const Item& item, std::string_view flag) {
  if (!item.words.front().starts_with(flag)) return std::nullopt;
  return item.words.size() == 2 ? item.words.back() : item.words.front().substr(flag.size());
}

// The words of an item that may be paths of libraries.
Words inputs_of(const Item& item) {
  return item.role == Role::kLibrary ? item.words : item.linker_arguments();
}

// --exclude-libs hides the symbols of those members only that the linker itself takes.
bool is_excluded(const CompileCommand& command, std::string_view library) {
  for (std::string list : command.linker_values("--exclude-libs")) {
    std::replace(list.begin(), list.end(), ':', ',');
    for (const auto name : split(list, ',')) {
      if (name == "ALL" || name == library || std::string(name) + ".a" == library) return true;
    }
  }
  return false;
}

// --wrap applies only to calls between objects, and those that are taken become one.
bool defines_wrapped(const CompileCommand& command, const ElfImage& object) {
  const Words wrapped = command.linker_values("--wrap");
  const auto symbols = wrapped.empty() ? std::vector<ImageSymbol>() : object.symbols();
  return std::any_of(symbols.begin(), symbols.end(), [&](const ImageSymbol& symbol) {
    return !symbol.is_undefined && symbol.binding != STB_LOCAL &&
           std::count(wrapped.begin(), wrapped.end(), symbol.name) != 0;
  });
}

// Ends the name of a member's copy, which is safe in a map and still tells a person what it is.
std::string member_ending(std::string_view name) {
  std::string ending = fmt::format("-sdt-{}", name.substr(0, 100));
  const auto is_odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::replace_if(ending.begin(), ending.end(), is_odd, '_');
  return ending;
}

// Every linker's map writes a member as LIBRARY(NAME).
std::vector<std::string_view> parenthesised(std::string_view map) {
  std::vector<std::string_view> texts;
  for (auto close = map.find(')'); close != std::string_view::npos; close = map.find(')')) {
    texts.push_back(map.substr(0, close));
    texts.back().remove_prefix(texts.back().rfind('(') + 1);
    map.remove_prefix(close + 1);
  }
  return texts;
}

// With GCC's plug-in, without which some builds of ar cannot index objects made with -flto.
Words find_archiver(const EditionToolchain& toolchain, BuildRunner& runner) {
  const auto ask = [&](const char* question) {
    return BuildStep{"looking for ar", {toolchain.command.compiler.back(), question}};
  };
  const auto answers =
      runner.run({ask("-print-prog-name=ar"), ask("-print-prog-name=liblto_plugin.so"),
                  ask("-print-file-name=liblto_plugin.so")});
  const std::string program(trim(answers[0]));
  for (const auto plugin : {trim(answers[1]), trim(answers[2])}) {
    if (!toolchain.is_clang && plugin.starts_with('/')) {
      return {program, "--plugin", std::string(plugin)};
    }
  }
  return {program};
}

}  // namespace

StaticLibraries::StaticLibraries(const EditionToolchain& toolchain, BuildRunner& runner)
    : toolchain_(toolchain), runner_(runner) {
  find_libraries();
  if (libraries_.empty()) return;
  archiver_ = find_archiver(toolchain_, runner_);
  write_copies();
}

void StaticLibraries::find_libraries() {
  const auto& items = toolchain_.command.items;
  for (std::size_t i = 0; i < items.size(); ++i) {
    bool names_one = false;
    if (const auto name = value_of(items[i], "-l")) {
      const auto file = name->starts_with(':') ? name->substr(1) : fmt::format("lib{}.a", *name);
      for (const Item& item : items) {
        const auto directory = value_of(item, "-L");
        const auto path = fmt::format("{}/{}", directory.value_or(""), file);
        if (!directory || !add_library(path)) continue;
        paths_by_directory_.emplace(*directory, path);
        names_one = true;
      }
    } else {
      for (const std::string& input : inputs_of(items[i])) names_one |= add_library(input);
    }
    if (names_one && !first_item_) first_item_ = i;
  }
}

bool StaticLibraries::add_library(const std::string& path) {
  if (library_at(path) != nullptr) return true;
  const Contents contents = path.ends_with(".a") ? contents_with_editions(path) : Contents();
  if (contents.empty()) return false;
  Library& library = libraries_.emplace_back(Library{.path = path});
  for (const auto& [name, bytes] : contents) add_member(library, name, bytes);

  // -l takes a shared library where there is one, so that has to be beside each copy too.
  const fs::path shared = fs::absolute(path).replace_extension(".so");
  for (std::size_t i = 0; i < toolchain_.targets.size(); ++i) {
    const fs::path directory = library.directories.emplace_back(runner_.new_path(""));
    fs::create_directory(directory);
    if (fs::exists(shared)) fs::create_symlink(shared, directory / shared.filename());
  }
  return true;
}

void StaticLibraries::add_member(Library& library, std::string_view name,
                                 const std::string& bytes) {
  const CompileCommand& command = toolchain_.command;
  Member member{.origin = fmt::format("{}({})", library.path, name)};
  const CarryingObject object(bytes, member.origin);
  const Words editions = object.editions();
  member.has_editions = !editions.empty();
  member.must_stay = !bytes.starts_with(ELFMAG) || is_excluded(command, base_name(library.path)) ||
                     defines_wrapped(command, ElfImage(bytes, member.origin));
  for (const EditionTarget& target : toolchain_.targets) {
    std::string edition = target.name;
    if (member.has_editions && std::count(editions.begin(), editions.end(), edition) == 0) {
      edition = editions.front();
      const auto warning = fmt::format(
          "{}: has no {} edition, so its {} is linked there; build it with the same --march",
          library.path, target.name, edition);
      if (std::count(warnings_.begin(), warnings_.end(), warning) == 0)
        warnings_.push_back(warning);
    }
    member.files.push_back(runner_.write(member_ending(name), object.unpack(edition)));
    member_by_file_name_.emplace(base_name(member.files.back()), members_.size());
  }
  library.members.push_back(members_.size());
  members_.push_back(std::move(member));
}

void StaticLibraries::write_copies() {
  std::vector<BuildStep> steps;
  for (const Library& library : libraries_) {
    for (std::size_t i = 0; i < toolchain_.targets.size(); ++i) {
      Words files;
      for (const std::size_t member : library.members) files.push_back(members_[member].files[i]);
      std::erase(files, "");
      fs::remove(copy_of(library, i));
      Words words = archiver_;
      append_words(words, {"qcs", copy_of(library, i), response_file(files, runner_)});
      steps.push_back(
          {fmt::format("copying {} for {}", library.path, toolchain_.targets[i].name), words});
    }
  }
  runner_.run(steps);
}

void StaticLibraries::take_members(ObjectLists& objects) {
  if (libraries_.empty()) return;
  std::vector<BuildStep> trials;
  Words maps;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    Words files;
    for (const auto& object : objects[i]) files.push_back(runner_.write(".o", object.bytes));
    maps.push_back(runner_.new_path(".map"));
    Words words = link_command(i, {response_file(files, runner_)});
    append_words(words, divert_link_dependencies(toolchain_.command, runner_.new_path(".d")));
    append_words(words, {"-Xlinker", "-Map=" + maps.back(), "-o", runner_.new_path("")});
    trials.push_back({fmt::format("choosing members for {}", toolchain_.targets[i].name), words});
  }
  runner_.run(trials);

  const std::size_t first_unit = objects.front().size();
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const std::string map = read_file(maps[i]);
    for (const auto text : parenthesised(map)) {
      const auto found = member_by_file_name_.find(text);
      if (found == member_by_file_name_.end()) continue;
      Member& member = members_[found->second];
      are_used_ |= member.has_editions;
      if (member.must_stay || member.files[i].empty()) continue;
      objects[i].push_back({member.origin, read_file(std::exchange(member.files[i], "")),
                            first_unit + found->second});
    }
  }
  write_copies();
}

Words StaticLibraries::paths() const {
  Words paths;
  for (const Library& library : libraries_) paths.push_back(library.path);
  return paths;
}

std::string StaticLibraries::copy_of(const Library& library, std::size_t edition) const {
  return fmt::format("{}/{}", library.directories[edition], base_name(library.path));
}

const StaticLibraries::Library* StaticLibraries::library_at(std::string_view path) const {
  const auto found = std::find_if(libraries_.begin(), libraries_.end(),
                                  [&](const Library& library) { return library.path == path; });
  return found == libraries_.end() ? nullptr : &*found;
}

Words StaticLibraries::redirected(const Item& item, std::size_t edition) const {
  Words words;
  if (const auto directory = value_of(item, "-L")) {
    for (auto [entry, end] = paths_by_directory_.equal_range(*directory); entry != end; ++entry) {
      words.push_back("-L" + library_at(entry->second)->directories[edition]);
    }
    append_words(words, item.words);
    return words;
  }
  bool names_one = false;
  for (const std::string& input : inputs_of(item)) {
    const Library* library = library_at(input);
    names_one |= library != nullptr;
    append_words(words, {"-Xlinker", library != nullptr ? copy_of(*library, edition) : input});
  }
  return names_one ? words : item.words;
}

Words StaticLibraries::link_command(std::size_t edition, Words objects) const {
  Words words = toolchain_.compiler_for(toolchain_.targets[edition]);
  const auto& items = toolchain_.command.items;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const bool is_code = items[i].role == Role::kSource || items[i].role == Role::kObject;
    if (is_code || i == first_item_) append_words(words, std::exchange(objects, {}));
    if (is_code || items[i].role == Role::kDependencyFlag) continue;
    append_words(words, redirected(items[i], edition));
  }
  return words;
}

}  // namespace sdt
