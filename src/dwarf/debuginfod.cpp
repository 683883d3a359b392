#include "dwarf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "base/messages.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace sdt {
namespace {

// With libcurl and its TLS, the library takes longer to load than a whole run may.
void* debuginfod_library() {
  static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_LAZY);
  return library;
}

#define SDT_DEBUGINFOD(name)                                                   \
  reinterpret_cast<decltype(&debuginfod_##name)>(::dlsym(debuginfod_library(), \
                                                         "debuginfod"          \
                                                         "_" #name))

struct Download {
  const std::string& name;
  Progress progress;
};

int show_download(debuginfod_client* client, long done, long size) {
  auto& download = *static_cast<Download*>(SDT_DEBUGINFOD(get_user_data)(client));
  download.progress.show(fmt::format("downloading the debug file of {}: {} of {} kB", download.name,
                                     done / 1000, size > 0 ? std::to_string(size / 1000) : "?"));
  return 0;
}

std::map<std::string, std::optional<std::string>>& downloads() {
  static std::map<std::string, std::optional<std::string>> paths;
  return paths;
}

std::optional<std::string> ask_servers(const std::string& build_id, const std::string& name) {
  if (debuginfod_library() == nullptr) {
    warn("DEBUGINFOD_URLS is set, and libdebuginfod.so.1 is missing; install libdebuginfod1");
    return std::nullopt;
  }
  const std::unique_ptr<debuginfod_client, void (*)(debuginfod_client*)> client(
      SDT_DEBUGINFOD(begin)(), SDT_DEBUGINFOD(end));
  if (!client) return std::nullopt;
  Download download{name};
  SDT_DEBUGINFOD(set_user_data)(client.get(), &download);
  SDT_DEBUGINFOD(set_progressfn)(client.get(), show_download);
  char* path = nullptr;
  const int result = SDT_DEBUGINFOD(find_debuginfo)(
      client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path);
  Progress::clear();
  if (result < 0) {
    warn(result == -ENOENT
             ? fmt::format("{}: no server in DEBUGINFOD_URLS has its debug file", name)
             : fmt::format("{}: cannot download its debug file: {}; check DEBUGINFOD_URLS", name,
                           std::strerror(-result)));
    return std::nullopt;
  }
  const UniqueFd fd(result);
  const std::unique_ptr<char, void (*)(void*)> owner(path, std::free);
  return path;
}

}  // namespace

bool has_debug_servers() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  return servers != nullptr && !trim(servers).empty();
}

std::optional<std::string> download_debug_file(const std::string& build_id,
                                               const std::string& name) {
  if (build_id.empty() || !has_debug_servers()) return std::nullopt;
  const auto [known, is_new] = downloads().try_emplace(build_id);
  if (is_new) known->second = ask_servers(build_id, name);
  return known->second;
}

std::optional<std::string> downloaded_debug_file(const std::string& build_id) {
  const auto known = downloads().find(build_id);
  return known != downloads().end() ? known->second : std::nullopt;
}

}  // namespace sdt
