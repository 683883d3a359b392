#include "source/inprocess/agent_link.h"

#include <fmt/core.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kMostSilentCallers = 128;
// For a whole conversation, so that no process can hold the tracer by answering slowly.
constexpr std::chrono::seconds kAgentPatience{20};

std::string random_word() {
  std::string word(SDT_WORD_SIZE, '\0');
  if (::getrandom(word.data(), word.size(), 0) != SDT_WORD_SIZE) {
    throw system_error("", "get random bytes", errno);
  }
  for (char& letter : word) letter = "abcdefghijklmnopqrstuvwxyz234567"[letter & 31];
  return word;
}

}  // namespace

std::size_t Orders::add(const sdt_order& order) {
  const auto* header = reinterpret_cast<const std::uint8_t*>(&order);
  bytes_.insert(bytes_.end(), header, header + sizeof order);
  return count_++;
}

std::size_t Orders::map(AddressRange pages, std::uint32_t module) {
  return add({.address = raw(pages.start),
              .kind = SDT_ORDER_MAP,
              .size = static_cast<std::uint32_t>(pages.size()),
              .module = module});
}

std::size_t Orders::write(RuntimeAddr address, Bytes bytes, Bytes expected) {
  const std::size_t place = add({.address = raw(address),
                                 .kind = SDT_ORDER_WRITE,
                                 .size = static_cast<std::uint32_t>(bytes.size()),
                                 .expected_size = static_cast<std::uint32_t>(expected.size())});
  bytes_.insert(bytes_.end(), expected.begin(), expected.end());
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  bytes_.resize((bytes_.size() + 7) / 8 * 8);
  return place;
}

std::size_t Orders::raise(RuntimeAddr semaphore) {
  return add({.address = raw(semaphore), .kind = SDT_ORDER_RAISE});
}

AgentLink::AgentLink(UniqueFd socket) : socket_(std::move(socket)), patience_left_(kAgentPatience) {
  ucred peer{};
  socklen_t size = sizeof peer;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  pid_ = Pid{peer.pid};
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
  std::vector<std::uint8_t> results(orders.count());
  if (results.empty()) return results;
  const sdt_batch batch{.size = orders.bytes().size()};
  send(&batch, sizeof batch);
  send(orders.bytes().data(), orders.bytes().size());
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
      socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name_.copy(address.sun_path + 1, name_.size());
  const socklen_t size = offsetof(sockaddr_un, sun_path) + 1 + name_.size();
  if (!socket_ || ::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      ::listen(socket_.get(), SOMAXCONN) != 0) {
    throw system_error("", "open a local socket for the agent", errno);
  }
}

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
  const std::array fds{rings_.fd(), bulletin_.fd()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fds)> control{};
  iovec piece{&answer, sizeof answer};
  msghdr message{.msg_iov = &piece,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof fds);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), fds.data(), sizeof fds);
  return ::sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof answer;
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
