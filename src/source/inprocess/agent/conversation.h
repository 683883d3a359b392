// The agent's side of protocol.h.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "calls.h"
#include "protocol.h"

// Our entry in the environment.
struct variable {
  char name[sizeof SDT_AGENT_VARIABLE];  // with the `=`
  char socket_name[SDT_WORD_SIZE];
  char our_password[SDT_WORD_SIZE];
  char its_password[SDT_WORD_SIZE];
  char verdict[SDT_VERDICT_DIGITS];
  char end;
};
enum { VERDICT_IN_VARIABLE = offsetof(struct variable, verdict) };

#pragma GCC visibility push(hidden)

extern struct variable variable;
extern const char* agent_path;  // as the loader has it

// Takes a copy of the variable; false if the environment has none.
bool find_tracer(char* const* environment);

// Returns 0 or a negative errno. `injection` is null in an agent that is preloaded.
long open_session(const struct sdt_geometry* geometry, int shared_fd, int bulletin_fd,
                  const struct sdt_injection* injection);

// Tells the tracer of the new modules, and patches them as it says. False if it does not answer.
bool report_modules(size_t count, uint64_t unhooked_loader_event);

void on_hit(void);
void on_loader_event(void);
void on_system_call(void);
extern const uint8_t relay_room[];

#pragma GCC visibility pop
