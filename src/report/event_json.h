// Events as JSON Lines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "report/json_writer.h"
#include "report/shown_values.h"

namespace sdt {

// Escapes each site's names once, since a stream has millions of hits of a few sites.
class HitJson {
 public:
  explicit HitJson(const Question& question) : shown_(question) {}

  // The members `probe` and `args`, then the caveats and the stack. `hit` is the match or its
  // start.
  void write(JsonWriter& json, const Event& match, const Event& hit);

 private:
  struct Names {
    std::string probe;  // with the key of `args`
    std::vector<std::string> keys;
    const SitePlan* end = nullptr;  // that those are for
  };

  ShownValues shown_;
  std::vector<Names> names_;  // by SiteId
};

class JsonEvents : public EventSink {
 public:
  // `number` is the question's, or 0 where it is the only one.
  JsonEvents(Output& output, const Question& question, unsigned number);
  void on_event(const Event& event) override;

 private:
  Output& output_;
  HitJson hits_;
  std::string first_members_;
  std::uint64_t thread_ = 0;  // the pid and tid in `thread_members_`
  std::string thread_members_;
};

}  // namespace sdt
