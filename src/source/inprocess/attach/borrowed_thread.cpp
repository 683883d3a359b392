#include "source/inprocess/attach/borrowed_thread.h"

#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "source/inprocess/agent_link.h"

namespace sdt::inprocess {
namespace {

constexpr int kMillisecondsPerCall = 5000;
constexpr std::uint64_t kRedZoneSize = 128;
constexpr std::uint64_t kStackToSpare = 2048;

std::size_t code_size() { return loan_code().instructions.size() + sizeof(Loan::position); }

const Mapping& vdso_of(const StoppedProcess& process) {
  for (const Mapping& mapping : process.mappings()) {
    if (mapping.path == "[vdso]") return mapping;
  }
  throw Error({fmt::format("pid {}", raw(process.pid())), "it has no vDSO, which attaching needs",
               "run as root, with --engine kernel"});
}

// Past the vDSO's code come only its section headers, and zeros. Ours is the same.
Bytes clean_end_of(const Mapping& vdso) {
  const auto* own = reinterpret_cast<const std::uint8_t*>(::getauxval(AT_SYSINFO_EHDR));
  static const std::uint64_t own_size = [own] {
    for (const Mapping& each : read_mappings(Pid{::getpid()})) {
      if (raw(each.start) == reinterpret_cast<std::uintptr_t>(own)) return each.end - each.start;
    }
    return std::uint64_t{0};
  }();
  static const MachineCode kZeros(code_size());
  return own_size == vdso.end - vdso.start ? Bytes(own, own_size).last(code_size()) : kZeros;
}

// Running elsewhere would make the kernel forget that the sequence must start again.
bool is_in_restartable_sequence(const StoppedProcess& process, const StoppedThread& thread) {
  constexpr int kGetConfiguration = 0x420f;
  std::uint64_t configuration[3] = {};
  std::uint64_t area[2] = {};
  std::uint64_t sequence[3] = {};
  ::syscall(SYS_ptrace, kGetConfiguration, raw(thread.tid), sizeof configuration, configuration);
  return configuration[0] != 0 &&
         process.memory().try_read(RuntimeAddr{configuration[0]}, writable_memory_of(area)) &&
         area[1] != 0 &&
         process.memory().try_read(RuntimeAddr{area[1]}, writable_memory_of(sequence)) &&
         thread.registers.pc - sequence[1] < sequence[2];
}

void transfer_mask(int request, Pid tid, std::uint64_t& mask) {
  if (::syscall(SYS_ptrace, request, raw(tid), sizeof mask, &mask) != 0)
    throw process_error(tid, "set its signal mask", errno);
}

}  // namespace

void end_earlier_loan(StoppedProcess& process,
                      const std::function<bool(RuntimeAddr)>& is_in_agent) {
  const Mapping& vdso = vdso_of(process);
  const RuntimeAddr code = vdso.end + -code_size();
  MachineCode found(loan_code().instructions.size());
  process.memory().read(code, found);
  if (as_text(found) != as_text(loan_code().instructions)) return;
  for (const RuntimeAddr position : process.positions()) {
    if (position - code < code_size()) throw NotNow{"it is finishing what another tracer began"};
  }
  for (const StoppedThread& thread : process.threads()) {
    if (is_in_agent(RuntimeAddr{thread.registers.pc}))
      throw NotNow{"it is inside an earlier agent"};
  }
  process.memory().write(code, clean_end_of(vdso));
}

// One that waits in a system call has a stack for sure, and loses no time.
BorrowedThread::BorrowedThread(StoppedProcess& process)
    : process_(process), code_(vdso_of(process).end + -code_size()) {
  for (const bool must_wait : {true, false}) {
    for (StoppedThread& thread : process.threads()) {
      if (thread.registers.is_waiting() == must_wait && borrow(thread)) return;
    }
  }
  throw NotNow{"none of its threads has room on its stack"};
}

bool BorrowedThread::borrow(StoppedThread& thread) {
  transfer_mask(PTRACE_GETSIGMASK, thread.tid, signal_mask_);
  auto loan = make_loan(thread, signal_mask_);
  if (!loan) return false;
  const RuntimeAddr top{thread.registers.sp};
  frame_ = RuntimeAddr{(raw(top) - kRedZoneSize - sizeof(LoanFrame) - loan->state.size()) &
                       ~std::uint64_t{15}};
  const Mapping* stack = process_.mapping_at(frame_ + -kStackToSpare);
  if (stack == nullptr || !stack->writable || stack->end < top ||
      is_in_restartable_sequence(process_, thread)) {
    return false;
  }
  loan_ = std::move(*loan);
  const LoanFrame frame{.fds = {-1, -1, -1}, .socket = -1, .signal_mask = signal_mask_};
  process_.memory().write(frame_, memory_of(frame));
  process_.memory().write(frame_ + sizeof frame, loan_.state);
  process_.memory().write(code_, loan_code().instructions);
  process_.memory().write(code_ + loan_code().instructions.size(), memory_of(loan_.position));

  thread_ = &thread;
  result_ = frame_ + offsetof(LoanFrame, scratch);
  StoppedThread lent{thread.tid, for_call(0, {})};
  lent.registers.pc = raw(code_ + loan_code().closing_at);
  lent.store_registers();
  // Signals wait, so that they still interrupt the call that the thread was in.
  std::uint64_t all = UINT64_MAX;
  transfer_mask(PTRACE_SETSIGMASK, thread.tid, all);
  return true;
}

BorrowedThread::~BorrowedThread() {
  try {
    if (thread_ != nullptr) give_back();
  } catch (const Error&) {
    return;  // it has died
  } catch (const NotNow&) {
    return;
  }
}

// Only from a stop of this kind does the kernel go on to restart a system call.
void BorrowedThread::give_back() {
  run(for_call(0, {}), loan_code().closing_at, loan_code().after_closing);
  const StoppedThread& thread = *thread_;
  transfer_mask(PTRACE_SETSIGMASK, thread.tid, signal_mask_);
  ask_ptrace(PTRACE_INTERRUPT, thread.tid);
  prepare_restart(thread);
  ask_ptrace(PTRACE_CONT, thread.tid);
  if (await_halt(thread.tid, PTRACE_INTERRUPT, kMillisecondsPerCall) == Halt::gone) return;
  restore_vectors(thread.tid, loan_);
  thread.store_registers();
  process_.memory().write(code_, clean_end_of(vdso_of(process_)));
}

Registers BorrowedThread::for_call(std::uint64_t callee,
                                   std::initializer_list<std::uint64_t> arguments) const {
  return registers_for({callee, arguments, frame_, result_}, thread_->registers);
}

Registers BorrowedThread::run(const Registers& registers, std::size_t from, std::size_t offset) {
  // If this fails, the thread is somewhere on its way back, and must be left to that.
  StoppedThread* const thread = std::exchange(thread_, nullptr);
  StoppedThread lent{thread->tid, registers};
  lent.registers.pc = raw(code_ + from);
  lent.store_registers();
  for (int stops = 0; stops < 2; stops += lent.registers.pc == raw(code_ + offset) ? 1 : 0) {
    ask_ptrace(PTRACE_SYSCALL, lent.tid);
    if (await_halt(lent.tid, PTRACE_SYSCALL, kMillisecondsPerCall) != Halt::at_system_call ||
        !lent.load_registers())
      throw process_error(process_.pid(), "run code in it", ESRCH);
  }
  thread_ = thread;
  return lent.registers;
}

std::int64_t BorrowedThread::system_call(int number,
                                         std::initializer_list<std::uint64_t> arguments) {
  const LoanCode& code = loan_code();
  return result_of(run(for_call(number, arguments), code.system_call_at, code.after_system_call),
                   false);
}

std::int64_t BorrowedThread::call(RuntimeAddr function,
                                  std::initializer_list<std::uint64_t> arguments) {
  return result_of(run(for_call(raw(function), arguments), 0, loan_code().after_system_call), true);
}

std::array<std::uint64_t, 3> BorrowedThread::pass_descriptors(const std::array<int, 3>& fds) {
  const auto at = [this](std::size_t offset) { return raw(frame_ + offset); };
  const auto require = [this](std::int64_t result) {
    if (result >= 0) return static_cast<std::uint64_t>(result);
    throw system_error(fmt::format("pid {}", raw(process_.pid())), "have it connect to sdt-trace",
                       static_cast<int>(-result),
                       "raise its limit on open files, or use --engine kernel");
  };
  const std::string name = random_word();
  const UniqueFd listener = listen_locally(name);
  LoanFrame frame{};
  process_.memory().read(frame_, writable_memory_of(frame));
  frame.family = AF_UNIX;
  name.copy(frame.name + 1, name.size());
  frame.piece[0] = at(offsetof(LoanFrame, scratch));
  frame.piece[1] = 1;
  const std::uint64_t message[] = {
      0, 0, at(offsetof(LoanFrame, piece)), 1, at(0), offsetof(LoanFrame, socket), 0};
  std::copy(std::begin(message), std::end(message), frame.message);
  process_.memory().write(frame_, memory_of(frame));

  const RuntimeAddr usual = std::exchange(result_, frame_ + offsetof(LoanFrame, socket));
  const std::int64_t opened = system_call(SYS_socket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0});
  process_.memory().write(std::exchange(result_, usual),
                          memory_of(static_cast<std::int32_t>(opened)));
  const std::uint64_t socket = require(opened);
  require(system_call(SYS_connect, {socket, at(offsetof(LoanFrame, family)), 3 + name.size()}));
  UniqueFd link;
  do {
    link = UniqueFd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  } while (link && peer_of(link.get()) != process_.pid());
  if (!link || !send_with_descriptors(link.get(), memory_of('x'), fds)) require(-errno);
  require(system_call(SYS_recvmsg, {socket, at(offsetof(LoanFrame, message)), MSG_CMSG_CLOEXEC}));
  process_.memory().read(frame_, writable_memory_of(frame));
  if (frame.fds[2] < 0) require(-EMFILE);
  return {require(frame.fds[0]), require(frame.fds[1]), require(frame.fds[2])};
}

}  // namespace sdt::inprocess
