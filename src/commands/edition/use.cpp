// The verbs that put an edition to use: apply and run.
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <tuple>

#include "base/destination.h"
#include "base/messages.h"
#include "base/text.h"
#include "base/tooling.h"
#include "commands/edition/input.h"
#include "commands/edition/verbs.h"
#include "edition/cache.h"

namespace sdt {
namespace {

std::string missing_features(const StoredEdition& edition) {
  return join(edition.needs.without(CpuFeatures::of_this_cpu()).names(), ", ");
}

bool runs_here(const StoredEdition& edition) {
  return CpuFeatures::of_this_cpu().covers(edition.needs);
}

std::size_t choose_edition(const CpuEditions& editions, const std::string& path,
                           const std::optional<std::string>& named) {
  if (named) return edition_index(editions.store().names(), *named, path);
  if (const auto best = editions.best_for(CpuFeatures::of_this_cpu())) return *best;
  const StoredEdition& base = editions.store().editions.front();
  throw Error({.subject = path,
               .cause = fmt::format("has no edition for this CPU: even {} needs {}", base.name,
                                    missing_features(base)),
               .remedy = "build it with x86-64 in --march"});
}

bool is_unchanged(const struct stat& before, const std::optional<struct stat>& now) {
  const auto version = [](const struct stat& status) {
    return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                      status.st_mtim.tv_nsec);
  };
  return now && version(before) == version(*now);
}

void install_image(const EditionInput& input, std::string_view image, const std::string& edition) {
  const std::string& path = input.image.path();
  const Destination destination(path);
  if (!is_unchanged(input.status, destination.status())) {
    throw Error({.subject = path, .cause = "it was changed meanwhile", .remedy = "try again"});
  }
  destination.replace(image);
  note(fmt::format("{} is now {}", path, edition));
  if (input.status.st_nlink > 1)
    warn(fmt::format("{}: its other hard links keep the former edition", path));
}

void apply_to_twin(const EditionInput& input, const std::optional<std::string>& named) {
  const Twin twin(input.image);
  const auto names = Twin::edition_names();
  const std::size_t current = twin.header().in_place;
  const auto edition = named ? edition_index(names, *named, input.image.path()) : current;
  if (edition == current && twin.can_be_mapped()) {
    note(fmt::format("{} is {} already", input.image.path(), names[edition]));
  } else {
    install_image(input, twin.switched_to(edition), names[edition]);
  }
}

std::string runnable_path(const EditionInput& input, const std::optional<std::string>& named) {
  const std::string& path = input.image.path();
  if (input.is_twin()) {
    if (!named) return path;
    edition_index(Twin::edition_names(), *named, path);
    ::setenv("SDT_EDITION", named->c_str(), 1);
    return path;
  }
  const CpuEditions editions(input.image);
  const std::size_t index = choose_edition(editions, path, named);
  const StoredEdition& edition = editions.store().editions[index];
  if (!runs_here(edition)) {
    throw Error({.subject = path,
                 .cause = fmt::format("its {} edition needs {}, which this CPU lacks", edition.name,
                                      missing_features(edition)),
                 .remedy = "leave out --edition"});
  }
  if (index == editions.store().current) return path;
  if ((input.status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
      ::fgetxattr(input.file.fd(), "security.capability", nullptr, 0) > 0) {
    throw Error(
        {.subject = path,
         .cause =
             "is set-user-ID or set-group-ID or has capabilities, which a cached copy would lose",
         .remedy = "use `sdt-edition apply`"});
  }
  return cached_edition(input.image, input.file.fd(), editions, index);
}

}  // namespace

void apply_edition(const std::string& path, const std::optional<std::string>& named) {
  const EditionInput input(path);
  input.require_editions();
  if (input.is_twin()) return apply_to_twin(input, named);

  const CpuEditions editions(input.image);
  const std::size_t index = choose_edition(editions, path, named);
  const StoredEdition& edition = editions.store().editions[index];
  editions.verify();
  if (index == editions.store().current) {
    note(fmt::format("{} is {} already", path, edition.name));
  } else {
    const Patched result = editions.switched_to(index);
    install_image(input, result.image, edition.name);
    if (result.lacks_symbols) {
      note(fmt::format("{} was stripped, so this edition has no symbols either", path));
    }
  }
  if (!runs_here(edition)) {
    warn(fmt::format("this CPU cannot run {}: it lacks {}", edition.name,
                     missing_features(edition)));
  }
}

void run_edition(const std::string& path, const std::optional<std::string>& named,
                 const std::vector<std::string>& argv) {
  const EditionInput input(path);
  input.require_editions();
  if (::access(path.c_str(), X_OK) != 0) {
    throw system_error(path, "run it", errno, "make it executable");
  }
  const std::string program = runnable_path(input, named);
  ::execv(program.c_str(), argv_of(argv).data());
  throw system_error(program, "run it", errno,
                     program == path ? "" : "set XDG_CACHE_HOME to where programs may run");
}

}  // namespace sdt
