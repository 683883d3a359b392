#include "source/inprocess/attach/borrowed_thread.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "source/inprocess/agent_link.h"

namespace sdt::inprocess {
namespace {

constexpr int kMillisecondsPerCall = 5000;
constexpr std::uint64_t kRedZoneSize = 128;
constexpr std::uint64_t kStackToSpare = 2048;
constexpr std::uint64_t kDirectionFlag = 0x400;
constexpr int kSocket = 41;
constexpr int kConnectSocket = 42;
constexpr int kReceiveMessage = 47;

// On the thread's stack, below its red zone.
struct Frame {
  std::uint64_t control_header[2];
  std::int32_t fds[3];  // where the control message has them
  std::int32_t socket;
  std::uint64_t signal_mask;
  std::uint64_t scratch;
  std::uint64_t message[7];
  std::uint64_t piece[2];
  std::uint16_t family;
  char name[30];
  std::uint64_t registers[15];  // as in Registers
  std::uint64_t flags, stack_pointer;
};

// clang-format off
constexpr std::uint8_t kCode[] = {
    0xff, 0xd0,              // call *%rax
    0x48, 0x89, 0xc7,        // mov %rax, %rdi
    0xb8, 39, 0, 0, 0,       // mov $SYS_getpid, %eax: only so that we get control
    0x0f, 0x05,              // syscall
    0x41, 0x89, 0x04, 0x24,  // mov %eax, (%r12)
    0x8b, 0x7c, 0x24, 16, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,  // close each of the four
    0x8b, 0x7c, 0x24, 20, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,
    0x8b, 0x7c, 0x24, 24, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,
    0x8b, 0x7c, 0x24, 28, 0xb8, 3, 0, 0, 0, 0x0f, 0x05,
    0xbf, 2, 0, 0, 0, 0x48, 0x8d, 0x74, 0x24, 32, 0x31, 0xd2,  // rt_sigprocmask(SIG_SETMASK, ...)
    0x41, 0xba, 8, 0, 0, 0, 0xb8, 14, 0, 0, 0, 0x0f, 0x05,
    0x48, 0x81, 0xc4, offsetof(Frame, registers), 0, 0, 0,  // add $registers, %rsp
    0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5d, 0x5b, 0x41, 0x5b, 0x41, 0x5a,  // pop each
    0x41, 0x59, 0x41, 0x58, 0x58, 0x59, 0x5a, 0x5e, 0x5f,
    0x9d, 0x5c,              // popf; pop %rsp
    0xff, 0x25, 0, 0, 0, 0,  // jmp *0(%rip), and the address follows
};
// clang-format on
constexpr std::size_t kSystemCallAt = 10;
constexpr std::size_t kAfterSystemCall = 12;
constexpr std::size_t kClosingAt = 16;
constexpr std::size_t kAfterClosing = 60;
constexpr std::size_t kCodeSize = sizeof kCode + 8;
static_assert(offsetof(Frame, fds) == 16 && offsetof(Frame, signal_mask) == 32);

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
  static constexpr std::uint8_t kZeros[kCodeSize] = {};
  return {own_size == vdso.end - vdso.start ? own + own_size - kCodeSize : kZeros, kCodeSize};
}

// As the kernel would let it go on, where no signal has come.
Registers as_resumed(Registers registers) {
  constexpr std::int64_t kRestartByBlock = -516;
  constexpr std::uint64_t kRestartSystemCall = 219;
  const auto result = static_cast<std::int64_t>(registers.rax);
  if (registers.system_call >= 0 &&
      ((result >= -514 && result <= -512) || result == kRestartByBlock)) {
    registers.rax = result == kRestartByBlock ? kRestartSystemCall : registers.system_call;
    registers.rip -= 2;
  }
  return registers;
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
         thread.registers.rip - sequence[1] < sequence[2];
}

void transfer_mask(int request, Pid tid, std::uint64_t& mask) {
  if (::syscall(SYS_ptrace, request, raw(tid), sizeof mask, &mask) != 0)
    throw process_error(tid, "set its signal mask", errno);
}

}  // namespace

void end_earlier_loan(StoppedProcess& process,
                      const std::function<bool(RuntimeAddr)>& is_in_agent) {
  const Mapping& vdso = vdso_of(process);
  const RuntimeAddr code = vdso.end + -kCodeSize;
  std::array<std::uint8_t, sizeof kCode> found{};
  process.memory().read(code, found);
  if (!std::equal(found.begin(), found.end(), kCode)) return;
  for (const RuntimeAddr position : process.positions()) {
    if (position - code < kCodeSize) throw NotNow{"it is finishing what another tracer began"};
  }
  for (const StoppedThread& thread : process.threads()) {
    if (is_in_agent(RuntimeAddr{thread.registers.rip}))
      throw NotNow{"it is inside an earlier agent"};
  }
  process.memory().write(code, clean_end_of(vdso));
}

// One that waits in a system call has a stack for sure, and loses no time.
BorrowedThread::BorrowedThread(StoppedProcess& process)
    : process_(process), code_(vdso_of(process).end + -kCodeSize) {
  for (const bool must_wait : {true, false}) {
    for (StoppedThread& thread : process.threads()) {
      if ((thread.registers.system_call >= 0) == must_wait && borrow(thread)) return;
    }
  }
  throw NotNow{"none of its threads has room on its stack"};
}

