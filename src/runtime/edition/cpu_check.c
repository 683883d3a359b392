/* The start-up check of a file with CPU editions. It is not part of libsdt: sdt-edition carries
 * this source, compiles it for plain x86-64 and links it into every edition.
 *
 * It calls nothing outside this file, because any function, even malloc or strlen, may be the
 * program's own and so be built for a CPU that this is not. */
#include "cpu_features.h"

/* Written for each edition by sdt-edition. */
#pragma GCC visibility push(hidden)
extern const unsigned sdt_edition_needs_[SDT_CPU_WORDS];
extern const char sdt_edition_name_[];
extern const char sdt_edition_file_[];
#pragma GCC visibility pop

enum { CALL_WRITE = 1, CALL_EXECVE = 59, CALL_READLINK = 89, CALL_EXIT_GROUP = 231 };
enum { LONGEST_PATH = 4096, STATUS_CANNOT_EXECUTE = 126 };

static long call_kernel(long number, long first, long second, long third) {
  long result;
  __asm__ volatile("syscall"
                   : "=a"(result)
                   : "a"(number), "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
  return result;
}

static long length_before(const char* text, char stop) {
  long length = 0;
  while (text[length] != '\0' && text[length] != stop) length++;
  return length;
}

static void say(const char* text) {
  call_kernel(CALL_WRITE, 2, (long)text, length_before(text, '\0'));
}

static int fits_this_cpu(void) {
  unsigned offered[SDT_CPU_WORDS];
  sdt_cpu_read(offered);
  return sdt_cpu_covers(offered, sdt_edition_needs_);
}

static void give_up(const char* file) {
  say(file);
  say(": this CPU cannot run its ");
  say(sdt_edition_name_);
  say(" edition; run `sdt-edition apply ");
  say(file);
  say("` on this machine\n");
  call_kernel(CALL_EXIT_GROUP, STATUS_CANNOT_EXECUTE, 0, 0);
}

#ifdef SDT_CHECK_IN_LIBRARY

static void sdt_edition_check(void) {
  if (!fits_this_cpu()) give_up(sdt_edition_file_);
}

__attribute__((used,
               section(".init_array.00000"))) static void (*check_entry)(void) = sdt_edition_check;

#else

/* A set-user-ID program must not run what its caller's PATH names. */
static int is_privileged(char** environment) {
  const unsigned long at_secure = 23;
  while (*environment != 0) environment++;
  for (const unsigned long* pair = (unsigned long*)(environment + 1); pair[0] != 0; pair += 2) {
    if (pair[0] == at_secure) return pair[1] != 0;
  }
  return 1;
}

static const char* search_path(char** environment) {
  for (; *environment != 0; environment++) {
    const char* entry = *environment;
    int same = 0;
    while (same < 5 && entry[same] == "PATH="[same]) same++;
    if (same == 5) return entry + same;
  }
  return "/usr/local/bin:/usr/bin:/bin";
}

/* Returns if no absolute directory of PATH holds sdt-edition. */
static void run_tool(const char** command, char** environment) {
  static const char tool[] = "/sdt-edition";
  char path[LONGEST_PATH + sizeof tool];
  for (const char* directory = search_path(environment); *directory != '\0';) {
    const long length = length_before(directory, ':');
    if (*directory == '/' && length < LONGEST_PATH) {
      for (long i = 0; i < length + (long)sizeof tool; i++) {
        path[i] = i < length ? directory[i] : tool[i - length];
      }
      call_kernel(CALL_EXECVE, (long)path, (long)command, (long)environment);
    }
    directory += length + (directory[length] == ':');
  }
}

static void hand_over(const char* file, int argc, char** argv, char** environment) {
  const char* command[argc + 5];
  command[0] = "sdt-edition";
  command[1] = "run";
  command[2] = "--argv0";
  command[3] = argv[0];
  command[4] = file;
  for (int i = 1; i <= argc; i++) command[4 + i] = argv[i];
  run_tool(command, environment);
}

static void sdt_edition_check(int argc, char** argv, char** environment) {
  if (fits_this_cpu()) return;
  char file[LONGEST_PATH];
  const long length =
      call_kernel(CALL_READLINK, (long)"/proc/thread-self/exe", (long)file, sizeof file - 1);
  if (length > 0) file[length] = '\0';
  if (length > 0 && argc > 0 && !is_privileged(environment)) {
    hand_over(file, argc, argv, environment);
  }
  give_up(length > 0 ? file : sdt_edition_file_);
}

/* Not a constructor: those of libraries run earlier, and may call into the program. */
__attribute__((used,
               section(".preinit_array"))) static void (*check_entry)(int, char**,
                                                                      char**) = sdt_edition_check;

#endif
