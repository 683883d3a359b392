#include "report/call_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "report/event_text.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kDeepestIndent = 100;

}  // namespace

// Which instruction has returned is of no interest here, nor what --show names at other probes.
std::string TextCalls::values_of(const Event& event) {
  std::vector<ShownValue> values = shown_.of(event, event);
  std::erase_if(values, [&](const ShownValue& each) {
    return each.value->state == Value::State::absent ||
           (has_own_values_ && event.plan->site.kind == SiteKind::exit && each.name == "offset");
  });
  std::string text;
  append_values(text, values, {}, "");
  return text;
}

void TextCalls::write(const CallStack& stack, std::uint64_t time, std::string_view duration,
                      std::size_t depth, std::string_view text) {
  if (!std::exchange(has_header_, true))
    output_.write(fmt::format("{:>11} {:>7} {:>7}  DURATION  CALL\n", "TIME", "PID", "TID"));
  output_.buffer() +=
      fmt::format("{}{:>8}  {:{}}{}\n", time_and_thread(time, origin_, stack.pid, stack.tid),
                  duration, "", 2 * std::min(depth, kDeepestIndent), text);
  output_.flush_if_full();
}

void TextCalls::release(const CallStack& stack) {
  if (const auto held = held_.extract(&stack))
    write(stack, stack.calls.back().time, "", stack.calls.size() - 1, held.mapped() + " {");
}

void TextCalls::release_all() {
  while (!held_.empty()) release(*held_.begin()->first);
}

void TextCalls::on_enter(CallStack& stack, const Event& event) {
  const std::size_t depth = stack.calls.size() - 1;
  if (const auto held = held_.extract(&stack))
    write(stack, stack.calls[depth - 1].time, "", depth - 1, held.mapped() + " {");
  held_[&stack] =
      fmt::format("{}({})", printable(stack.calls.back().callee->short_name), values_of(event));
}

void TextCalls::on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) {
  const OpenCall& call = stack.calls.back();
  const auto held = held_.extract(&stack);
  std::string text = held ? held.mapped() : "} " + printable(call.callee->short_name);
  if (const std::string values = event != nullptr ? values_of(*event) : ""; !values.empty())
    text += " -> " + values;
  if (how != CallEnd::returned) text += how == CallEnd::unwound ? "  [unwound]" : "  [unfinished]";
  write(stack, held ? call.time : time, duration_text(time - call.time), stack.calls.size() - 1,
        text);
}

void TextCalls::on_instant(const CallStack& stack, const Event& event) {
  release(stack);
  write(stack, event.time, "", stack.calls.size(),
        trim(fmt::format("{} {}", printable(probe_name(event.plan->site)), values_of(event))));
}

JsonWriter JsonCalls::begin(std::string_view type, const CallStack& stack, std::uint64_t time,
                            std::size_t depth) {
  JsonWriter json(output_.buffer());
  json.begin_object().key("type").string(type);
  if (number_ != 0) json.key("question").number(std::uint64_t{number_});
  json.key("time").number(time).key("pid").number(std::uint64_t{stack.pid});
  json.key("tid").number(std::uint64_t{stack.tid}).key("depth").number(std::uint64_t{depth});
  return json;
}

void JsonCalls::end(JsonWriter& json, const Event* event) {
  if (event != nullptr) hits_.write(json, *event, *event);
  json.end_object().end_line();
  output_.flush_if_full();
}

void JsonCalls::on_enter(CallStack& stack, const Event& event) {
  JsonWriter json = begin("enter", stack, event.time, stack.calls.size() - 1);
  end(json.key("call").string(stack.calls.back().callee->name), &event);
}

void JsonCalls::on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) {
  const OpenCall& call = stack.calls.back();
  JsonWriter json = begin("leave", stack, time, stack.calls.size() - 1);
  json.key("call").string(call.callee->name).key("duration").number(time - call.time);
  if (how != CallEnd::returned)
    json.key(how == CallEnd::unwound ? "unwound" : "unfinished").boolean(true);
  end(json, event);
}

void JsonCalls::on_instant(const CallStack& stack, const Event& event) {
  JsonWriter json = begin("event", stack, event.time, stack.calls.size());
  end(json, &event);
}

}  // namespace sdt
