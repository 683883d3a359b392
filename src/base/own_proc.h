// Whether /proc can be believed. A chroot often has none, and `unshare --pid` keeps one that
// numbers processes in another way. Each check throws an Error.
#pragma once

namespace sdt {

// /proc/self is there.
void require_proc();
// /proc/PID is the process that our system calls know by that number.
void require_own_pids();

}  // namespace sdt
