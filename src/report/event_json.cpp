#include "report/event_json.h"

#include <fmt/core.h>

#include "query/fields.h"
#include "report/json.h"
#include "report/values.h"

namespace sdt {

const std::vector<std::string>& HitJson::pieces_of(const SitePlan& plan) {
  if (raw(plan.id) >= pieces_.size()) pieces_.resize(raw(plan.id) + 1);
  std::vector<std::string>& pieces = pieces_[raw(plan.id)];
  if (!pieces.empty()) return pieces;
  std::string piece = "\"probe\":";
  append_json_string(piece, probe_name(plan.site));
  piece += ",\"args\":{";
  for (const Argument& arg : plan.site.args) {
    if (arg.is_length) continue;
    if (!pieces.empty()) piece = ",";
    append_json_string(piece, arg.name);
    pieces.push_back(piece + ':');
  }
  pieces.push_back(pieces.empty() ? piece + '}' : "}");
  return pieces;
}

void HitJson::append(std::string& out, const Event& hit) {
  const std::vector<Argument>& args = hit.plan->site.args;
  auto piece = pieces_of(*hit.plan).begin();
  bool is_whole = true;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i].is_length) continue;
    out += *piece++;
    append_json_value(out, hit.args[i], args[i].type);
    is_whole &= hit.args[i].state == Value::State::ok;
  }
  out += *piece;
  if (!is_whole) {
    JsonCaveats caveats;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (!args[i].is_length) caveats.add(args[i].name, hit.args[i], &args[i]);
    }
    caveats.append_to(out);
  }
  if (hit.stack != nullptr && hit.start == nullptr) append_json_stack(out, *hit.stack);
}

void JsonEvents::on_event(const Event& event) {
  const Event& first = first_hit(event);
  const std::uint64_t thread = std::uint64_t{event.pid} << 32 | event.tid;
  if (thread != thread_ || thread_text_.empty()) {
    thread_ = thread;
    thread_text_ = fmt::format(",\"pid\":{},\"tid\":{},", event.pid, event.tid);
  }
  std::string& out = output_.buffer();
  out += "{\"type\":\"event\",\"time\":";
  append_decimal(out, first.time);
  out += thread_text_;
  hits_.append(out, first);
  if (event.start != nullptr) {
    out += ",\"duration\":";
    append_decimal(out, event.time - first.time);
    out += ",\"end\":{";
    hits_.append(out, event);
    out += '}';
  }
  out += "}\n";
  output_.flush_if_full();
}

}  // namespace sdt
