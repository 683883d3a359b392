#include "query/open_starts.h"

#include <algorithm>
#include <utility>

#include "query/fields.h"
#include "query/question.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxKeptBytes = 64 << 20;
// Threads with no open start keep their entry, to spare an allocation for each pair.
constexpr std::size_t kMaxIdleThreads = 1024;

}  // namespace

void OpenStarts::Kept::assign(const Event& hit) {
  const std::uint64_t used = hit.plan->binding->used_args;
  args.assign(hit.args.begin(), hit.args.end());
  texts.clear();
  for (std::size_t i = 0; i < args.size(); ++i) {
    const bool has_text = i < 64 && (used >> i & 1) != 0 && was_read(args[i]) &&
                          hit.plan->site.args[i].type.kind == Kind::string;
    if (!has_text) args[i].text = {};
    texts += args[i].text;
  }
  std::size_t position = 0;
  for (Value& arg : args) {
    arg.text = std::string_view(texts).substr(position, arg.text.size());
    position += arg.text.size();
  }
  event = hit;
  event.args = args;
  stack = hit.stack != nullptr ? *hit.stack : Stack{};
  if (hit.stack != nullptr) event.stack = &stack;
}

std::size_t OpenStarts::Kept::bytes() const {
  return texts.capacity() + 2 * stack.frames.size() * sizeof(StackFrame);
}

OpenStarts::Starts::iterator OpenStarts::find_frame(Starts& starts, std::uint64_t stack_pointer) {
  const auto found = std::find_if(starts.rbegin(), starts.rend(), [&](const auto& start) {
    return start->event.stack_pointer == stack_pointer;
  });
  return found == starts.rend() ? starts.end() : std::prev(found.base());
}

std::unique_ptr<OpenStarts::Kept> OpenStarts::take(Starts& starts, const Starts::iterator& start) {
  std::unique_ptr<Kept> kept = std::move(*start);
  starts.erase(start);
  --count_;
  bytes_ -= kept->bytes();
  return kept;
}

// Dropping the oldest never makes a wrong pair: their ends just find nothing.
void OpenStarts::drop_older_half() {
  std::vector<std::uint64_t> times;
  for (const auto& [tid, starts] : threads_) {
    for (const auto& start : starts) times.push_back(start->event.time);
  }
  const auto median = times.begin() + times.size() / 2;
  std::nth_element(times.begin(), median, times.end());
  for (auto& [tid, starts] : threads_) {
    while (!starts.empty() && starts.front()->event.time <= *median) {
      take(starts, starts.begin());
      ++losses_.starts_full;
    }
  }
}

void OpenStarts::open(const Event& start) {
  if (count_ >= kMaxOpenStarts || bytes_ >= kMaxKeptBytes) drop_older_half();
  if (threads_.size() > count_ + kMaxIdleThreads) {
    std::erase_if(threads_, [](const auto& thread) { return thread.second.empty(); });
  }
  Starts& starts = threads_[start.tid];
  if (start.plan->binding->pairing == Pairing::by_frame) {
    if (const auto stale = find_frame(starts, start.stack_pointer); stale != starts.end()) {
      take(starts, stale);
      ++losses_.unended;
    }
  }
  if (starts.size() >= kMaxNesting) {
    take(starts, starts.begin());
    ++losses_.starts_full;
  }
  starts.push_back(closed_ ? std::move(closed_) : std::make_unique<Kept>());
  starts.back()->assign(start);
  ++count_;
  bytes_ += starts.back()->bytes();
}

const Event* OpenStarts::close(const Event& end) {
  if (const auto thread = threads_.find(end.tid);
      thread != threads_.end() && !thread->second.empty()) {
    Starts& starts = thread->second;
    const bool by_frame = end.plan->binding->pairing == Pairing::by_frame;
    const auto start = by_frame ? find_frame(starts, end.stack_pointer) : std::prev(starts.end());
    if (start != starts.end() && (*start)->event.plan->pair_group == end.plan->pair_group) {
      closed_ = take(starts, start);
      return &closed_->event;
    }
  }
  ++losses_.unstarted;
  return nullptr;
}

void OpenStarts::forget_thread(std::uint32_t tid) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  Starts& starts = thread->second;
  losses_.unended += starts.size();
  while (!starts.empty()) take(starts, starts.begin());
  threads_.erase(thread);
}

void OpenStarts::forget_all() {
  losses_.unended += std::exchange(count_, 0);
  bytes_ = 0;
  threads_.clear();
}

}  // namespace sdt
