// Events in the Trace Event format, which Perfetto and Chromium's trace viewer read.
#pragma once

#include <string>

#include "base/output.h"
#include "report/event_json.h"

namespace sdt {

// A pair is a slice, and any other event an instant.
class Timeline : public EventSink {
 public:
  Timeline(Output& output, const Question& question);

  void on_event(const Event& event) override;
  // Ends the document.
  void finish();

 private:
  [[nodiscard]] std::string name_of(const Event& event) const;
  void begin_item(const Event& event, std::string_view phase, std::uint64_t time);

  Output& output_;
  const Question& question_;
  JsonWriter json_;
  HitJson hits_;
  std::uint64_t async_slices_ = 0;
};

}  // namespace sdt
