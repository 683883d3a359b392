// The x86-64 code that a patched site jumps to.
#include "source/inprocess/host_code.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <utility>

namespace sdt::inprocess {
namespace {

class Assembler {
 public:
  explicit Assembler(MachineCode start = {}) : code_(std::move(start)) {}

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

  // The same for a place that has come already.
  void put_backward(std::initializer_list<std::uint8_t> opcode, std::size_t place) {
    put32(opcode, place - (size() + opcode.size() + 4));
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

void leave_frame(Assembler& code, bool keeps_flags) {
  code.put({0x58});                               // pop %rax
  if (keeps_flags) code.put({0x04, 0x7f, 0x9e});  // add $127, %al; sahf
  code.put({0x58});                               // pop %rax
  code.put32({0x48, 0x8d, 0xa4, 0x24}, 128);      // lea 128(%rsp), %rsp
}

struct CountingChain : Chain {
  std::size_t slow_way = 0;
  Assembler::Reference to_end = 0;
};

void call_agent(Assembler& code, const Chain& chain) {
  code.put_backward({0x48, 0x8d, 0x05}, chain.at);  // lea site(%rip), %rax
  code.put_backward({0xff, 0x15}, kOnHitAt);        // call *on_hit(%rip)
}

// Leaves the address of the thread's counters in %rax, unless it has none yet.
void find_counters(Assembler& code, const sdt_agent_addresses& agent, std::size_t otherwise) {
  if (agent.places == 0) {
    code.put64({0x48, 0xa1}, agent.generation);                    // mov generation, %rax
    code.put32({0x64, 0x48, 0x3b, 0x04, 0x25}, agent.thread);      // cmp %fs:thread, %rax
    code.put_backward({0x0f, 0x85}, otherwise);                    // jne
    code.put32({0x64, 0x48, 0x8b, 0x04, 0x25}, agent.thread + 8);  // mov %fs:thread+8, %rax
    return;
  }
  static_assert(SDT_PLACE_SIZE == 1 << 12);
  code.put64({0xa1}, agent.tid_offset);  // mov tid_offset, %eax
  code.put(
      {0x51, 0x64, 0x8b, 0x08, 0x89, 0xc8});  // push %rcx; mov %fs:(%rax), %ecx; mov %ecx, %eax
  code.put32({0x25}, SDT_PLACES - 1);         // and $mask, %eax
  code.put({0xc1, 0xe0, 12});                 // shl $12, %eax
  code.put_backward({0x48, 0x03, 0x05}, kPlacesAt);  // add places(%rip), %rax
  code.put({0x39, 0x08, 0x59});                      // cmp %ecx, (%rax); pop %rcx
  code.put_backward({0x0f, 0x85}, otherwise);        // jne
  code.put({0x48, 0x83, 0x78, 8, 0});                // cmpq $0, 8(%rax)
  code.put_backward({0x0f, 0x8e}, otherwise);        // jle
  code.put({0x48, 0x8b, 0x40, 16});                  // mov 16(%rax), %rax
}

void count_inline(Assembler& code, const CountingChain& chain, const sdt_agent_addresses& agent) {
  code.put64({0xa1}, agent.lease);                  // mov lease, %eax
  code.put32({0xa9}, SDT_LEASE_HOLDER);             // test $holder, %eax
  code.put_backward({0x0f, 0x84}, chain.slow_way);  // jz
  find_counters(code, agent, chain.slow_way);
  for (const std::uint32_t id : chain.counted)
    code.put32({0x48, 0xff, 0x80}, 8 * id);  // incq 8*id(%rax)
  code.resolve_here(chain.to_end);
}

}  // namespace

StubCode assemble_stub(const Stub& stub, const sdt_agent_addresses& agent) {
  StubData data = lay_out_stub(stub, agent);
  Assembler code(std::move(data.bytes));
  std::vector<CountingChain> chains;
  for (Chain& each : data.chains) {
    CountingChain& chain = chains.emplace_back(CountingChain{std::move(each)});
    if (chain.counted.empty()) continue;
    chain.slow_way = code.size();
    call_agent(code, chain);
    chain.to_end = code.put_forward({0xe9});
  }
  const std::size_t entry = code.size();
  for (const CountingChain& chain : chains) {
    const bool is_conditional = chain.condition != Condition::always;
    const auto unless =
        static_cast<std::uint8_t>(0x80 | static_cast<int>(opposite(chain.condition)));
    const Assembler::Reference past = is_conditional ? code.put_forward({0x0f, unless}) : 0;
    enter_frame(code, stub.keeps_flags);
    chain.counted.empty() ? call_agent(code, chain) : count_inline(code, chain, agent);
    leave_frame(code, stub.keeps_flags);
    if (is_conditional) code.resolve_here(past);
  }
  return {code.take(), entry};
}

// Five bytes where those reach, else fourteen. It changes no register.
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

std::optional<RuntimeAddr> jump_target(Bytes code, RuntimeAddr at) {
  if (code.size() < 5 || code[0] != 0xe9) return std::nullopt;
  return at + 5 + ByteReader(code.subspan(1)).signed_number(4);
}

}  // namespace sdt::inprocess
