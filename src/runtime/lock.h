// The one lock under which the runtime changes code. It is safe across fork.
// Take it before the loader's lock, which dl_iterate_phdr holds, and never inside it.
#pragma once

void sdt_lock_code(void);
void sdt_unlock_code(void);

// A descriptor of this process's memory that can write code, or -1. It stays the runtime's, and is
// good for as long as the lock is held.
int sdt_code_memory(void);
