// Where libc comes before a system call that may matter to the agent; see libc_hooks.h.
#include <sched.h>

#include "arch/aarch64/agent/relay.h"
#include "source/inprocess/agent/execs.h"
#include "source/inprocess/agent/sandbox.h"
#include "source/inprocess/agent/threads.h"

// A result goes in the place of the first argument.
__attribute__((visibility("hidden"))) enum sdt_relay_verdict watch_system_call(long number,
                                                                               long arguments[6],
                                                                               long comes_again) {
  if (comes_again) {
    count_sharers(-1);
    return SDT_RELAY_DONE;
  }
  if (number == SYS_clone && (arguments[0] & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM) {
    count_sharers(1);
    return arguments[0] & CLONE_VFORK ? SDT_RELAY_UNTIL_RETURN : SDT_RELAY_UNLESS_FAILED;
  }
  const bool restricts = number == SYS_prctl || number == SYS_seccomp;
  if (!restricts && number != SYS_execve && number != SYS_execveat) return SDT_RELAY_PASS;
  arguments[0] =
      restricts ? perform_restriction(number, arguments) : perform_exec(number, arguments);
  return SDT_RELAY_DONE;
}
