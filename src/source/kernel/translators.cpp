#include "source/kernel/translators.h"

#include <string>

#include "source/kernel/file_mappings.h"

namespace sdt::kernel {
namespace {

constexpr std::size_t kLongestThreadName = 15;

struct Translator {
  std::string_view file;
  std::string_view name;
};

// Those that can run the code of our hosts. Any other is noticed when its program has died.
constexpr Translator kTranslators[] = {
    {"valgrind", "valgrind"},         {"valgrind.bin", "valgrind"},
    {"qemu-x86_64", "qemu-user"},     {"qemu-x86_64-static", "qemu-user"},
    {"qemu-i386", "qemu-user"},       {"qemu-i386-static", "qemu-user"},
    {"qemu-aarch64", "qemu-user"},    {"qemu-aarch64-static", "qemu-user"},
    {"libdynamorio.so", "DynamoRIO"}, {"pinbin", "Pin"},
};
constexpr std::string_view kValgrindTools[] = {"memcheck",  "helgrind", "drd",  "cachegrind",
                                               "callgrind", "massif",   "dhat", "lackey",
                                               "none",      "exp-bbv"};

}  // namespace

std::optional<std::string_view> translator_named(std::string_view file_or_thread) {
  const std::string_view name = file_or_thread.substr(0, file_or_thread.find(" (deleted)"));
  const auto is = [&](std::string_view file) {
    return name == file || name == file.substr(0, kLongestThreadName);
  };
  for (const Translator& translator : kTranslators) {
    if (is(translator.file)) return translator.name;
  }
  for (const std::string_view tool : kValgrindTools) {
    if (!name.starts_with(tool)) continue;
    for (const char* platform : {"-amd64-linux", "-x86-linux", "-arm64-linux"}) {
      if (is(std::string(tool) + platform)) return "valgrind";
    }
  }
  return {};
}

std::optional<std::string_view> translator_running(Pid pid) {
  return translator_named(base_name(link_text(proc_path(pid, "exe"))));
}

std::optional<std::string_view> translator_among(std::span<const Module> process) {
  if (process.empty() || !process.front().is_executable) return {};
  return translator_named(base_name(process.front().file->path()));
}

std::span<const Module> native_modules(std::span<const Module> process) {
  return translator_among(process) ? process.first(1) : process;
}

}  // namespace sdt::kernel
