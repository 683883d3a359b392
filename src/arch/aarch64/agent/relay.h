// What the agent tells a relay in libc about the system call that is to come.
#pragma once

enum sdt_relay_verdict {
  SDT_RELAY_PASS,
  SDT_RELAY_DONE,  // the agent has made it
  // A child is to share the thread's storage. The relay makes the call, and comes again:
  SDT_RELAY_UNTIL_RETURN,   // when the parent wakes, by which time the child has gone
  SDT_RELAY_UNLESS_FAILED,  // if it fails, since nothing tells when that child has gone
};
