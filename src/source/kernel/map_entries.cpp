#include "source/kernel/map_entries.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/error.h"

namespace sdt::kernel {

void visit_map(int map, std::size_t key_size, std::size_t value_size,
               const std::function<void(Words key, Words value)>& visit) {
  constexpr std::size_t kMapBatchBytes = 128 << 10;
  const std::uint32_t batch = std::max<std::size_t>(kMapBatchBytes / value_size, 32);
  std::vector<std::uint64_t> keys(batch * key_size / 8);
  std::vector<std::uint64_t> values(batch * value_size / 8);
  std::uint32_t cursor = 0;
  for (int result = 0; result != -ENOENT;) {
    std::uint32_t count = batch;
    result =
        bpf_map_lookup_batch(map, &cursor, &cursor, keys.data(), values.data(), &count, nullptr);
    if (result != 0 && result != -ENOENT) throw system_error("", "read a BPF map", -result);
    for (std::uint32_t i = 0; i < count; ++i) {
      visit(Words(keys).subspan(i * key_size / 8, key_size / 8),
            Words(values).subspan(i * value_size / 8, value_size / 8));
    }
  }
}

void delete_entries(int map, std::size_t key_size, std::span<const std::uint64_t> keys) {
  std::uint32_t count = keys.size_bytes() / key_size;
  const int result = count > 0 ? bpf_map_delete_batch(map, keys.data(), &count, nullptr) : 0;
  if (result != 0) throw system_error("", "empty a BPF map", -result);
}

}  // namespace sdt::kernel
