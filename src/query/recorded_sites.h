// The sites that a recording holds, and which of them descriptions select.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "query/site_table.h"

namespace sdt {

struct RecordedSite {
  std::uint32_t number = 0;
  Site site;                      // with all its arguments, recorded or not
  std::vector<ValueInfo> values;  // a hit has these, in the order of their slots
  // Which of a hit's values these are. They follow the others.
  std::optional<std::uint8_t> stack;
  PairingSlots pairing;

  [[nodiscard]] std::size_t value_count() const {
    return values.size() + (stack ? 1 : 0) + pairing.all().size();
  }
};

struct RecordedFile {
  TracedFile file;
  std::vector<RecordedSite> sites;
};

// As Selector, for recordings. With no descriptions it takes every site.
class RecordedSelector {
 public:
  explicit RecordedSelector(std::vector<Description> descriptions);

  // Gives `sink` a copy of each selected site, with its signature applied.
  void for_each(const RecordedFile& recorded,
                const std::function<void(Site&&, const RecordedSite&)>& sink);
  // Throws an Error for a description that has matched nothing.
  void require_matches(const std::string& target) const;

 private:
  std::vector<Description> descriptions_;
  std::vector<bool> has_matched_;
  std::set<std::string> names_seen_;
};

}  // namespace sdt