bool BorrowedThread::borrow(StoppedThread& thread) {
  const RuntimeAddr top{thread.registers.rsp};
  frame_ = RuntimeAddr{(raw(top) - kRedZoneSize - sizeof(Frame)) & ~std::uint64_t{15}};
  const Mapping* stack = process_.mapping_at(frame_ + -kStackToSpare);
  if (stack == nullptr || !stack->writable || stack->end < top ||
      is_in_restartable_sequence(process_, thread)) {
    return false;
  }
  transfer_mask(PTRACE_GETSIGMASK, thread.tid, signal_mask_);
  const Registers resumed = as_resumed(thread.registers);
  Frame frame{.fds = {-1, -1, -1},
              .socket = -1,
              .signal_mask = signal_mask_,
              .flags = resumed.flags,
              .stack_pointer = resumed.rsp};
  std::memcpy(frame.registers, &resumed, sizeof frame.registers);
  process_.memory().write(frame_, memory_of(frame));
  std::array<std::uint8_t, kCodeSize> code{};
  std::memcpy(code.data(), kCode, sizeof kCode);
  std::memcpy(code.data() + sizeof kCode, &resumed.rip, 8);
  process_.memory().write(code_, code);

  thread_ = &thread;
  result_ = frame_ + offsetof(Frame, scratch);
  StoppedThread lent{thread.tid, with_arguments({})};
  lent.registers.rip = raw(code_ + kClosingAt);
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
  run(with_arguments({}), kClosingAt, kAfterClosing);
  const StoppedThread& thread = *thread_;
  ::syscall(SYS_ptrace, PTRACE_INTERRUPT, raw(thread.tid), 0, 0);
  ::syscall(SYS_ptrace, PTRACE_CONT, raw(thread.tid), 0, 0);
  if (await_halt(thread.tid, PTRACE_INTERRUPT, kMillisecondsPerCall) == Halt::gone) return;
  transfer_mask(PTRACE_SETSIGMASK, thread.tid, signal_mask_);
  thread.store_registers();
  process_.memory().write(code_, clean_end_of(vdso_of(process_)));
}

Registers BorrowedThread::with_arguments(std::initializer_list<std::uint64_t> arguments) const {
  Registers registers = thread_->registers;
  std::uint64_t* places[] = {&registers.rdi, &registers.rsi, &registers.rdx,
                             &registers.r10, &registers.r8,  &registers.r9};
  for (std::size_t i = 0; i < arguments.size(); ++i) *places[i] = arguments.begin()[i];
  registers.system_call = -1;
  registers.rsp = raw(frame_);
  registers.r12 = raw(result_);
  registers.flags &= ~kDirectionFlag;
  return registers;
}

Registers BorrowedThread::run(Registers registers, std::size_t from, std::size_t offset) {
  // If this fails, the thread is somewhere on its way back, and must be left to that.
  StoppedThread* const thread = std::exchange(thread_, nullptr);
  registers.rip = raw(code_ + from);
  StoppedThread{thread->tid, registers}.store_registers();
  for (int stops = 0; stops < 2; stops += registers.rip == raw(code_ + offset) ? 1 : 0) {
    ::syscall(SYS_ptrace, PTRACE_SYSCALL, raw(thread->tid), 0, 0);
    iovec piece{&registers, sizeof registers};
    if (await_halt(thread->tid, PTRACE_SYSCALL, kMillisecondsPerCall) != Halt::at_system_call ||
        ::syscall(SYS_ptrace, PTRACE_GETREGSET, raw(thread->tid), NT_PRSTATUS, &piece) != 0) {
      throw process_error(process_.pid(), "run code in it", ESRCH);
    }
  }
  thread_ = thread;
  return registers;
}

std::int64_t BorrowedThread::system_call(int number,
                                         std::initializer_list<std::uint64_t> arguments) {
  Registers registers = with_arguments(arguments);
  registers.rax = number;
  return static_cast<std::int64_t>(run(registers, kSystemCallAt, kAfterSystemCall).rax);
}

std::int64_t BorrowedThread::call(RuntimeAddr function,
                                  std::initializer_list<std::uint64_t> arguments) {
  Registers registers = with_arguments(arguments);
  registers.rax = raw(function);
  return static_cast<std::int64_t>(run(registers, 0, kAfterSystemCall).rdi);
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
  Frame frame{};
  process_.memory().read(frame_, writable_memory_of(frame));
  frame.family = AF_UNIX;
  name.copy(frame.name + 1, name.size());
  frame.piece[0] = at(offsetof(Frame, scratch));
  frame.piece[1] = 1;
  const std::uint64_t message[] = {
      0, 0, at(offsetof(Frame, piece)), 1, at(0), offsetof(Frame, socket), 0};
  std::copy(std::begin(message), std::end(message), frame.message);
  process_.memory().write(frame_, memory_of(frame));

  const RuntimeAddr usual = std::exchange(result_, frame_ + offsetof(Frame, socket));
  const std::int64_t opened = system_call(kSocket, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0});
  process_.memory().write(std::exchange(result_, usual),
                          memory_of(static_cast<std::int32_t>(opened)));
  const std::uint64_t socket = require(opened);
  require(system_call(kConnectSocket, {socket, at(offsetof(Frame, family)), 3 + name.size()}));
  UniqueFd link;
  do {
    link = UniqueFd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  } while (link && peer_of(link.get()) != process_.pid());
  if (!link || !send_with_descriptors(link.get(), memory_of('x'), fds)) require(-errno);
  require(system_call(kReceiveMessage, {socket, at(offsetof(Frame, message)), MSG_CMSG_CLOEXEC}));
  process_.memory().read(frame_, writable_memory_of(frame));
  if (frame.fds[2] < 0) require(-EMFILE);
  return {require(frame.fds[0]), require(frame.fds[1]), require(frame.fds[2])};
}

}  // namespace sdt::inprocess
