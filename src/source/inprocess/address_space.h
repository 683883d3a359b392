// Where in one process the agent may map code.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/address.h"
#include "base/pages.h"
#include "host_registers.h"
#include "process/mappings.h"

namespace sdt::inprocess {

struct AddressRange {
  RuntimeAddr start{};
  RuntimeAddr end{};
  [[nodiscard]] std::uint64_t size() const { return end - start; }
  [[nodiscard]] AddressRange pages() const;
};

// Ranges, merged where they touch.
class RangeSet {
 public:
  void add(AddressRange range);
  [[nodiscard]] bool overlaps(AddressRange range) const;
  [[nodiscard]] std::vector<AddressRange> ranges() const;

 private:
  std::map<RuntimeAddr, RuntimeAddr> ends_;  // by start
};

class AddressSpace {
 public:
  // The main stack is left room to grow by `stack_limit`.
  AddressSpace(const std::vector<Mapping>& mappings, std::uint64_t stack_limit);

  [[nodiscard]] bool is_free(AddressRange range) const;
  void occupy(AddressRange range) { occupied_.add(range.pages()); }

  // Free pages for `size` bytes, every one within `reach` of every byte of `code`.
  [[nodiscard]] std::optional<AddressRange> find_near(AddressRange code, std::uint64_t size,
                                                      std::uint64_t reach = HOST_JUMP_REACH) const;

 private:
  RangeSet occupied_;
};

}  // namespace sdt::inprocess
