// The record of a hit becomes an Event. In process the target can forge one, so it is checked.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "query/event.h"
#include "source/address_names.h"

namespace sdt {

using RecordWords = std::span<const std::uint64_t>;

// When and where a hit was, as outputs have it.
struct Origin {
  std::uint64_t time = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::optional<std::uint64_t> age;  // of a start that is open

  [[nodiscard]] std::uint64_t thread() const { return std::uint64_t{pid} << 32 | tid; }
};

// What needs the live system.
struct DecodingHelpers {
  // Its result is valid until the next call.
  std::function<const Stack&(std::uint32_t pid, const hit_snapshot&, Bytes)> unwind;
  // Of the number that a hit has given a stack; null for one that makes no sense. Valid as long.
  std::function<const Stack*(std::uint64_t number)> name_stack;
  // From the numbers of the pid namespace of the record's writer to ours; pid << 32 | tid.
  std::function<std::uint64_t(std::uint64_t thread)> translate;
};

class RecordDecoder {
 public:
  RecordDecoder(const SiteTable& sites, DecodingHelpers helpers)
      : sites_(sites), helpers_(std::move(helpers)) {}

  // Null for a record that makes no sense. Valid until the next call, and as long as `record`.
  const Event* decode(RecordWords record, const Origin& origin);
  [[nodiscard]] const DecodingHelpers& helpers() const { return helpers_; }
  // The site of the latest event's start, also where that record holds nothing else of it.
  [[nodiscard]] const SitePlan& first_site() const { return *first_site_; }

 private:
  struct Decoded {
    Event event;
    std::vector<Value> values;
    std::uint64_t for_host = 0;  // a bit for each value
    std::vector<std::string> texts;
    Stack stack;
    std::string packed_stack;
  };

  bool read_values(RecordWords record, Decoded& into) const;
  void set_thread(Decoded& hit, std::uint64_t writer) const;
  bool read_start(const Value& bytes, std::uint64_t duration);
  void do_hosts_part(Decoded& hit) const;
  void set_age(std::uint64_t age);
  bool read_stack(Decoded& hit, std::uint8_t slot) const;

  const SiteTable& sites_;
  DecodingHelpers helpers_;
  mutable AddressNames address_names_;
  Decoded hit_;
  Decoded start_;
  const SitePlan* first_site_ = nullptr;
};

}  // namespace sdt
