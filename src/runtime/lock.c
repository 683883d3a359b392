#include "lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sdt/detail/switch_table.h>
#include <sys/stat.h>
#include <unistd.h>

// Clear of the standard descriptors, and of those that shells and service managers assign.
enum { LOWEST_DESCRIPTOR = 100 };

static pthread_mutex_t code_lock = PTHREAD_MUTEX_INITIALIZER;

// A process that drops its privileges can no longer open its own memory, so we open it early.
static struct {
  int fd;
  pid_t owner;
  struct stat identity;
} own_memory = {.fd = -1};

// The program may have closed our descriptor, and given its number to a file of its own.
static bool holds_descriptor(void) {
  struct stat now;
  return own_memory.fd >= 0 && fstat(own_memory.fd, &now) == 0 &&
         now.st_dev == own_memory.identity.st_dev && now.st_ino == own_memory.identity.st_ino;
}

static void close_own_memory(void) {
  if (holds_descriptor()) close(own_memory.fd);
  own_memory.fd = -1;
}

static void open_own_memory(void) {
  close_own_memory();
  const int fd = sdt_open_memory_();
  if (fd < 0) return;
  own_memory.fd = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
  if (own_memory.fd < 0) own_memory.fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  own_memory.owner = getpid();
  fstat(fd, &own_memory.identity);
  close(fd);
}

int sdt_code_memory(void) {
  if (own_memory.owner != getpid() || !holds_descriptor()) open_own_memory();
  return own_memory.fd;
}

void sdt_lock_code(void) { pthread_mutex_lock(&code_lock); }
void sdt_unlock_code(void) { pthread_mutex_unlock(&code_lock); }

// The descriptor that a child inherits writes to its parent.
static void renew_in_child(void) {
  const int saved_errno = errno;
  open_own_memory();
  errno = saved_errno;
  sdt_unlock_code();
}

__attribute__((constructor(101))) static void prepare_lock(void) {
  const int saved_errno = errno;
  pthread_atfork(sdt_lock_code, sdt_unlock_code, renew_in_child);
  sdt_lock_code();
  sdt_code_memory();
  sdt_unlock_code();
  errno = saved_errno;
}

__attribute__((destructor(101))) static void release_own_memory(void) {
  // At exit another thread may be in the middle of a write.
  if (pthread_mutex_trylock(&code_lock) != 0) return;
  close_own_memory();
  sdt_unlock_code();
}
