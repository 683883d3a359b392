#pragma once

namespace sdt {

// A word that another process, or a BPF program, may write at any time.
template <typename T>
T load_shared(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

}  // namespace sdt
