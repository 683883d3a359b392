#include "lock.h"

#include <pthread.h>
#include <sdt/detail/switch_table.h>

static pthread_mutex_t code_lock = PTHREAD_MUTEX_INITIALIZER;
static int own_memory = -1;
static int former_cancel_state;

int sdt_code_memory(void) {
  if (own_memory < 0) own_memory = sdt_open_memory_();
  return own_memory;
}

void sdt_lock_code(void) {
  pthread_mutex_lock(&code_lock);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &former_cancel_state);
}

void sdt_unlock_code(void) {
  sdt_close_memory_(own_memory);
  own_memory = -1;
  const int cancel_state = former_cancel_state;
  pthread_mutex_unlock(&code_lock);
  pthread_setcancelstate(cancel_state, NULL);
}

__attribute__((constructor(101))) static void prepare_lock(void) {
  pthread_atfork(sdt_lock_code, sdt_unlock_code, sdt_unlock_code);
}
