#include "catalog/module_names.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "elf/dynamic_symbols.h"

namespace sdt {
namespace {

constexpr std::size_t kMostLinks = 64;
constexpr std::size_t kMostDirectories = 1024;

std::string start_of_entry(Pid pid, std::string_view entry) {
  constexpr std::size_t kLongestPath = 4096;
  std::string text(kLongestPath, '\0');
  const UniqueFd fd(::open(proc_path(pid, entry).c_str(), O_RDONLY | O_CLOEXEC));
  text.resize(std::max<ssize_t>(::read(fd.get(), text.data(), text.size()), 0));
  return text;
}

// Servers rewrite the first, as in "redis-server *:6379", and the kernel cuts the second short.
std::vector<std::string> names_of_command(Pid pid) {
  const std::string words = start_of_entry(pid, "cmdline");
  const std::string first = words.substr(0, words.find('\0'));
  return {first, first.substr(0, first.find_first_of(" :")),
          std::string(trim(start_of_entry(pid, "comm")))};
}

std::vector<std::string> other_names(const Module& module) {
  std::vector<std::string> names;
  if (module.pid && module.is_executable) names = names_of_command(*module.pid);
  if (!module.pid) names.push_back(real_path(module.file->path()));
  names.emplace_back(read_soname(*module.file));
  return names;
}

std::vector<std::string> matching_entries(const std::string& directory,
                                          const Description& description) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), &::closedir);
  while (const dirent* entry =
             stream && names.size() < kMostLinks ? ::readdir(stream.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(description.module) && matches_module(description, name, false)) {
      names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace

bool ModuleMatcher::covers(const Description& description, const Module& module) {
  if (matches_module(description, module.file->path(), module.is_executable)) return true;
  if (description.module.find('/') != std::string::npos) {
    return real_path(description.module) == real_path(module.file->path()) ||
           file_id_at(description.module) == module.file->id();
  }
  if (has_wildcard(description.module)) return false;
  const std::vector<std::string> names = other_names(module);
  return std::any_of(names.begin(), names.end(),
                     [&](const auto& name) { return matches_module(description, name, false); }) ||
         has_link(description, module);
}

bool ModuleMatcher::has_link(const Description& description, const Module& module) {
  const std::string path = module.pid ? live_proc_path(*module.pid, "root") + module.file->path()
                                      : real_path(module.file->path());
  const std::string directory = path.substr(0, path.rfind('/') + 1);
  if (links_.size() >= kMostDirectories) links_.clear();
  const auto [entry, is_new] = links_.try_emplace({directory, description.module});
  if (is_new) entry->second = matching_entries(directory, description);
  return std::any_of(entry->second.begin(), entry->second.end(), [&](const std::string& name) {
    return file_id_at(directory + name) == module.file->id();
  });
}

}  // namespace sdt
