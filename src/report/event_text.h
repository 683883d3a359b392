// Events as aligned lines for people.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "query/event.h"
#include "report/shown_values.h"

namespace sdt {

// "a=1 b=2", after `lead`. It leaves out those that an end repeats of its start.
void append_values(std::string& out, const std::vector<ShownValue>& values,
                   const std::vector<ShownValue>& at_start, std::string_view lead);
// The first three columns, with the time as seconds since `origin`.
std::string time_and_thread(std::uint64_t time, std::uint64_t origin, std::uint32_t pid,
                            std::uint32_t tid);

class TextEvents : public EventSink {
 public:
  // Times are shown as seconds since `origin`.
  TextEvents(Output& output, const SiteTable& sites, QuestionId id, const Question& question,
             std::uint64_t origin)
      : output_(output),
        sites_(sites),
        id_(id),
        question_(question),
        shown_(question),
        origin_(origin) {}
  void on_event(const Event& event) override;

 private:
  void learn_new_sites();

  Output& output_;
  const SiteTable& sites_;
  QuestionId id_;
  const Question& question_;
  ShownValues shown_;
  std::vector<ShownValue> at_start_;
  std::uint64_t origin_;
  std::vector<std::string> names_;  // by SiteId; printable
  std::size_t name_width_ = 0;
  bool has_header_ = false;
  bool has_durations_ = false;
};

}  // namespace sdt
