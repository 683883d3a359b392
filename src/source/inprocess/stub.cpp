#include "source/inprocess/stub.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

namespace sdt::inprocess {
namespace {

constexpr std::size_t kStubAlignment = 16;

class Assembler {
 public:
  void put(std::initializer_list<std::uint8_t> bytes) { code_.insert(code_.end(), bytes); }

  template <typename T>
  void put_value(const T& value) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&value);
    code_.insert(code_.end(), bytes, bytes + sizeof value);
  }

  void put32(std::initializer_list<std::uint8_t> opcode, std::uint64_t operand) {
    put(opcode);
    put_value(static_cast<std::uint32_t>(operand));
  }

  void put64(std::initializer_list<std::uint8_t> opcode, std::uint64_t operand) {
    put(opcode);
    put_value(operand);
  }

  // An instruction that ends with a 32-bit distance to a place that comes later.
  using Reference = std::size_t;
  Reference put_forward(std::initializer_list<std::uint8_t> opcode) {
    put32(opcode, 0);
    return size();
  }
  void resolve_here(Reference reference) {
    const auto distance = static_cast<std::uint32_t>(size() - reference);
    std::memcpy(&code_[reference - 4], &distance, 4);
  }

  void align(std::size_t alignment) {
    while (size() % alignment != 0) put({0xcc});
  }

  [[nodiscard]] std::size_t size() const { return code_.size(); }
  MachineCode take() { return std::move(code_); }

 private:
  MachineCode code_;
};

// The agent's entry.S knows this frame.
void enter_frame(Assembler& code, bool keeps_flags) {
  code.put({0x48, 0x8d, 0x64, 0x24, 0x80});             // lea -128(%rsp), %rsp
  code.put({0x50});                                     // push %rax
  if (keeps_flags) code.put({0x0f, 0x90, 0xc0, 0x9f});  // seto %al; lahf
  code.put({0x50});                                     // push %rax
}

void leave_frame(Assembler& code, const Stub& stub, RuntimeAddr start) {
  code.put({0x58});                                    // pop %rax
  if (stub.keeps_flags) code.put({0x04, 0x7f, 0x9e});  // add $127, %al; sahf
  code.put({0x58});                                    // pop %rax
  code.put32({0x48, 0x8d, 0xa4, 0x24}, 128);           // lea 128(%rsp), %rsp
  code.put32({0xe9}, stub.resume - (start + code.size() + 5));
}

bool only_counts(const StubSite& site) {
  return site.program[1].op == HIT_OP_COUNT && site.header.id < SDT_COUNTERS;
}

sdt_adding adding_of(const StubSite& site) {
  const hit_step& add = site.program.back();
  sdt_adding adding{.has_buckets = (add.flags & HIT_ONLY_SUMS) == 0};
  if (add.size > 0) {
    adding.key_register = site.program[1].base;
    adding.key_mask = UINT64_MAX >> (64 - 8 * site.program[1].size);
  }
  if (add.left != HIT_NO_VALUE) {
    const hit_step& measure = site.program[1 + add.left];
    adding.measure_register = measure.base;
    adding.measure_size = measure.size;
    adding.measure_kind = measure.kind;
  }
  return adding;
}

sdt_site with_shortcut(const StubSite& site) {
  sdt_site header = site.header;
  if (only_counts(site)) header.shortcut = SDT_ONLY_COUNTS;
  const std::size_t count = site.program.front().into;
  if (count > sizeof header.tags || site.program.size() != count + 2) return header;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const hit_step& step = site.program[1 + slot];
    if (step.op != HIT_OP_REGISTER || step.into != slot || step.shift != 0) return header;
    header.tags |= std::uint64_t{hit_tag(HIT_READ, step.kind)} << 8 * slot;
  }
  const hit_step& action = site.program.back();
  if (action.op == HIT_OP_EMIT) header.shortcut = SDT_EMITS_REGISTERS;
  if (action.op == HIT_OP_ADD && action.size <= 1 &&
      (action.left == HIT_NO_VALUE || site.program[1 + action.left].kind < HIT_FLOAT)) {
    header.shortcut = SDT_ADDS_REGISTERS;
    header.adding = adding_of(site);
  }
  return header;
}

// Counts and leaves, unless the tracer has gone or this thread has no counters yet.
void count_inline(Assembler& code, const Stub& stub, const sdt_agent_addresses& agent,
                  RuntimeAddr start) {
  code.put64({0xa1}, agent.lease);                               // mov lease, %eax
  code.put32({0xa9}, SDT_LEASE_HOLDER);                          // test $holder, %eax
  const auto when_gone = code.put_forward({0x0f, 0x84});         // jz
  code.put64({0x48, 0xa1}, agent.generation);                    // mov generation, %rax
  code.put32({0x64, 0x48, 0x3b, 0x04, 0x25}, agent.thread);      // cmp %fs:thread, %rax
  const auto when_new = code.put_forward({0x0f, 0x85});          // jne
  code.put32({0x64, 0x48, 0x8b, 0x04, 0x25}, agent.thread + 8);  // mov %fs:thread+8, %rax
  for (const StubSite& site : stub.sites) {
    code.put32({0x48, 0xff, 0x80}, 8 * site.header.id);  // incq 8*site(%rax)
  }
  leave_frame(code, stub, start);
  code.resolve_here(when_gone);
  code.resolve_here(when_new);
}

}  // namespace

MachineCode assemble_stub(const Stub& stub, const sdt_agent_addresses& agent, RuntimeAddr at) {
  Assembler code;
  enter_frame(code, stub.keeps_flags);
  if (std::all_of(stub.sites.begin(), stub.sites.end(), only_counts)) {
    count_inline(code, stub, agent, at);
  }
  std::vector<Assembler::Reference> to_site;
  std::vector<Assembler::Reference> to_agent;
  for (std::size_t i = 0; i < stub.sites.size(); ++i) {
    to_site.push_back(code.put_forward({0x48, 0x8d, 0x05}));  // lea site(%rip), %rax
    to_agent.push_back(code.put_forward({0xff, 0x15}));       // call *on_hit(%rip)
  }
  leave_frame(code, stub, at);

  code.align(8);
  for (const auto reference : to_agent) code.resolve_here(reference);
  code.put_value(agent.on_hit);
  bool has_time = false;
  for (std::size_t i = 0; i < stub.sites.size(); ++i) {
    code.resolve_here(to_site[i]);
    sdt_site header = with_shortcut(stub.sites[i]);
    header.shares_time = has_time;
    has_time |= (stub.sites[i].program.front().flags & HIT_NEEDS_TIME) != 0;
    code.put_value(header);
    for (const hit_step& step : stub.sites[i].program) code.put_value(step);
  }
  code.align(kStubAlignment);
  return code.take();
}

MachineCode assemble_jump(RuntimeAddr from, RuntimeAddr to) {
  Assembler code;
  const auto distance = static_cast<std::int64_t>(to - (from + 5));
  if (distance == static_cast<std::int32_t>(distance)) {
    code.put32({0xe9}, distance);
  } else {
    code.put32({0xff, 0x25}, 0);  // jmp *0(%rip)
    code.put_value(raw(to));
  }
  return code.take();
}

}  // namespace sdt::inprocess
