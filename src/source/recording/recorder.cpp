#include "source/recording/recorder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/clock.h"
#include "source/recording/record_coding.h"
#include "stack/packed_stack.h"

namespace sdt {
namespace {

using namespace recording;

constexpr std::size_t kChunkBytes = 1 << 20;
constexpr std::uint64_t kChunkNanoseconds = 750'000'000;
constexpr std::size_t kSitesInNote = 500;

struct Kept {
  const Value* value;
  bool is_text;
};

char* put_difference(std::uint64_t word, std::uint64_t& previous, char* out) {
  return put_varint(zigzag(word - std::exchange(previous, word)), out);
}

char* put_text(std::string_view text, char* out) {
  return std::copy(text.begin(), text.end(), put_varint(text.size(), out));
}

}  // namespace

void Recorder::open(Output& output) {
  output_ = &output;
  ChunkWriter::append_file_header(output.buffer());
  output.buffer() += site_chunks_;
  start_chunk();
  has_triggers_ = false;
  losses_ = {};
  hits_ = 0;
}

void Recorder::write(ChunkKind kind, std::string_view content) {
  chunks_.append(kind, content, output_->buffer());
  output_->flush();
}

void Recorder::begin(std::uint64_t time, const std::string& target, bool is_in_process) {
  write(ChunkKind::notes,
        run_note({time, planner_.options().string_size, planner_.question(question_).filter.text,
                  target, is_in_process}));
  describe_new_sites();
}

void Recorder::describe_new_sites() {
  std::vector<RecordedSite> batch;
  const TracedFile* file = nullptr;
  bool continues = false;
  std::string described;
  const auto write_batch = [&] {
    if (!batch.empty())
      chunks_.append(ChunkKind::notes, sites_note(continues, *file, batch), described);
    batch.clear();
  };
  for (const SitePlan* plan : planner_.sites().all().subspan(sites_.size())) {
    sites_.push_back({site_count_, static_cast<std::uint32_t>(previous_words_.size())});
    if (plan->question != question_ || plan->role > Role::end) continue;
    if (plan->file != file || batch.size() == kSitesInNote) {
      write_batch();
      continues = std::exchange(file, plan->file) == plan->file;
    }
    batch.push_back(describe_site(*plan, site_count_++));
    previous_words_.resize(previous_words_.size() + batch.back().value_count());
  }
  write_batch();
  if (planner_.question(question_).kept_bytes != 0) site_chunks_ += described;
  if (described.empty() || output_ == nullptr) return;
  output_->buffer() += described;
  output_->flush();
}

void Recorder::describe_trigger() {
  RecordedSite trigger{.number = site_count_, .site = {.provider = "sdt", .name = "trigger"}};
  for (const auto& [name, type] :
       {std::pair("cause", Type{Kind::string}), {"took", {.look = Look::nanoseconds}}}) {
    const auto slot = static_cast<std::uint8_t>(trigger.values.size());
    trigger.site.args.push_back({.name = name, .type = type, .location = InMemory{}});
    trigger.values.push_back({.name = name, .type = type, .slot = slot, .argument = slot});
  }
  if (planner_.question(question_).stack) trigger.stack = trigger.values.size();
  write(ChunkKind::notes, sites_note(false, {.path = "sdt-trace"}, {&trigger, 1}));
}

// It begins a chunk, so that its duration counts from 0.
void Recorder::add_trigger(const Origin& origin, std::string_view probe,
                           std::optional<std::uint64_t> duration) {
  if (!std::exchange(has_triggers_, true)) describe_trigger();
  end_chunk();
  const bool has_stack = planner_.question(question_).stack;
  pack_stack({}, packed_stack_);
  char* out = name_thread(origin.thread(),
                          make_room(10 * kLongestVarint + probe.size() + packed_stack_.size()));
  out = put_difference(origin.time, previous_time_,
                       put_varint(kFirstHitItem + 2 * std::uint64_t{site_count_} + 1, out));
  *out++ = HIT_READ;
  *out++ = duration ? HIT_READ : HIT_ABSENT;
  if (has_stack) *out++ = HIT_READ;
  out = put_varint(zigzag(duration.value_or(0)), put_text(probe, out));
  chunk_size_ = (has_stack ? put_text(packed_stack_, out) : out) - chunk_.data();
}

void Recorder::note_snapshot(const Snapshot& snapshot) {
  write(ChunkKind::notes, snapshot_note(snapshot));
}

void Recorder::start_chunk() {
  std::fill(previous_words_.begin(), previous_words_.end(), 0);
  chunk_size_ = previous_time_ = previous_thread_ = 0;
}

void Recorder::end_chunk() {
  if (chunk_size_ == 0) return;
  const std::string_view content(chunk_.data(), chunk_size_);
  start_chunk();
  write(ChunkKind::records, content);
}

char* Recorder::make_room(std::size_t size) {
  if (chunk_size_ + size > kChunkBytes) end_chunk();
  if (chunk_size_ == 0) {
    chunk_begun_at_ = monotonic_now();
    chunk_.resize(std::max({chunk_.size(), kChunkBytes, size}));
  }
  return chunk_.data() + chunk_size_;
}

void Recorder::add_item(std::initializer_list<std::uint64_t> numbers) {
  char* out = make_room(kLongestVarint * numbers.size());
  for (const std::uint64_t number : numbers) out = put_varint(number, out);
  chunk_size_ = out - chunk_.data();
}

char* Recorder::name_thread(std::uint64_t thread, char* out) {
  if (std::exchange(previous_thread_, thread) == thread) return out;
  return put_varint(static_cast<std::uint32_t>(thread),
                    put_varint(thread >> 32, put_varint(kThreadItem, out)));
}

void Recorder::on_plain_hits(const PlainHits& hits) {
  describe_new_sites();
  char* out = name_thread(hits.thread, make_room(kLongestVarint * (3 + hits.records.size())));
  const KnownSite* const sites = sites_.data();
  std::uint64_t* const previous_words = previous_words_.data();
  std::uint64_t time = previous_time_;
  const std::uint64_t* const end = hits.records.data() + hits.records.size();
  for (const std::uint64_t* word = hits.records.data(); word != end;) {
    const KnownSite site = sites[hit_low(word[0])];
    const std::uint32_t count = hit_high(word[0] >> 32);
    out = put_difference(word[1], time,
                         put_varint(kFirstHitItem + 2 * std::uint64_t{site.number}, out));
    word += hit_words_at(count) / 8;
    for (std::uint32_t i = 0; i < count; ++i)
      out = put_difference(*word++, previous_words[site.first_word + i], out);
  }
  previous_time_ = time;
  chunk_size_ = out - chunk_.data();
  hits_ += hits.count;
}

void Recorder::add_hit(const Event& hit) {
  if (raw(hit.plan->id) >= sites_.size()) describe_new_sites();
  const HitProgram& program = *hit.plan->program;
  std::array<Kept, HIT_MAX_VALUES + 4> kept;  // NOLINT(*-member-init): only `count` are read
  std::size_t count = 0;
  std::size_t size = 5 * kLongestVarint;
  bool has_states = false;
  const auto keep = [&](const Value& value, bool is_string) {
    kept[count++] = {&value, is_string && was_read(value)};
    size += 1 + kLongestVarint + value.text.size();
    has_states |= value.state != Value::State::ok;
  };
  for (const ValueInfo& info : program.arguments) {
    keep(hit.values[info.slot], info.type.kind == Kind::string);
  }
  Value stack;
  if (program.stack) {
    pack_stack(*hit.stack, packed_stack_);
    stack.text = packed_stack_;
    keep(stack, true);
  }
  const PairingSlots& pairing = program.pairing;
  for (const auto slot : {pairing.frame, pairing.goroutine, pairing.returned}) {
    if (slot) keep(hit.values[*slot], false);
  }

  char* out = name_thread(hit.thread(), make_room(size));
  const KnownSite& site = sites_[raw(hit.plan->id)];
  out = put_varint(kFirstHitItem + 2 * std::uint64_t{site.number} + (has_states ? 1 : 0), out);
  out = put_difference(hit.time, previous_time_, out);
  for (std::size_t i = 0; has_states && i < count; ++i) {
    *out++ = static_cast<char>(hit_state_for(kept[i].value->state));
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Value& value = *kept[i].value;
    if (kept[i].is_text) {
      out = put_text(value.text, out);
    } else {
      out = put_difference(value.bits, previous_words_[site.first_word + i], out);
    }
  }
  chunk_size_ = out - chunk_.data();
  ++hits_;
}

// Pairs that a filter chose have nothing to do with one another.
void Recorder::on_event(const Event& event) {
  if (event.start != nullptr) add_hit(*event.start);
  add_hit(event);
  if (event.start != nullptr) on_break(event.tid);
}

void Recorder::on_break(std::uint32_t tid) { add_item({kBreakItem, tid}); }

void Recorder::note_losses(const Losses& losses) {
  for (std::size_t kind = 0; kind < std::size(kLossCounts); ++kind) {
    const auto count = kLossCounts[kind];
    if (losses.*count <= losses_.*count) continue;
    add_item({kLossItem, kind, losses.*count - std::exchange(losses_.*count, losses.*count)});
  }
}

void Recorder::note_warning(std::string_view text) { warnings_.emplace_back(text); }

void Recorder::write_news() {
  if (!threads_.empty()) write(ChunkKind::notes, threads_note(std::exchange(threads_, {})));
  if (!turned_off_.empty()) write(ChunkKind::notes, off_note(std::exchange(turned_off_, {})));
  if (warnings_.empty() && skipped_.empty()) return;
  write(ChunkKind::notes, doubts_note(std::exchange(warnings_, {}), std::exchange(skipped_, {})));
}

void Recorder::flush() {
  describe_new_sites();
  write_news();
  if (monotonic_now() - chunk_begun_at_ >= kChunkNanoseconds) end_chunk();
}

void Recorder::finish(std::uint64_t time) {
  describe_new_sites();
  write_news();
  end_chunk();
  write(ChunkKind::notes, end_note(time));
}

}  // namespace sdt
