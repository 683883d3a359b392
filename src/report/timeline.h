// Events in the Trace Event format, which Perfetto and Chromium's trace viewer read.
#pragma once

#include <map>
#include <string>

#include "base/output.h"
#include "report/event_json.h"
#include "report/slice_nesting.h"

namespace sdt {

// A pair is a slice, and any other event an instant.
class Timeline : public EventSink {
 public:
  Timeline(Output& output, const Question& question);

  void on_event(const Event& event) override;
  void on_thread_name(const ThreadName& thread) override;
  // Ends the document.
  void finish();

 private:
  [[nodiscard]] std::string name_of(const Event& event) const;
  [[nodiscard]] bool is_async(const Event& event);
  void write_name(std::string_view kind, std::uint32_t pid, std::uint32_t tid,
                  std::string_view name);
  void begin_item(const Event& event, std::string_view phase, std::uint64_t time);

  Output& output_;
  const Question& question_;
  JsonWriter json_;
  HitJson hits_;
  SliceNesting nesting_;
  std::uint64_t async_slices_ = 0;
  std::map<std::uint32_t, std::string> process_names_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> thread_names_;
};

}  // namespace sdt
