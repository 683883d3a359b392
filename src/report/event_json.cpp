#include "report/event_json.h"

#include <algorithm>
#include <utility>

#include "report/values.h"

namespace sdt {
namespace {

void write_caveats(JsonWriter& json, const std::vector<ShownValue>& values) {
  const auto is_missing = [](const ShownValue& each) { return !was_read(*each.value); };
  const auto is_cut = [](const ShownValue& each) { return each.value->state == Value::State::cut; };
  if (std::any_of(values.begin(), values.end(), is_missing)) {
    json.key("unavailable").begin_object();
    for (const ShownValue& each : values) {
      if (is_missing(each)) json.key(each.name).string(unavailable_reason(*each.value, each.info));
    }
    json.end_object();
  }
  if (std::none_of(values.begin(), values.end(), is_cut)) return;
  json.key("truncated").begin_array();
  for (const ShownValue& each : values) {
    if (is_cut(each)) json.string(each.name);
  }
  json.end_array();
}

void write_named(JsonWriter& json, const std::vector<ShownValue>& values) {
  json.key("named").begin_object();
  for (const ShownValue& each : values) {
    const ShownValue better = each.better();
    if (const std::string* name = enumerator_of(*better.value, better.info)) {
      json.key(better.name).string(*name);
    } else if (each.reading != nullptr || !each.written.empty()) {
      write_json_value(json.key(better.name), *better.value, better.type());
    }
  }
  json.end_object();
}

}  // namespace

void HitJson::write(JsonWriter& json, const Event& match, const Event& hit) {
  const std::vector<ShownValue>& values = shown_.of(match, hit);
  if (raw(hit.plan->id) >= names_.size()) names_.resize(raw(hit.plan->id) + 1);
  Names& names = names_[raw(hit.plan->id)];
  if (names.probe.empty()) {
    JsonWriter(names.probe).key("probe").string(probe_name(hit.plan->site)).key("args");
  }
  if (std::exchange(names.end, match.plan) != match.plan)
    names.keys.clear();  // it may show other members
  while (names.keys.size() < values.size()) {
    names.keys.push_back(json_key(values[names.keys.size()].name));
  }
  json.verbatim(names.probe).begin_object();
  bool is_whole = true;
  bool has_named = false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    write_json_value(json.verbatim(names.keys[i]), *values[i].value, values[i].type());
    is_whole &= values[i].value->state == Value::State::ok;
    has_named |= !values[i].written.empty() || values[i].reading != nullptr ||
                 enumerator_of(*values[i].value, values[i].info) != nullptr;
  }
  json.end_object();
  if (has_named) write_named(json, values);
  if (!is_whole) write_caveats(json, values);
  if (hit.stack == nullptr) return;
  write_json_frames(json.key("stack"), *hit.stack);
  if (hit.stack->is_cut) json.key("stack_truncated").boolean(true);
}

JsonEvents::JsonEvents(Output& output, const Question& question, unsigned number)
    : output_(output), hits_(question) {
  JsonWriter json(first_members_);
  json.key("type").string("event");
  if (number != 0) json.key("question").number(std::uint64_t{number});
  json.key("time");
}

void JsonEvents::on_event(const Event& event) {
  const Event& first = first_hit(event);
  const std::uint64_t thread = first.thread();
  if (thread != thread_ || thread_members_.empty()) {
    thread_ = thread;
    thread_members_.clear();
    JsonWriter(thread_members_)
        .key("pid")
        .number(thread >> 32)
        .key("tid")
        .number(thread & UINT32_MAX);
  }
  JsonWriter json(output_.buffer());
  json.begin_object().verbatim(first_members_).number(first.time).verbatim(thread_members_);
  hits_.write(json, event, first);
  if (event.start != nullptr) {
    json.key("duration").number(event.time - first.time).key("end").begin_object();
    hits_.write(json, event, event);
    json.end_object();
  }
  if (event.age) json.key("duration").number(*event.age).key("open").boolean(true);
  json.end_object().end_line();
  output_.flush_if_full();
}

}  // namespace sdt
