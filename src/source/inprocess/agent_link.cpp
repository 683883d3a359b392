#include "source/inprocess/agent_link.h"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "source/inprocess/attach/journal.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kMostSilentCallers = 128;
// For a whole conversation, so that no process can hold the tracer by answering slowly.
constexpr std::chrono::seconds kAgentPatience{20};

std::vector<std::uint8_t> encode(const Orders& orders) {
  std::vector<std::uint8_t> bytes;
  for (const auto& [kind, change, size, module, guard] : orders) {
    const sdt_order order{raw(change.address), kind,
                          static_cast<std::uint32_t>(size + change.bytes.size()),
                          static_cast<std::uint32_t>(change.expected.size()), module};
    const auto* header = reinterpret_cast<const std::uint8_t*>(&order);
    bytes.insert(bytes.end(), header, header + sizeof order);
    bytes.insert(bytes.end(), change.expected.begin(), change.expected.end());
    bytes.insert(bytes.end(), change.bytes.begin(), change.bytes.end());
    bytes.resize((bytes.size() + 7) / 8 * 8);
  }
  return bytes;
}

}  // namespace

std::string random_word() {
  std::string word(SDT_WORD_SIZE, '\0');
  if (::getrandom(word.data(), word.size(), 0) != SDT_WORD_SIZE) {
    throw system_error("", "get random bytes", errno);
  }
  for (char& letter : word) letter = "abcdefghijklmnopqrstuvwxyz234567"[letter & 31];
  return word;
}

UniqueFd listen_locally(const std::string& name) {
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, name.size());
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name.size();
  if (!socket || ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    throw system_error("", "open a local socket for the agent", errno);
  }
  return socket;
}

bool send_with_descriptors(int socket, Bytes bytes, std::span<const int> fds) {
  std::vector<std::uint64_t> control(CMSG_SPACE(fds.size_bytes()) / sizeof(std::uint64_t));
  iovec piece{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &piece,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_SPACE(fds.size_bytes())};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(fds.size_bytes());
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  return ::sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == std::ssize(bytes);
}

Pid peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return Pid{peer.pid};
}

AgentLink::AgentLink(UniqueFd socket) : socket_(std::move(socket)), patience_left_(kAgentPatience) {
  pid_ = peer_of(socket_.get());
  receive(&report_, sizeof report_);
  if (report_.new_modules > SDT_MAX_NEW_MODULES) throw AgentGone{};
  new_modules_.resize(report_.new_modules);
  receive(new_modules_.data(), new_modules_.size() * sizeof(LoadBias));
}

// After a transfer that moved nothing.
void AgentLink::await(short event) {
  if (errno != EAGAIN || patience_left_.count() <= 0) throw AgentGone{};
  const auto start = std::chrono::steady_clock::now();
  pollfd watch{.fd = socket_.get(), .events = event};
  ::poll(&watch, 1,
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience_left_).count()));
  patience_left_ -= std::chrono::steady_clock::now() - start;
}

void AgentLink::send(const void* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const auto sent = ::send(socket_.get(), static_cast<const char*>(bytes) + done, size - done,
                             MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0) await(POLLOUT);
    if (sent > 0) done += sent;
  }
}

void AgentLink::receive(void* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const auto got =
        ::recv(socket_.get(), static_cast<char*>(bytes) + done, size - done, MSG_DONTWAIT);
    if (got == 0) throw AgentGone{};
    if (got < 0) await(POLLIN);
    if (got > 0) done += got;
  }
}

std::vector<std::uint8_t> AgentLink::execute(const Orders& orders) {
  std::vector<std::uint8_t> results(orders.size(), SDT_REFUSED);
  if (results.empty()) return results;
  if (is_injected()) add_to_journal(pid_, RuntimeAddr{report_.journal}, orders);
  const std::vector<std::uint8_t> bytes = encode(orders);
  const sdt_batch batch{.size = bytes.size()};
  send(&batch, sizeof batch);
  send(bytes.data(), bytes.size());
  receive(results.data(), results.size());
  return results;
}

void AgentLink::dismiss(Image image) {
  const sdt_batch last{.image = image.number, .unwind_image = image.in_tables};
  send(&last, sizeof last);
}

AgentListener::AgentListener(const RingMemory& rings, const Bulletin& bulletin)
    : rings_(rings),
      bulletin_(bulletin),
      name_("sdt-" + random_word().substr(4)),
      agent_password_(random_word()),
      our_password_(random_word()),
      socket_(listen_locally(name_)) {}

std::string AgentListener::variable(const sdt_verdict& verdict) const {
  const std::uint64_t number =
      std::uint64_t{verdict.filters} << SDT_VERDICT_COUNT_SHIFT | verdict.forbidden;
  return fmt::format("{}{:0{}x}", variable_start(), number, int{SDT_VERDICT_DIGITS});
}

std::string AgentListener::variable_start() const {
  return SDT_AGENT_VARIABLE "=" + name_ + agent_password_ + our_password_;
}

std::vector<pollfd> AgentListener::watches() const {
  std::vector<pollfd> watches{{.fd = socket_.get(), .events = POLLIN}};
  for (const UniqueFd& caller : callers_) watches.push_back({.fd = caller.get(), .events = POLLIN});
  return watches;
}

bool AgentListener::welcome(int socket, const sdt_hello& hello) {
  if (std::string_view(hello.password, SDT_WORD_SIZE) != agent_password_) return false;
  if (hello.version != SDT_PROTOCOL_VERSION) {
    has_met_other_release_ = true;
    return false;
  }
  sdt_welcome answer{.geometry = rings_.geometry()};
  our_password_.copy(answer.password, SDT_WORD_SIZE);
  return send_with_descriptors(socket, memory_of(answer), std::array{rings_.fd(), bulletin_.fd()});
}

UniqueFd AgentListener::welcome_next() {
  if (UniqueFd caller{::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    if (callers_.size() == kMostSilentCallers) callers_.pop_front();
    callers_.push_back(std::move(caller));
  }
  for (auto caller = callers_.begin(); caller != callers_.end();) {
    sdt_hello hello{};
    const auto size = ::recv(caller->get(), &hello, sizeof hello, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
      ++caller;
      continue;
    }
    UniqueFd socket = std::move(*caller);
    caller = callers_.erase(caller);
    if (size == sizeof hello && welcome(socket.get(), hello)) return socket;
  }
  return {};
}

void AgentListener::close() {
  // A child that has not reached its exec holds the socket too.
  ::shutdown(socket_.get(), SHUT_RDWR);
  socket_.reset();
  callers_.clear();
}

}  // namespace sdt::inprocess
