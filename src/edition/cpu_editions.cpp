#include "edition/cpu_editions.h"

#include <fmt/format.h>

#include <utility>

#include "base/messages.h"

namespace sdt {
namespace {

// Patches lead between files in which the section is there but empty.
std::string with_store(const ElfImage& file, std::string_view content) {
  const auto section = file.find(kEditionsSection);
  if (!section) throw file.damaged("an edition has no room for the others");
  return file.with_content(*section, content);
}

std::string_view store_bytes(const ElfImage& file) {
  const auto section = file.find(kEditionsSection);
  if (section && !file.content(*section).empty()) return file.content(*section);
  if (section) {
    throw Error({.subject = file.path(),
                 .cause = "is a single edition, as `sdt-edition run` keeps in its cache",
                 .remedy = "name the file that it was made from"});
  }
  const auto identity = file.find(kIdentitySection);
  const auto name = identity ? file.content(*identity).substr(0, kLongestEditionName) : "";
  throw Error(
      {.subject = file.path(),
       .cause = fmt::format("is the {} edition, but a strip removed the others (section {})",
                            name.substr(0, name.find('\0')), kEditionsSection),
       .remedy = fmt::format("build it again, then use GNU strip or --keep-section={}",
                             kEditionsSection)});
}

}  // namespace

std::string combine_editions(std::vector<LinkedEdition> editions, const std::string& path,
                             Progress& progress) {
  for (LinkedEdition& edition : editions) {
    edition.image = ElfImage(edition.image, path).with_section(kEditionsSection, 1);
  }
  const ElfImage base(editions.front().image, path);
  std::vector<std::string> patches(editions.size());
  EditionStore store;
  for (std::size_t i = 0; i < editions.size(); ++i) {
    const LinkedEdition& edition = editions[i];
    if (i != 0) {
      progress.show(fmt::format("compressing {}", edition.name));
      patches[i] = make_patch(base, ElfImage(edition.image, path));
    }
    store.editions.push_back({edition.name, edition.needs, edition.image.size(), patches[i]});
  }
  return with_store(base, store.serialize());
}

bool CpuEditions::are_in(const ElfImage& file) {
  return file.find(kEditionsSection) || file.find(kIdentitySection);
}

CpuEditions::CpuEditions(const ElfImage& file)
    : file_(file), store_(EditionStore::parse(store_bytes(file), file.path())) {}

std::optional<std::size_t> CpuEditions::best_for(const CpuFeatures& cpu) const {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < store_.editions.size(); ++i) {
    const CpuFeatures& needs = store_.editions[i].needs;
    if (cpu.covers(needs) && (!best || needs.count() >= store_.editions[*best].needs.count())) {
      best = i;
    }
  }
  return best;
}

StoredPart CpuEditions::patch_part(std::size_t edition) const {
  return {file_.path(), fmt::format("the patch for {}", store_.editions[edition].name)};
}

void CpuEditions::verify() const {
  const bool is_base = store_.current == 0;
  for (std::size_t i = is_base ? 1 : 0; i < store_.editions.size(); ++i) {
    check_patch(store_.editions[i].patch, patch_part(i));
  }
  const std::size_t next = is_base ? 1 : 0;
  if (next < store_.editions.size()) {
    check_patch_applies(file_, store_.editions[next].patch, patch_part(next));
  }
}

Patched CpuEditions::follow_patch(const Patched& from, std::size_t edition) const {
  Patched to = apply_patch(ElfImage(from.image, file_.path()), store_.editions[edition].patch,
                           patch_part(edition));
  to.lacks_symbols |= from.lacks_symbols;
  return to;
}

Patched CpuEditions::base() const {
  Patched current{with_store(file_, {})};
  if (store_.current == 0) return current;
  return follow_patch(current, 0);
}

Patched CpuEditions::extract(std::size_t edition) const {
  return edition == 0 ? base() : follow_patch(base(), edition);
}

Patched CpuEditions::switched_to(std::size_t edition) const {
  const Patched from = base();
  Patched result = edition == 0 ? from : follow_patch(from, edition);
  const ElfImage image(result.image, file_.path());
  const std::string way_back =
      edition == 0 ? "" : make_patch(image, ElfImage(from.image, file_.path()));
  EditionStore store = store_;
  store.current = edition;
  store.editions.front().patch = way_back;
  result.image = with_store(image, store.serialize());
  return result;
}

}  // namespace sdt
