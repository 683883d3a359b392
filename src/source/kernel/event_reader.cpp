#include "source/kernel/event_reader.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <utility>

#include "query/limits.h"

namespace sdt::kernel {
namespace {

// Small enough that a held thread, or Ctrl-C, waits only a few milliseconds.
constexpr std::uint64_t kBatchBytes = 256 * 1024;

const hit_record& header_of(Bytes message) {
  return *reinterpret_cast<const hit_record*>(message.data());
}

std::string name_at(Bytes message, std::size_t index) {
  const std::string_view name =
      as_text(message.subspan(sizeof(hit_record) + index * HIT_NAME_SIZE, HIT_NAME_SIZE));
  return std::string(name.substr(0, name.find('\0')));
}

std::uint64_t most_kept_bytes(const Planner& planner) {
  std::uint64_t bytes = 0;
  for (const Question& question : planner.questions()) bytes += question.kept_bytes;
  return bytes;
}

}  // namespace

EventReader::EventReader(const Program& program, const SourceSetup& setup, Unwinder& unwinder,
                         const StartsReader& starts)
    : sink_(setup.sink),
      unwinder_(unwinder),
      ring_(program.map("events"), program.layout().event_ring_size,
            program.layout().workspace_size),
      key_ring_(program.map("key_texts"), program.layout().key_ring_size,
                program.layout().workspace_size),
      host_(setup.planner, setup.sink, helpers(), std::bind_front(&StartsReader::list, &starts)),
      planner_(setup.planner),
      kept_(most_kept_bytes(setup.planner)) {
  if (!setup.planner.any(&Question::stack)) return;
  unwind_words_ = {program.map("unwind_words"), kUnwindWords * sizeof(std::uint64_t)};
  unwinder.share_tables({unwind_words_.get(), kUnwindWords},
                        [images = program.map("images")](Pid pid, std::uint32_t image) {
                          bpf_map_update_elem(images, &pid, &image, BPF_ANY);
                        });
}

DecodingHelpers EventReader::helpers() {
  return {
      .unwind = [this](std::uint32_t pid, const hit_snapshot& taken, Bytes bytes) -> const Stack& {
        return unwinder_.unwind(static_cast<Pid>(pid), StackSnapshot::of(taken, bytes));
      },
      .name_stack = std::bind_front(&EventReader::name_stack, this)};
}

const Stack* EventReader::name_stack(std::uint64_t number) {
  if (!stacks_.contains(number)) read_key_texts();
  const auto found = stacks_.find(number);
  return found != stacks_.end() ? &unwinder_.name(found->second) : nullptr;
}

void EventReader::read_batch() {
  ring_.read(kBatchBytes, [this](Bytes message) { handle(message); });
}

void EventReader::drain() {
  ring_.drain([this](Bytes message) { handle(message); });
}

void EventReader::read_key_texts() {
  key_ring_.drain([this](Bytes message) {
    const hit_record& header = header_of(message);
    const Bytes content = message.subspan(sizeof header);
    if (hit_high(header.tag) == HIT_RECORD_STACK) {
      const auto* words = reinterpret_cast<const std::uint64_t*>(content.data());
      stacks_.try_emplace(header.time, words, words + content.size() / 8);
    } else {
      key_texts_[hit_low(header.tag)].try_emplace(header.time, as_text(content));
    }
  });
}

KeyTexts EventReader::take_key_texts(QuestionId question, std::uint64_t generation) {
  read_key_texts();
  return std::exchange(key_texts_[raw(question) << 1 | generation % 2], {});
}

void EventReader::handle(Bytes message) {
  const hit_record& first = header_of(message);
  Origin origin{.pid = static_cast<std::uint32_t>(first.time >> 32),
                .tid = static_cast<std::uint32_t>(first.time)};
  if (hit_high(first.tag) == HIT_RECORD_THREAD_END) return tell_of_break(origin.tid);
  if (hit_high(first.tag) == HIT_RECORD_THREAD_NAME) {
    return sink_.on_thread_name({origin.pid, origin.tid, name_at(message, 0), name_at(message, 1)});
  }
  if (hit_high(first.tag) == HIT_RECORD_THREAD) {
    // Whose records were lost is not known. Another processor may still have an older count.
    if (const std::uint32_t more = hit_low(first.tag - gaps_); more - 1 < HIT_FIELD_MASK / 2) {
      gaps_ += more;
      tell_of_break(0);
    }
    message = message.subspan(sizeof first);
  }
  origin.time = header_of(message).time;
  const RecordWords record(reinterpret_cast<const std::uint64_t*>(message.data()),
                           message.size() / 8);
  const SiteId site{hit_low(record[0])};
  const bool is_kept = raw(site) < planner_.sites().size() &&
                       planner_.question(planner_.sites()[site].question).kept_bytes != 0;
  is_kept ? kept_.add(record, origin) : void(host_.receive(record, origin));
}

void EventReader::tell_of_break(std::uint32_t tid) {
  kept_.add_break(tid);
  sink_.on_break(tid);
}

HistoryCuts EventReader::read_history(std::uint64_t since, const BreakListener& on_break) {
  drain();
  return kept_.read(since, std::bind_front(&Host::receive, &host_), on_break);
}

}  // namespace sdt::kernel
