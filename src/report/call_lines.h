// Calls in their order, with their values: indented for people, or as JSON Lines.
#pragma once

#include <map>
#include <string>

#include "base/output.h"
#include "report/call_nesting.h"
#include "report/event_json.h"

namespace sdt {

class TextCalls final : public CallListener {
 public:
  // Times are shown as seconds since `origin`.
  TextCalls(Output& output, const Question& question, std::uint64_t origin)
      : output_(output), shown_(question), has_own_values_(!question.shown), origin_(origin) {}

  void on_enter(CallStack& stack, const Event& event) override;
  void on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) override;
  void on_instant(const CallStack& stack, const Event& event) override;
  void on_done(const CallStack& stack) override { release(stack); }
  // Of calls that may go on for long.
  void release_all();

 private:
  std::string values_of(const Event& event);
  void release(const CallStack& stack);
  void write(const CallStack& stack, std::uint64_t time, std::string_view duration,
             std::size_t depth, std::string_view text);

  Output& output_;
  ShownValues shown_;
  bool has_own_values_;
  std::uint64_t origin_;
  bool has_header_ = false;
  // The last call of each, which gets a single line if nothing happens inside it.
  std::map<const CallStack*, std::string> held_;
};

class JsonCalls final : public CallListener {
 public:
  // `number` is the question's, or 0 where it is the only one.
  JsonCalls(Output& output, const Question& question, unsigned number)
      : output_(output), hits_(question), number_(number) {}

  void on_enter(CallStack& stack, const Event& event) override;
  void on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) override;
  void on_instant(const CallStack& stack, const Event& event) override;

 private:
  JsonWriter begin(std::string_view type, const CallStack& stack, std::uint64_t time,
                   std::size_t depth);
  void end(JsonWriter& json, const Event* event);

  Output& output_;
  HitJson hits_;
  unsigned number_;
};

}  // namespace sdt
