#include "report/call_nesting.h"

#include <algorithm>
#include <set>

#include "query/pairings.h"
#include "report/short_names.h"

namespace sdt {
namespace {

constexpr std::size_t kDeepestStack = 1 << 20;
// A frame that lies further above all open calls is on another stack, such as a signal handler's.
constexpr std::uint64_t kLargestFrames = 64 << 10;

std::uint64_t value_in(const Event& event, std::optional<std::uint8_t> slot) {
  if (!slot || !was_read(event.values[*slot])) return 0;
  const Value& value = event.values[*slot];
  return value.text.empty() ? value.bits : std::hash<std::string_view>{}(value.text);
}

}  // namespace

// A function with several names has a site for each, of which the shortest serves.
void CallNesting::learn_new_sites() {
  const auto fresh = sites_.all().subspan(roles_.size());
  std::map<std::pair<const TracedFile*, LinkAddr>, const std::string*> names;
  for (const SitePlan* plan : fresh) {
    if (plan->question != question_ || plan->role != Role::single ||
        plan->site.kind != SiteKind::entry)
      continue;
    const std::string*& name = names[{plan->file, plan->site.in_function.start}];
    if (name == nullptr || plan->site.function.size() < name->size()) name = &plan->site.function;
  }
  // A recording has the entry of a catcher among its sites, which is no call unless its exits are
  // too.
  std::set<std::pair<const TracedFile*, LinkAddr>> mere_catchers;
  for (const SitePlan* plan : fresh) {
    if (plan->role == Role::catcher)
      mere_catchers.emplace(plan->file, plan->site.in_function.start);
  }
  for (const SitePlan* plan : fresh) {
    if (plan->site.kind == SiteKind::exit)
      mere_catchers.erase({plan->file, plan->site.in_function.start});
  }
  const ShortNames short_names(sites_);
  for (const SitePlan* plan : fresh) {
    SiteRole& its = roles_.emplace_back();
    const Site& site = plan->site;
    const bool is_function = site.kind == SiteKind::entry || site.kind == SiteKind::exit;
    if (plan->question != question_ || (!is_function && site.kind != SiteKind::marker)) continue;
    const NamedHalf half = half_by_name(site);
    const auto name = names.find({plan->file, site.in_function.start});
    its.is_alias = is_function && name != names.end() && *name->second != site.function;
    its.is_alias |= is_function && mere_catchers.contains({plan->file, site.in_function.start});
    if (its.is_alias || half.role == Role::single) continue;
    Callee& callee = callees_[half.stem];
    its = {&callee, half.role};
    const std::string probe = probe_name(site);
    const std::string& brief = short_names.of(probe);
    callee = {half.stem, is_function ? brief.substr(0, brief.rfind(':')) : half.stem, is_function,
              callee.has_tail_calls || site.in_function.is_tail_call};
  }
}

CallStack& CallNesting::stack_of(const Event& event) {
  const std::uint64_t goroutine = value_in(event, event.plan->program->pairing.goroutine);
  if (goroutine != 0 || latest_ == nullptr || latest_->tid != event.tid ||
      latest_->pid != event.pid) {
    CallStack& stack = stacks_[{event.pid, goroutine != 0 ? goroutine : event.tid}];
    stack.pid = event.pid;
    stack.tid = event.tid;
    latest_ = goroutine == 0 ? &stack : nullptr;
    return stack;
  }
  return *latest_;
}

void CallNesting::on_event(const Event& event) {
  if (raw(event.plan->id) >= roles_.size()) learn_new_sites();
  const SiteRole& its = roles_[raw(event.plan->id)];
  CallStack& stack = stack_of(event);
  stack.latest = event.time;
  if (event.plan->role == Role::catcher) {
    unwind(stack,
           {.time = event.time, .frame = value_in(event, event.plan->program->pairing.frame)});
  } else if (its.role == Role::start) {
    enter(stack, *its.callee, event);
  } else if (its.role == Role::end) {
    leave(stack, *its.callee, event);
  } else if (!its.is_alias) {
    listener_.on_instant(stack, event);
  }
}

// A call in the frame of an open one is its tail call, or else an exception has left that.
void CallNesting::unwind(CallStack& stack, const OpenCall& next) {
  const auto is_function = [](const OpenCall& each) { return each.callee->is_function; };
  const auto outermost = std::find_if(stack.calls.begin(), stack.calls.end(), is_function);
  const std::uint64_t highest = outermost != stack.calls.end() ? outermost->frame : 0;
  for (;;) {
    const auto top = std::find_if(stack.calls.rbegin(), stack.calls.rend(), is_function);
    if (top == stack.calls.rend() || next.frame < top->frame ||
        next.frame > highest + kLargestFrames)
      return;
    if (next.frame == top->frame && next.callee != nullptr && next.callee != top->callee &&
        top->callee->has_tail_calls && next.caller == top->caller) {
      return;
    }
    for (const std::size_t kept = stack.calls.rend() - top - 1; stack.calls.size() > kept;)
      pop(stack, CallEnd::unwound, next.time);
  }
}

void CallNesting::enter(CallStack& stack, const Callee& callee, const Event& event) {
  const HitProgram& program = *event.plan->program;
  // The bits above the address say where the callee saves it.
  const std::uint64_t caller = value_in(event, program.caller) % (1ULL << HIT_CALLER_BITS);
  const OpenCall call{&callee, event.plan, event.time, value_in(event, program.pairing.frame),
                      caller};
  if (callee.is_function) unwind(stack, call);
  if (stack.calls.size() == kDeepestStack) return void(++losses_.starts_full);
  stack.calls.push_back(call);
  listener_.on_enter(stack, event);
}

void CallNesting::leave(CallStack& stack, const Callee& callee, const Event& event) {
  const PairingSlots& slots = event.plan->program->pairing;
  const std::uint64_t frame = value_in(event, slots.frame);
  const auto own =
      std::find_if(stack.calls.rbegin(), stack.calls.rend(), [&](const OpenCall& each) {
        return each.callee == &callee && each.frame == frame && each.end_time == 0;
      });
  if (own == stack.calls.rend()) {
    // All that were deeper are over.
    if (callee.is_function) unwind(stack, {.time = event.time, .frame = frame});
    return void(++losses_.unstarted);
  }
  if (slots.returned && !was_read(event.values[*slots.returned])) ++losses_.tail_calls;
  if (!callee.is_function && own != stack.calls.rbegin()) {
    has_overlaps_ |= !own[-1].callee->is_function;
    own->end_time = event.time;
    ++stack.ended_spans;
    return;
  }
  for (const std::size_t depth = stack.calls.rend() - own; stack.calls.size() > depth;)
    pop(stack, stack.calls.back().callee->is_function ? CallEnd::unwound : CallEnd::open,
        event.time);
  pop(stack, CallEnd::returned, event.time, &event);
  while (!stack.calls.empty() && stack.calls.back().end_time != 0) pop(stack, CallEnd::returned, 0);
}

void CallNesting::pop(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) {
  const OpenCall& call = stack.calls.back();
  if (how == CallEnd::unwound && sites_.is_off(*call.start)) how = CallEnd::open;
  // A span's destructor runs when the calls inside it have been left.
  for (auto outer = stack.calls.rbegin();
       how == CallEnd::unwound && stack.ended_spans > 0 && outer != stack.calls.rend(); ++outer) {
    if (outer->end_time != 0)
      time = std::min(time, std::max(outer->end_time, call.time + call.in_callees));
  }
  if (call.end_time != 0) --stack.ended_spans;
  time = std::max(call.time, call.end_time != 0 ? call.end_time : time);
  listener_.on_leave(stack, call.end_time != 0 ? CallEnd::returned : how, time, event);
  const std::uint64_t duration = time - call.time;
  stack.calls.pop_back();
  if (!stack.calls.empty()) stack.calls.back().in_callees += duration;
}

void CallNesting::close(std::uint32_t tid, std::uint64_t time) {
  latest_ = nullptr;
  for (auto each = stacks_.begin(); each != stacks_.end();) {
    CallStack& stack = each->second;
    if (tid != 0 && each->first.second != tid) {
      ++each;
      continue;
    }
    while (!stack.calls.empty()) pop(stack, CallEnd::open, std::max(time, stack.latest));
    listener_.on_done(stack);
    each = stacks_.erase(each);
  }
}

}  // namespace sdt
