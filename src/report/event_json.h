// Events as JSON Lines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "query/event.h"

namespace sdt {

// The first line of every JSON output of sdt-trace.
constexpr std::string_view kTraceJsonHeader = "{\"type\":\"header\",\"schema\":1}\n";

// Escapes each site's names once, since a stream has millions of hits of a few sites.
class HitJson {
 public:
  // `"probe":"...","args":{...}`, then the caveats and the stack.
  void append(std::string& out, const Event& hit);

 private:
  // The text before each argument's value, then the text after the last.
  const std::vector<std::string>& pieces_of(const SitePlan& plan);

  std::vector<std::vector<std::string>> pieces_;  // by SiteId
};

class JsonEvents : public EventSink {
 public:
  explicit JsonEvents(Output& output) : output_(output) {}
  void on_event(const Event& event) override;

 private:
  Output& output_;
  HitJson hits_;
  std::uint64_t thread_ = 0;  // the pid and tid in `thread_text_`
  std::string thread_text_;
};

}  // namespace sdt
