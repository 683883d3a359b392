#include "conversation.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "execs.h"
#include "modules.h"
#include "orders.h"
#include "threads.h"
#include "windows.h"

// A tracer that is stopped must not hold the program up for ever.
// A tracer that has answered may need minutes for the functions of a very large file.
enum { SECONDS_OF_PATIENCE = 30, SECONDS_FOR_ORDERS = 600, BIASES_PER_SEND = 32 };

struct variable variable;

bool find_tracer(char* const* environment) {
  for (; *environment; ++environment) {
    if (!same_bytes(*environment, SDT_AGENT_VARIABLE "=", sizeof variable.name)) continue;
    if (length_of(*environment) != sizeof variable - 1) return false;
    copy_bytes(&variable, *environment, sizeof variable);
    return true;
  }
  return false;
}

static bool transfer(enum sdt_call call, int link, const void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const long result =
        CHECKED_CALL(call, link, (const uint8_t*)bytes + done, size - done, MSG_NOSIGNAL, 0, 0, 0);
    if (result <= 0 && result != -EINTR) return false;
    if (result > 0) done += result;
  }
  return true;
}

static bool send_all(int link, const void* bytes, size_t size) {
  return transfer(SDT_CALL_SYS_sendto, link, bytes, size);
}

static bool receive_all(int link, void* bytes, size_t size) {
  return transfer(SDT_CALL_SYS_recvfrom, link, bytes, size);
}

static void set_patience(int link, long seconds) {
  const struct timeval patience = {.tv_sec = seconds};
  SYSTEM_CALL(SYS_setsockopt, link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  SYSTEM_CALL(set_send_timeout, link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

static bool call_tracer(int link) {
  set_patience(link, SECONDS_OF_PATIENCE);
  struct {
    sa_family_t family;
    char name[1 + SDT_WORD_SIZE];
  } address = {.family = AF_UNIX};
  copy_bytes(address.name + 1, variable.socket_name, SDT_WORD_SIZE);
  long result = -EINTR;
  while (result == -EINTR) {
    result = SYSTEM_CALL(SYS_connect, link, &address, sizeof address.family + sizeof address.name);
  }
  struct sdt_hello hello = {.version = SDT_PROTOCOL_VERSION};
  copy_bytes(hello.password, variable.our_password, SDT_WORD_SIZE);
  return result == 0 && send_all(link, &hello, sizeof hello);
}

long open_session(const struct sdt_geometry* geometry, int shared_fd, int bulletin_fd,
                  const struct sdt_injection* injection) {
  if (shared_fd < 0 || bulletin_fd < 0) return -EMFILE;
  const int fixed = injection ? MAP_FIXED : 0;
  const size_t private_size = HOST_LARGEST_PAGE + (injection ? SDT_PLACES * SDT_PLACE_SIZE : 0);
  const struct sdt_bulletin* bulletin =
      map_memory(injection ? injection->bulletin : 0, sdt_bulletin_size(geometry), PROT_READ,
                 MAP_SHARED | fixed, bulletin_fd);
  struct process* process =
      map_memory(injection ? injection->process : 0, private_size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | fixed, -1);
  if (!bulletin || !process) return -ENOMEM;
  if (injection) session.places = (uint8_t*)process + HOST_LARGEST_PAGE;
  long error = SYSTEM_CALL(SYS_madvise, process, private_size, MADV_WIPEONFORK);
  if (error != 0) return error;
  session.bulletin = bulletin;
  session.process = process;
  copy_bytes(&session.geometry, geometry, sizeof *geometry);
  session.store_at = sdt_counter_bytes(geometry);
  choose_clock();
  session.unwind_words = (const uint64_t*)((const char*)bulletin + sdt_unwind_words_at(geometry));
  if (geometry->has_budget) session.off_bits = (const uint8_t*)bulletin + sdt_off_bits_at(geometry);
  error = map_shared_memory(shared_fd);
  if (error == 0) {
    session.incarnation = __atomic_fetch_add(&session.shared->incarnations, 1, __ATOMIC_RELAXED);
  }
  // This is the main thread, whose tid is the pid; a filter may allow only one of the two calls.
  if (HOST_GLIBC_TID_OFFSET == 0 && !injection && !find_tid_offset(SYSTEM_CALL(SYS_gettid))) {
    find_tid_offset(SYSTEM_CALL(SYS_getpid));
  }
  struct identity identity;
  if (error == 0 && identify_thread(&identity)) remove_exec_note(&identity);
  return error;
}

// Once the tracer has gone anyone can take its socket's name; but nobody else has its password.
static bool take_welcome(int link, long* start_error) {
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
      size == sizeof welcome && same_bytes(welcome.password, variable.its_password, SDT_WORD_SIZE);
  if (is_welcome && !session.shared) {
    *start_error = open_session(&welcome.geometry, rights.fds[0], rights.fds[1], NULL);
  }
  for (int i = 0; i < 2; ++i) {
    if (rights.fds[i] >= 0) SYSTEM_CALL(SYS_close, rights.fds[i]);
  }
  return is_welcome;
}

static bool send_report(int link, size_t count, uint64_t unhooked_loader_event, long start_error) {
  const struct sdt_report report = {
      .agent = {.on_hit = (uintptr_t)on_hit,
                .on_loader_event = (uintptr_t)on_loader_event,
                .lease = (uintptr_t)session.bulletin,
                .generation = (uintptr_t)&session.process->generation,
                .thread = (int64_t)((uintptr_t)own_thread.writers -
                                    (uintptr_t)__builtin_thread_pointer()),
                .places = (uintptr_t)session.places,
                .tid_offset = (uintptr_t)&session.tid_offset},
      .on_system_call = (uintptr_t)on_system_call,
      .relay_room = unhooked_loader_event != 0 ? (uintptr_t)relay_room : 0,
      .start_error = -start_error,
      .loader_event = unhooked_loader_event,
      .journal = session.journal,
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
      __atomic_store_n(&session.unwind_image, batch.unwind_image, __ATOMIC_RELEASE);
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

// A program may write to a standard descriptor that it has closed, and that must not reach us.
static int open_socket(void) {
  const int first = (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (first < 0 || first > 2) return first;
  const int higher = (int)SYSTEM_CALL(SYS_fcntl, first, F_DUPFD_CLOEXEC, 3);
  if (higher < 0) return first;
  SYSTEM_CALL(SYS_close, first);
  return higher;
}

bool report_modules(size_t count, uint64_t unhooked_loader_event) {
  const int link = open_socket();
  if (link < 0) return false;
  long start_error = 0;
  const bool is_welcome = call_tracer(link) && take_welcome(link, &start_error);
  set_patience(link, SECONDS_FOR_ORDERS);
  const bool done = is_welcome && send_report(link, count, unhooked_loader_event, start_error) &&
                    obey_batches(link);
  SYSTEM_CALL(SYS_close, link);
  return done;
}
