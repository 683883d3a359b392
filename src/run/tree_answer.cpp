#include "run/tree_answer.h"

#include "base/messages.h"
#include "report/call_lines.h"
#include "report/call_tree.h"

namespace sdt {
namespace {

// A call that lasts longer is shown before its end.
constexpr std::uint64_t kLongestHold = 500'000'000;

class TreeAnswer final : public Answer, private CallListener {
 public:
  TreeAnswer(const AnswerSetup& setup, const TreeOptions& options)
      : Answer(setup),
        options_(options),
        nesting_(setup.planner.sites(), setup.id, *this, own_losses_),
        tree_(setup.planner.sites(), own_losses_),
        opened_at_(monotonic_now()) {}

  void begin(std::uint64_t now, Engine /*engine*/) override { open(now); }
  void on_break(std::uint32_t tid) override { nesting_.close(tid); }

  void on_time(Source& /*source*/, std::uint64_t now) override {
    if (!text_ || now < next_release_ || setup_.is_replay) return;
    text_->release_all();
    next_release_ = now + kLongestHold;
  }

  void finish(Source& /*source*/, std::uint64_t end_time) override {
    nesting_.close(0, end_time);
    if (nesting_.has_overlaps()) {
      warn(
          "spans overlap on a thread without nesting, as on an event loop, so some stand under a "
          "span "
          "that is not their cause; time those with --hist duration");
    }
    if (setup_.flame != nullptr) {
      FlameGraph graph("Time by call path", "ns");
      tree_.add_to(graph);
      graph.write(*setup_.flame);
    }
    if (options_.shows_calls || setup_.channel == nullptr) return;
    Output& output = setup_.channel->output;
    setup_.channel->is_json ? tree_.write_json(output, options_.top, setup_.number)
                            : tree_.write_text(output, options_.top);
  }

 private:
  void open(std::uint64_t now) {
    if (listener_ != nullptr) return;
    if (!options_.shows_calls) {
      listener_ = &tree_;
    } else if (setup_.channel->is_json) {
      listener_ = &json_.emplace(setup_.channel->output, question_, setup_.number);
    } else {
      listener_ =
          &text_.emplace(setup_.channel->output, question_, setup_.is_replay ? now : opened_at_);
    }
  }

  void on_event(const Event& event) override {
    open(event.time);
    nesting_.on_event(event);
  }

  void on_enter(CallStack& stack, const Event& event) override {
    listener_->on_enter(stack, event);
  }
  void on_instant(const CallStack& stack, const Event& event) override {
    listener_->on_instant(stack, event);
  }
  void on_done(const CallStack& stack) override { listener_->on_done(stack); }
  void on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) override {
    listener_->on_leave(stack, how, time, event);
    const OpenCall& call = stack.calls.back();
    if (how == CallEnd::returned) probe_cost_.add(*call.start, time - call.time);
  }

  TreeOptions options_;
  CallNesting nesting_;
  CallTree tree_;
  std::optional<TextCalls> text_;
  std::optional<JsonCalls> json_;
  CallListener* listener_ = nullptr;
  std::uint64_t opened_at_;
  std::uint64_t next_release_ = 0;
};

}  // namespace

std::unique_ptr<Answer> make_tree(const AnswerSetup& setup, const TreeOptions& options) {
  return std::make_unique<TreeAnswer>(setup, options);
}

}  // namespace sdt
