#include "source/kernel/event_reader.h"

#include <utility>

#include "source/kernel/specs.h"

namespace sdt::kernel {
namespace {

// Small enough that a held thread, or Ctrl-C, waits only a few milliseconds.
constexpr std::uint64_t kBatchBytes = 256 * 1024;

// From the numbers that DWARF gives x86-64's registers to their places in pt_regs.
constexpr std::array<std::uint8_t, kStackRegisterCount> kPtRegsPlaces = {
    bpf::REG_AX,  bpf::REG_DX,  bpf::REG_CX,  bpf::REG_BX,  bpf::REG_SI,  bpf::REG_DI,
    bpf::REG_BP,  bpf::REG_SP,  bpf::REG_R8,  bpf::REG_R9,  bpf::REG_R10, bpf::REG_R11,
    bpf::REG_R12, bpf::REG_R13, bpf::REG_R14, bpf::REG_R15, bpf::REG_IP};

template <typename T>
const T* inside(const void* start, std::size_t offset) {
  return reinterpret_cast<const T*>(static_cast<const char*>(start) + offset);
}

}  // namespace

EventReader::EventReader(const Program& program, const EngineSetup& setup, Unwinder& unwinder)
    : setup_(setup),
      unwinder_(unwinder),
      ring_(program.map("events"), program.layout().event_ring_size,
            program.layout().config.area_limit),
      evaluator_(setup.question, setup.sink) {}

void EventReader::read_batch() {
  ring_.read(kBatchBytes, [this](Bytes message) { handle(message); });
}

void EventReader::drain() {
  ring_.drain([this](Bytes message) { handle(message); });
}

KeyTexts EventReader::take_key_texts(std::uint32_t generation) {
  drain();
  return std::exchange(key_texts_[generation % 2], {});
}

void EventReader::handle(Bytes message) {
  if (const auto& text = *inside<bpf::key_text>(message.data(), 0); text.no_site == NO_SITE) {
    key_texts_[text.generation % 2].try_emplace(text.hash, as_text(message.subspan(sizeof text)));
    return;
  }
  const auto& record = *inside<bpf::record>(message.data(), 0);
  const bool is_pair = setup_.question.pairs;
  decode(record, hit_);
  if (is_pair) decode(*inside<bpf::record>(&record, record.size), start_);

  if (hit_.needs_evaluator || start_.needs_evaluator) {
    if (is_pair) evaluator_.feed(start_.event);
    evaluator_.feed(hit_.event);
  } else {
    if (is_pair) hit_.event.start = &start_.event;
    setup_.sink.on_event(hit_.event);
  }
}

void EventReader::decode(const bpf::record& record, Decoded& into) {
  const SitePlan& plan = setup_.planner.site(SiteId{record.site});
  if (record.spec >= shapes_.size()) shapes_.resize(record.spec + 1);
  Shape& shape = shapes_[record.spec];
  if (!shape.is_known) shape = {read_arguments(plan), needs_evaluator(plan, setup_.question), true};

  into.args.resize(plan.site.args.size());
  const auto* value = inside<bpf::value>(&record, sizeof record);
  for (const std::uint8_t index : shape.arguments) {
    into.args[index] = {.bits = value->bits,
                        .text = {inside<char>(&record, value->text_at), value->text_size},
                        .state = static_cast<Value::State>(value->state)};
    ++value;
  }
  into.needs_evaluator = shape.needs_evaluator;
  into.event = {.plan = &plan,
                .time = record.time,
                .pid = record.pid,
                .tid = record.tid,
                .stack_pointer = record.frame,
                .args = into.args,
                .stack = record.stack_at != 0 ? &unwind(record) : nullptr};
}

const Stack& EventReader::unwind(const bpf::record& record) {
  const auto* registers = inside<std::uint64_t>(&record, record.stack_at);
  const std::size_t bytes_at = record.stack_at + bpf::REG_COUNT * sizeof *registers;
  StackSnapshot snapshot{
      .bytes = {inside<std::uint8_t>(&record, bytes_at), record.size - bytes_at}};
  for (std::size_t i = 0; i < kPtRegsPlaces.size(); ++i) {
    snapshot.registers[i] = registers[kPtRegsPlaces[i]];
  }
  return unwinder_.unwind(static_cast<Pid>(record.pid), snapshot);
}

}  // namespace sdt::kernel
