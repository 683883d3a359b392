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
#include "source/inprocess/process_link.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {

// SDT_WORD_SIZE letters that nobody can guess.
std::string random_word();
// It does not block. `name` is in the abstract namespace.
UniqueFd listen_locally(const std::string& name);
bool send_with_descriptors(int socket, Bytes bytes, std::span<const int> fds);
Pid peer_of(int socket);

// Thrown where an agent stops answering, as it does when its process is killed.
struct AgentGone {};

// One conversation. The agent's thread waits for as long as this object lives.
class AgentLink final : public ProcessLink {
 public:
  // Reads the agent's report.
  explicit AgentLink(UniqueFd socket);

  std::vector<std::uint8_t> execute(const Orders& orders) override;
  void dismiss(Image image);

 private:
  void await(short event);
  void send(const void* bytes, std::size_t size);
  void receive(void* bytes, std::size_t size);

  UniqueFd socket_;
  std::chrono::steady_clock::duration patience_left_;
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
