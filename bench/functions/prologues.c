// Prints the nanoseconds that a call takes. Usage: prologues (marked | pushes | reserves | tests)
#include <sdt/probe.h>
#include <stdio.h>
#include <string.h>

#include "../clock.h"

__attribute__((noinline)) long marked(long n) {
  SDT_PROBE(bench, call, n);
  return n;
}

// The three ways in which compiled functions most often go on after endbr64.
long pushes(long n);
long reserves(long n);
long tests(long n);
#define FUNCTION(name, code) \
  ".type " #name ", @function\n" #name ": endbr64\n" code "\n.size " #name ", . - " #name "\n"
__asm__(".pushsection .text\n" FUNCTION(pushes, "push %rbx; pop %rbx; ret")
            FUNCTION(reserves, "sub $8, %rsp; call marked; add $8, %rsp; ret")
                FUNCTION(tests, "test %rdi, %rdi; js 1f; mov %rdi, %rax; 1: ret") ".popsection");

int main(int argc, char** argv) {
  enum { kCalls = 200000 };
  if (argc != 2) return 2;
  long (*volatile function)(long) = marked;
  if (strcmp(argv[1], "pushes") == 0) function = pushes;
  if (strcmp(argv[1], "reserves") == 0) function = reserves;
  if (strcmp(argv[1], "tests") == 0) function = tests;
  const double start = cpu_nanoseconds();
  for (long i = 0; i < kCalls; ++i) function(i);
  printf("%f\n", (cpu_nanoseconds() - start) / kCalls);
  return 0;
}
