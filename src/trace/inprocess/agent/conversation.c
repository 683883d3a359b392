#include "conversation.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "modules.h"
#include "orders.h"
#include "protocol.h"
#include "rings.h"

// A tracer that is stopped must not hold the program up for ever.
enum { SECONDS_OF_PATIENCE = 30, BIASES_PER_SEND = 32 };

static struct {
  char socket_name[SDT_WORD_SIZE];
  char our_password[SDT_WORD_SIZE];
  char its_password[SDT_WORD_SIZE];
} tracer;

bool find_tracer(char* const* environment) {
  static const char prefix[] = SDT_AGENT_VARIABLE "=";
  for (; *environment; ++environment) {
    if (!same_bytes(*environment, prefix, sizeof prefix - 1)) continue;
    const char* value = *environment + sizeof prefix - 1;
    size_t length = 0;
    while (value[length] != '\0') ++length;
    if (length != sizeof tracer) return false;
    copy_bytes(&tracer, value, sizeof tracer);
    return true;
  }
  return false;
}

static bool transfer(long call, int link, const void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const long result =
        SYSTEM_CALL(call, link, (const uint8_t*)bytes + done, size - done, MSG_NOSIGNAL);
    if (result <= 0 && result != -EINTR) return false;
    if (result > 0) done += result;
  }
  return true;
}

static bool send_all(int link, const void* bytes, size_t size) {
  return transfer(SYS_sendto, link, bytes, size);
}

static bool receive_all(int link, void* bytes, size_t size) {
  return transfer(SYS_recvfrom, link, bytes, size);
}

static bool call_tracer(int link) {
  const struct timeval patience = {.tv_sec = SECONDS_OF_PATIENCE};
  SYSTEM_CALL(SYS_setsockopt, link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  SYSTEM_CALL(SYS_setsockopt, link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  struct {
    sa_family_t family;
    char name[1 + SDT_WORD_SIZE];
  } address = {.family = AF_UNIX};
  copy_bytes(address.name + 1, tracer.socket_name, SDT_WORD_SIZE);
  long result = -EINTR;
  while (result == -EINTR) {
    result = SYSTEM_CALL(SYS_connect, link, &address, sizeof address.family + sizeof address.name);
  }
  struct sdt_hello hello = {.version = SDT_PROTOCOL_VERSION};
  copy_bytes(hello.password, tracer.our_password, SDT_WORD_SIZE);
  return result == 0 && send_all(link, &hello, sizeof hello);
}

// Once the tracer has gone anyone can take its socket's name; but nobody else has its password.
static bool take_welcome(int link) {
  struct sdt_welcome welcome = {0};
  struct {
    uint64_t header[CMSG_LEN(0) / sizeof(uint64_t)];
    int fds[2];
  } rights = {.fds = {-1, -1}};
  struct iovec piece = {&welcome, sizeof welcome};
  struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
  if (!session.shared) {
    message.msg_control = &rights;
    message.msg_controllen = sizeof rights;
  }
  long size = -EINTR;
  while (size == -EINTR) size = SYSTEM_CALL(SYS_recvmsg, link, &message, MSG_CMSG_CLOEXEC);
  const bool is_welcome =
      size == sizeof welcome && same_bytes(welcome.password, tracer.its_password, SDT_WORD_SIZE) &&
      (session.shared || open_session(&welcome.geometry, rights.fds[0], rights.fds[1]));
  for (int i = 0; i < 2; ++i) {
    if (rights.fds[i] >= 0) SYSTEM_CALL(SYS_close, rights.fds[i]);
  }
  return is_welcome;
}

static bool send_report(int link, size_t count, uint64_t unhooked_loader_event) {
  const struct sdt_report report = {
      .agent = {.on_hit = (uintptr_t)on_hit,
                .on_loader_event = (uintptr_t)on_loader_event,
                .lease = (uintptr_t)session.lease,
                .generation = (uintptr_t)&session.process->generation,
                .thread = (int64_t)((uintptr_t)writers - (uintptr_t)__builtin_thread_pointer())},
      .loader_event = unhooked_loader_event,
      .new_modules = count};
  if (!send_all(link, &report, sizeof report)) return false;
  for (size_t sent = 0; sent < count;) {
    uint64_t biases[BIASES_PER_SEND];
    size_t filled = 0;
    while (filled < BIASES_PER_SEND && sent < count) biases[filled++] = bias_of_new_module(sent++);
    if (!send_all(link, biases, filled * sizeof *biases)) return false;
  }
  return true;
}

static bool obey_batches(int link) {
  for (struct sdt_batch batch = {0}; receive_all(link, &batch, sizeof batch);) {
    if (batch.size == 0) {
      session.image = batch.image;
      return true;
    }
    uint8_t* orders = map_scratch(batch.size);
    if (!orders) return false;
    const bool answered = receive_all(link, orders, batch.size) &&
                          send_all(link, orders, obey_orders(orders, batch.size));
    SYSTEM_CALL(SYS_munmap, orders, batch.size);
    if (!answered) return false;
  }
  return false;
}

bool report_modules(size_t count, uint64_t unhooked_loader_event) {
  const int link = (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (link < 0) return false;
  const bool done = call_tracer(link) && take_welcome(link) &&
                    send_report(link, count, unhooked_loader_event) && obey_batches(link);
  SYSTEM_CALL(SYS_close, link);
  return done;
}
