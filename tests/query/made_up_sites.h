// Sites and hits that come from no file, for testing what lies behind an engine.
#pragma once

#include <bit>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "query/binder.h"
#include "query/evaluator.h"

namespace sdt::test {

inline Value number(std::int64_t value) { return {.bits = static_cast<std::uint64_t>(value)}; }
inline Value real(double value) { return {.bits = std::bit_cast<std::uint64_t>(value)}; }
inline Value text(std::string_view value) { return {.bits = 0x1000, .text = value}; }

class MadeUpRun : public EventSink {
 public:
  struct Match {
    std::uint64_t first_arg = 0;  // of the start, for a pair
    std::uint64_t duration = 0;
    bool operator==(const Match&) const = default;
  };
  // Each is a name and a type's name.
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  explicit MadeUpRun(Question asked)
      : question(std::move(asked)), binder(question), evaluator(question, *this) {}

  SitePlan& site(const std::string& name, const Parameters& parameters, Role role = Role::single,
                 Pairing pairing = Pairing::nested) {
    Site site{.provider = "made", .name = name};
    for (const auto& [arg, type] : parameters) {
      site.args.push_back(
          {.name = arg, .type = parse_type(type).value_or(Type{}), .location = Register{"ax"}});
    }
    Binding& binding = bindings_.emplace_back(binder.bind(site, role));
    binding.pairing = pairing;
    const SiteId id{static_cast<std::uint32_t>(plans_.size())};
    return plans_.emplace_back(SitePlan{id, std::move(site), &binding});
  }

  // The clock moves on by one with each hit.
  void hit(const SitePlan& plan, const std::vector<Value>& args, std::uint32_t tid = 1,
           std::uint64_t stack_pointer = 0) {
    evaluator.feed({&plan, ++now_, 1, tid, stack_pointer, args});
  }

  void on_event(const Event& event) override {
    const Event& first = event.start != nullptr ? *event.start : event;
    matches.push_back({first.args.empty() ? 0 : first.args[0].bits, event.time - first.time});
  }

  Question question;
  Binder binder;
  Evaluator evaluator;
  std::vector<Match> matches;

 private:
  std::deque<Binding> bindings_;
  std::deque<SitePlan> plans_;
  std::uint64_t now_ = 0;
};

}  // namespace sdt::test
