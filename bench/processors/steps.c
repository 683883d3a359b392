/* Prints how many instructions one hit of a marker takes, by single-stepping a child. */
#include <sdt/probe.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HITS = 200 };

__attribute__((noinline)) static void hit(long times) {
  for (long i = 0; i < times; ++i) SDT_PROBE(steps, hit, i, times);
}

/* Until the child next stops itself. */
static long count_steps(pid_t child) {
  long steps = 0;
  for (int status = 0; ptrace(PTRACE_SINGLESTEP, child, 0, 0) == 0; ++steps) {
    if (waitpid(child, &status, 0) < 0 || WSTOPSIG(status) != SIGTRAP) break;
  }
  return steps;
}

int main(void) {
  const pid_t child = fork();
  if (child == 0) {
    hit(10); /* The first hits of a thread find its ring. */
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    for (long times = 0; times <= HITS; times += HITS) {
      raise(SIGSTOP);
      hit(times);
    }
    raise(SIGSTOP);
    _exit(0);
  }
  waitpid(child, NULL, 0);
  const long without = count_steps(child);
  printf("instructions %.1f\n", (double)(count_steps(child) - without) / HITS);
  kill(child, SIGKILL);
  return 0;
}
