// The tracer's side of agent/protocol.h.
#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/unique_fd.h"
#include "process/pid.h"
#include "source/inprocess/address_space.h"
#include "source/inprocess/agent/calls.h"
#include "source/inprocess/agent/protocol.h"
#include "source/inprocess/images.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {

// A batch for the agent. Each call returns the place of its order's result.
class Orders {
 public:
  std::size_t map(AddressRange pages, std::uint32_t module);
  std::size_t write(RuntimeAddr address, Bytes bytes, Bytes expected = {});
  std::size_t raise(RuntimeAddr semaphore);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  std::size_t add(const sdt_order& order);

  std::vector<std::uint8_t> bytes_;
  std::size_t count_ = 0;
};

// Thrown where an agent stops answering, as it does when its process is killed.
struct AgentGone {};

// One conversation. The agent's thread waits for as long as this object lives.
class AgentLink {
 public:
  // Reads the agent's report.
  explicit AgentLink(UniqueFd socket);

  [[nodiscard]] Pid pid() const { return pid_; }
  [[nodiscard]] const sdt_report& report() const { return report_; }
  [[nodiscard]] const std::vector<LoadBias>& new_modules() const { return new_modules_; }

  // Returns an sdt_result for each order.
  std::vector<std::uint8_t> execute(const Orders& orders);
  void dismiss(Image image);

 private:
  void await(short event);
  void send(const void* bytes, std::size_t size);
  void receive(void* bytes, std::size_t size);

  UniqueFd socket_;
  std::chrono::steady_clock::duration patience_left_;
  Pid pid_{};
  sdt_report report_{};
  std::vector<LoadBias> new_modules_;
};

// Any local process can connect, so a caller that has not shown the password never makes us wait.
class AgentListener {
 public:
  AgentListener(const RingMemory& rings, const Bulletin& bulletin);

  // "NAME=value", for the command's environment, and how that begins in every process.
  [[nodiscard]] std::string variable(const sdt_verdict& verdict) const;
  [[nodiscard]] std::string variable_start() const;
  // What to poll before the next call of welcome_next().
  [[nodiscard]] std::vector<pollfd> watches() const;
  // The socket of an agent that has been welcomed; empty if none is calling.
  UniqueFd welcome_next();
  // Whether an agent of another release has called.
  [[nodiscard]] bool has_met_other_release() const { return has_met_other_release_; }
  // Agents that call from now on are turned away at once.
  void close();

 private:
  [[nodiscard]] bool welcome(int socket, const sdt_hello& hello);

  const RingMemory& rings_;
  const Bulletin& bulletin_;
  std::string name_;
  std::string agent_password_;
  std::string our_password_;
  UniqueFd socket_;
  std::deque<UniqueFd> callers_;
  bool has_met_other_release_ = false;
};

}  // namespace sdt::inprocess
