// The one lock under which the runtime changes code. It is safe across fork, and its holder
// cannot be cancelled.
// Take it before the loader's lock, which dl_iterate_phdr holds, and never inside it.
#pragma once

void sdt_lock_code(void);
void sdt_unlock_code(void);

// A descriptor of this process's memory that can write code, or -1. It is closed with the lock: a
// child of a raw clone would inherit it, and could write to its parent after dropping privileges.
int sdt_code_memory(void);
