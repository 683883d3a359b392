#include "edition/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "edition/elf_image.h"

namespace sdt {
namespace {

constexpr std::string_view kStoreMagic = "SDT-CPUS";

}  // namespace

bool is_edition_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '+';
  };
  return !name.empty() && name.size() <= kLongestEditionName && name.front() != '.' &&
         std::all_of(name.begin(), name.end(), is_allowed);
}

EditionStore EditionStore::parse(std::string_view section, const std::string& path) {
  const StoredPart where{path, "the list of its editions"};
  ByteReader patches(as_bytes(section));
  ByteReader list(as_bytes(unseal(kStoreMagic, patches, where)));
  const auto count = list.number(4);
  EditionStore store{.current = list.number(4)};
  if (count > kMostEditions || store.current >= count) throw where.damaged();
  store.editions.resize(count);
  for (StoredEdition& edition : store.editions) {
    edition.name = list.c_string();
    for (unsigned& word : edition.needs.words) word = list.number(4);
    edition.size = list.number(8);
    edition.patch = as_text(patches.take(list.number(8)));
    if (!is_edition_name(edition.name)) throw where.damaged();
  }
  const bool rest_is_padding = as_text(patches.rest()).find_first_not_of('\0') == std::string::npos;
  if (!list.ok() || !list.at_end() || !patches.ok() || !rest_is_padding) throw where.damaged();
  return store;
}

std::string EditionStore::serialize() const {
  std::string list;
  append_number(list, editions.size(), 4);
  append_number(list, current, 4);
  for (const StoredEdition& edition : editions) {
    list.append(edition.name).push_back('\0');
    for (const unsigned word : edition.needs.words) append_number(list, word, 4);
    append_number(list, edition.size, 8);
    append_number(list, edition.patch.size(), 8);
  }
  std::string section = seal(kStoreMagic, list);
  for (const StoredEdition& edition : editions) section += edition.patch;
  section.resize(round_up(section.size(), 8));
  return section;
}

std::vector<std::string> EditionStore::names() const {
  std::vector<std::string> all;
  all.reserve(editions.size());
  for (const StoredEdition& edition : editions) all.push_back(edition.name);
  return all;
}

std::size_t edition_index(const std::vector<std::string>& names, std::string_view wanted,
                          const std::string& path) {
  const auto found = std::find(names.begin(), names.end(), wanted);
  if (found != names.end()) return found - names.begin();
  throw Error({.subject = path,
               .cause = fmt::format("has no edition '{}'", wanted),
               .remedy = fmt::format("choose from {}", join(names, ", "))});
}

}  // namespace sdt
