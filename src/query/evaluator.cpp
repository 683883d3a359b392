#include "query/evaluator.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "elf/symbols.h"
#include "query/aggregator.h"
#include "query/fields.h"
#include "query/open_starts.h"
#include "query/typed_test.h"

namespace sdt {
namespace {

// A type_info's name is a mangled type, after a star if the type is local to its file.
std::string demangle_type(std::string_view name) {
  consume(name, "*");
  // Only whole symbols are demangled, so make one of it.
  const std::string symbol = demangle("_ZTS" + std::string(name));
  std::string_view type = symbol;
  return std::string(consume(type, "typeinfo name for ") ? type : name);
}

// Whether the rest of a string that was cut after `kept` could change the test's result.
bool needs_the_rest(const Test& test, std::string_view kept) {
  const std::string_view wanted = test.text;
  if (test.op != Test::Op::text_glob)
    return wanted.size() > kept.size() && wanted.starts_with(kept);
  if (glob_match(wanted, kept)) return !wanted.ends_with('*');
  const std::size_t star = wanted.find('*');
  const std::size_t common = std::min({star, wanted.size(), kept.size()});
  return (star != std::string_view::npos || wanted.size() > kept.size()) &&
         glob_match(wanted.substr(0, common), kept.substr(0, common));
}

}  // namespace

Evaluator::Evaluator(const Question& question, EventSink& sink)
    : question_(question),
      sink_(sink),
      aggregator_(std::make_unique<Aggregator>(question)),
      starts_(std::make_unique<OpenStarts>()) {}

Evaluator::~Evaluator() = default;

void Evaluator::feed(const Event& hit) {
  const std::uint64_t type_infos = hit.plan->binding->type_info_args;
  if (type_infos == 0) return route(hit);
  std::vector<Value> args(hit.args.begin(), hit.args.end());
  std::vector<std::string> names(args.size());
  for (std::size_t i = 0; i < args.size() && i < 64; ++i) {
    if ((type_infos >> i & 1) == 0 || args[i].state != Value::State::ok) continue;
    names[i] = demangle_type(args[i].text);
    args[i].text = names[i];
  }
  Event named = hit;
  named.args = args;
  route(named);
}

void Evaluator::route(const Event& hit) {
  const Role role = hit.plan->binding->role;
  if (role == Role::single) return judge(hit);
  if (role == Role::start) return starts_->open(hit);
  Event pair = hit;
  pair.start = starts_->close(hit);
  if (pair.start != nullptr) judge(pair);
}

void Evaluator::judge(const Event& event) {
  const std::vector<Branch>& branches = question_.filter.branches;
  std::size_t next = 0;
  bool met_unreadable = false;
  bool met_cut_string = false;
  while (next < branches.size()) {
    const Event& hit =
        giver(event, [next](const Binding& binding) { return binding.tests[next].field; });
    const Test& test = hit.plan->binding->tests[next];
    const Value value = field_value(hit, test.field);
    met_unreadable |= failed_to_read(value);
    met_cut_string |= value.state == Value::State::cut && needs_the_rest(test, value.text);
    next =
        was_read(value) && passes(test, value) ? branches[next].on_true : branches[next].on_false;
  }
  unreadable_ += met_unreadable ? 1 : 0;
  cut_strings_ += met_cut_string ? 1 : 0;
  if (next == Branch::kReject) return;
  if (question_.answer == Question::Answer::events) {
    sink_.on_event(event);
  } else {
    aggregator_->add(event);
  }
}

void Evaluator::add_count(const SitePlan& site, std::uint64_t count) {
  aggregator_->add_count(site.id, count);
}

void Evaluator::forget_thread(std::uint32_t tid) { starts_->forget_thread(tid); }

void Evaluator::finish() { starts_->forget_all(); }

std::vector<Row> Evaluator::take_totals() { return aggregator_->take(); }

Losses Evaluator::losses() const {
  Losses losses{.unreadable = unreadable_, .cut_strings = cut_strings_};
  losses += aggregator_->losses();
  losses += starts_->losses();
  return losses;
}

}  // namespace sdt
