// The sites that a question's descriptions select in a file, live or recorded, by what they are
// for.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/selector.h"
#include "query/recorded_sites.h"

namespace sdt {

using SiteOrigin = std::variant<const Module*, const RecordedFile*>;

// Where C++ catches exceptions. A program may have its own copy of it.
constexpr const char* kCatcher = "__cxa_begin_catch";
// Its entries, if the question must know of them.
std::vector<Description> handlers_for(const Question& question);

class Selection {
 public:
  enum Part : std::uint8_t {
    probes,
    ends,
    during,
    until,
    handlers,
    entries_of_probes,
    entries_of_ends,
    also_recorded
  };
  using Sink = std::function<void(Site&&, const RecordedSite*)>;

  explicit Selection(const Question& question);

  // Returns what is odd about the file's notes.
  std::vector<std::string> for_each(Part part, SiteOrigin origin, KernelAbilities kernel,
                                    const Sink& sink);
  // Throws an Error for a description that has matched nothing.
  void require_matches(Part part, const std::string& target, bool is_recording) const;

 private:
  std::vector<std::pair<Selector, RecordedSelector>> parts_;
};

}  // namespace sdt
