#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace sdt::kernel {

using Words = std::span<std::uint64_t>;

// Visits the entries of a hash map, many for each system call. Sizes are whole words.
void visit_map(int map, std::size_t key_size, std::size_t value_size,
               const std::function<void(Words key, Words value)>& visit);
// `keys` lie one after another.
void delete_entries(int map, std::size_t key_size, std::span<const std::uint64_t> keys);

}  // namespace sdt::kernel
