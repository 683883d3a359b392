#include "source/record_decoder.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "elf/symbols.h"
#include "stack/packed_stack.h"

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

const ValueInfo* info_of(const SitePlan& first, const SitePlan& plan, std::size_t slot) {
  if (slot < plan.program->terms.size()) return term_info(first, plan, slot);
  for (const ValueInfo& info : plan.program->arguments) {
    if (info.slot == slot) return &info;
  }
  return nullptr;
}

}  // namespace

bool RecordDecoder::read_values(RecordWords record, Decoded& into) const {
  if (record.size() < 2) return false;
  const std::uint32_t site = hit_low(record[0]);
  const std::uint32_t count = hit_high(record[0] >> 32);
  if (site >= sites_.size() || hit_texts_at(count) > record.size_bytes()) return false;
  const SitePlan& plan = sites_[SiteId{site}];
  if (count != plan.program->value_count()) return false;
  const auto* bytes = reinterpret_cast<const char*>(record.data());
  const std::uint64_t* words = record.data() + hit_words_at(count) / 8;
  const std::string_view texts(bytes + hit_texts_at(count),
                               record.size_bytes() - hit_texts_at(count));
  if (into.values.size() < count) into.values.resize(count);
  into.for_host = 0;
  for (std::uint32_t slot = 0; slot < count; ++slot) {
    const auto tag = static_cast<std::uint8_t>(bytes[sizeof(hit_record) + slot]);
    const std::uint64_t word = words[slot];
    Value& value = into.values[slot];
    value = {.bits = tag == HIT_ABSENT ? 0 : word, .state = state_of(tag)};
    if ((tag & HIT_FOR_HOST) != 0) into.for_host |= std::uint64_t{1} << slot;
    if (hit_has_text(tag) == 0) continue;
    if (std::uint64_t{hit_text_offset(word)} + hit_text_size(word) > texts.size()) return false;
    value.bits = 0;
    value.text = {texts.data() + hit_text_offset(word), hit_text_size(word)};
  }
  into.event = {.plan = &plan, .values = {into.values.data(), count}};
  return true;
}

void RecordDecoder::do_hosts_part(Decoded& hit) const {
  const SitePlan& plan = *hit.event.plan;
  const SitePlan& first = &hit == &hit_ ? *first_site_ : plan;
  hit.texts.resize(HIT_MAX_VALUES);
  for (std::size_t slot = 0; slot < hit.event.values.size(); ++slot) {
    if ((hit.for_host >> slot & 1) == 0) continue;
    Value& value = hit.values[slot];
    const ValueInfo* info = info_of(first, plan, slot);
    if (info == nullptr) continue;
    const ValueInfo::Reading reading = info->reading;
    if (reading == ValueInfo::Reading::symbol && value.text.size() == 8) {
      const std::uint64_t address = ByteReader(as_bytes(value.text)).number(8);
      value.text = hit.texts[slot] = address_names_.name(address, hit.event.pid, info->file);
    }
    if (reading == ValueInfo::Reading::pid) value.bits = hit.event.pid;
    if (reading == ValueInfo::Reading::tid) value.bits = hit.event.tid;
    if (reading == ValueInfo::Reading::type_name && value.state == Value::State::ok) {
      value.text = hit.texts[slot] = demangle_type(value.text);
    }
  }
}

// It is a number, a snapshot, or on the host a stack that has its names already.
bool RecordDecoder::read_stack(Decoded& hit, std::uint8_t slot) const {
  const Value& value = hit.values[slot];
  const std::string_view bytes = value.text;
  if (value.bits != 0) {
    hit.event.stack = helpers_.name_stack ? helpers_.name_stack(value.bits) : nullptr;
  } else if ((hit.for_host >> slot & 1) == 0) {
    if (bytes != hit.packed_stack || bytes.empty()) hit.stack = unpack_stack(bytes);
    hit.packed_stack = bytes;
    hit.event.stack = &hit.stack;
    return true;
  } else if (hit_snapshot snapshot{}; bytes.size() >= sizeof snapshot && helpers_.unwind) {
    std::memcpy(&snapshot, bytes.data(), sizeof snapshot);
    const Bytes contents(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    hit.event.stack = &helpers_.unwind(hit.event.pid, snapshot, contents.subspan(sizeof snapshot));
  }
  if (hit.event.stack == nullptr) return false;
  // The end's may come next.
  if (&hit == &start_ && hit_.event.plan->program->stack) {
    hit.packed_stack.clear();
    hit.event.stack = &(hit.stack = *hit.event.stack);
  }
  return true;
}

void RecordDecoder::set_age(std::uint64_t age) {
  hit_.event.age = age;
  for (const auto& info : hit_.event.plan->program->terms) {
    if (info && info->is_duration) hit_.values[info->slot] = {.bits = age};
  }
}

void RecordDecoder::set_thread(Decoded& hit, std::uint64_t writer) const {
  std::uint64_t thread = writer;
  if (const auto slot = hit.event.plan->program->thread) {
    thread = hit.values[*slot].bits;
    if ((hit.for_host >> *slot & 1) != 0 && helpers_.translate) thread = helpers_.translate(thread);
  }
  hit.event.pid = thread >> 32;
  hit.event.tid = thread;
}

bool RecordDecoder::read_start(const Value& bytes, std::uint64_t duration) {
  const auto* words = reinterpret_cast<const std::uint64_t*>(bytes.text.data());
  if (reinterpret_cast<std::uintptr_t>(words) % 8 != 0 ||
      !read_values({words, bytes.text.size() / 8}, start_)) {
    return false;
  }
  Event& start = start_.event;
  if (start.plan->question != hit_.event.plan->question || start.plan->role != Role::start) {
    return false;
  }
  start.time = hit_.event.time - std::min(duration, hit_.event.time);
  set_thread(start_, hit_.event.thread());
  hit_.event.start = &start;
  first_site_ = start.plan;
  if (start_.for_host != 0) do_hosts_part(start_);
  return !start.plan->program->stack || read_stack(start_, *start.plan->program->stack);
}

const Event* RecordDecoder::decode(RecordWords record, const Origin& origin) {
  if (!read_values(record, hit_)) return nullptr;
  Event& event = hit_.event;
  const HitProgram& program = *event.plan->program;
  first_site_ = event.plan;
  event.time = origin.time;
  event.is_unended = hit_high(record[0]) == HIT_RECORD_UNENDED;
  if (event.is_unended != (event.plan->role == Role::start)) return nullptr;
  set_thread(hit_, origin.thread());
  if (origin.age) set_age(*origin.age);
  if (program.start && program.duration && was_read(hit_.values[*program.start]) &&
      !read_start(hit_.values[*program.start], hit_.values[*program.duration].bits)) {
    return nullptr;
  }
  if ((program.first().flags & HIT_NAMES_START) != 0) {
    const std::uint64_t site = event.values.back().bits;
    if (site >= sites_.size()) return nullptr;
    first_site_ = &sites_[SiteId{static_cast<std::uint32_t>(site)}];
    if (first_site_->question != event.plan->question) return nullptr;
  }
  if (hit_.for_host != 0) do_hosts_part(hit_);
  return !program.stack || read_stack(hit_, *program.stack) ? &event : nullptr;
}

}  // namespace sdt
