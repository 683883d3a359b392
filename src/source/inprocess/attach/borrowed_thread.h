// One thread of a stopped process, which makes calls for us and then goes on as it was.
//
// It runs a few instructions that we put in the unused end of the process's vDSO. They end by
// closing the descriptors that we gave it, and by restoring its signal mask and its registers. So
// it comes to no harm if we die at any point.
#pragma once

#include <array>
#include <initializer_list>
#include <span>

#include "source/inprocess/attach/thread_control.h"

namespace sdt::inprocess {

// Throws NotNow while a thread is on loan to a tracer that has died. Otherwise it takes what that
// has left out of the vDSO. `is_in_agent` tells the addresses that such a thread may be calling.
void end_earlier_loan(StoppedProcess& process, const std::function<bool(RuntimeAddr)>& is_in_agent);

class BorrowedThread {
 public:
  // Throws NotNow if no thread can be spared.
  explicit BorrowedThread(StoppedProcess& process);
  BorrowedThread(const BorrowedThread&) = delete;
  BorrowedThread& operator=(const BorrowedThread&) = delete;
  // If that fails, the thread gives itself back once it runs.
  ~BorrowedThread();

  // Each gives the result, which is a negative errno on failure.
  std::int64_t system_call(int number, std::initializer_list<std::uint64_t> arguments);
  std::int64_t call(RuntimeAddr function, std::initializer_list<std::uint64_t> arguments);

  // Gives the numbers that they have in the process, until the thread is given back.
  std::array<std::uint64_t, 3> pass_descriptors(const std::array<int, 3>& fds);

 private:
  bool borrow(StoppedThread& thread);
  void give_back();
  // Until it has made the system call that ends at `offset` in our code.
  Registers run(const Registers& registers, std::size_t from, std::size_t offset);
  [[nodiscard]] Registers for_call(std::uint64_t callee,
                                   std::initializer_list<std::uint64_t> arguments) const;

  StoppedProcess& process_;
  RuntimeAddr code_;
  StoppedThread* thread_ = nullptr;
  Loan loan_;
  RuntimeAddr frame_{};
  std::uint64_t signal_mask_ = 0;
  RuntimeAddr result_{};  // where our code stores that of the next call
};

}  // namespace sdt::inprocess
