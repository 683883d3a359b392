// The three kinds of address, which never convert into one another by accident.
#pragma once

#include <concepts>
#include <cstdint>

namespace sdt {

enum class LinkAddr : std::uint64_t {};     // as notes and symbols record it
enum class FileOffset : std::uint64_t {};   // as a uprobe wants it
enum class RuntimeAddr : std::uint64_t {};  // meaningful in one process only
enum class LoadBias : std::uint64_t {};     // RuntimeAddr minus LinkAddr, for one loaded module

template <typename T>
concept AddressKind =
    std::same_as<T, LinkAddr> || std::same_as<T, FileOffset> || std::same_as<T, RuntimeAddr>;

constexpr std::uint64_t raw(AddressKind auto value) { return static_cast<std::uint64_t>(value); }
constexpr std::uint64_t raw(LoadBias bias) { return static_cast<std::uint64_t>(bias); }

// Arithmetic wraps, as it does in the processor.
template <AddressKind T>
constexpr T operator+(T address, std::integral auto distance) {
  return T{raw(address) + static_cast<std::uint64_t>(distance)};
}

template <AddressKind T>
constexpr std::uint64_t operator-(T end, T start) {
  return raw(end) - raw(start);
}

constexpr RuntimeAddr operator+(LinkAddr address, LoadBias bias) {
  return RuntimeAddr{raw(address) + raw(bias)};
}

constexpr LinkAddr operator-(RuntimeAddr address, LoadBias bias) {
  return LinkAddr{raw(address) - raw(bias)};
}

}  // namespace sdt
