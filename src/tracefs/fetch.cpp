#include "tracefs/fetch.h"

#include <fmt/format.h>

#include <utility>

namespace sdt {
namespace {

Fetch left_out(std::string reason) { return {.shortfall = std::move(reason)}; }

// tracefs has no floating-point type, so those are fetched as their bits.
std::string number_type(Type type) {
  const bool is_bits = type.kind != Kind::integer && type.kind != Kind::boolean;
  return fmt::format("{}{}", is_bits ? 'x' : type.is_signed ? 's' : 'u', type.size * 8);
}

// Fetches what lies at an address.
Fetch memory_at(const Site& site, Address address, bool has_fixed_addresses) {
  if (!address.base && address.scale == 1) std::swap(address.base, address.index);
  if (address.index) return left_out("tracefs cannot scale a register or add two");
  if (address.anchor == Address::Anchor::thread_pointer) {
    return left_out("tracefs cannot read thread-local storage");
  }
  const bool is_in_module = address.anchor == Address::Anchor::module;
  if (address.base) {
    if (is_in_module && !has_fixed_addresses) {
      return left_out("tracefs cannot add a register to the address of a symbol");
    }
    return {fmt::format("{:+}(%{})", address.displacement, address.base->name)};
  }
  const auto position = static_cast<std::uint64_t>(address.displacement);
  if (!is_in_module) return {fmt::format("@{:#x}", position)};
  // The kernel adds this to where the file would start if all of it were mapped as the site's
  // segment is. That is not the symbol's own file offset.
  const FileOffset as_if = *site.offset + (LinkAddr{position} - site.address);
  return {fmt::format("@+{}", static_cast<std::int64_t>(raw(as_if)))};
}

Fetch immediate(std::uint64_t value, Type type) {
  if (type.is_signed) return {fmt::format("\\{}", static_cast<std::int64_t>(value))};
  return {fmt::format("\\{}", value)};
}

Fetch number_fetch(const Site& site, const Argument& arg, bool has_fixed_addresses) {
  if (const auto* constant = std::get_if<Constant>(&arg.location)) {
    return immediate(constant->value, arg.type);
  }
  if (const auto* source = std::get_if<Register>(&arg.location)) {
    if (source->shift == 0 && source->width < arg.type.size && arg.type.kind == Kind::integer &&
        !arg.type.is_signed) {
      return {fmt::format("%{}", source->name),
              fmt::format("b{}@0/{}", 8 * source->width, 8 * arg.type.size)};
    }
    if (source->shift == 0) return {fmt::format("%{}", source->name)};
    if (arg.type.is_signed) return left_out("tracefs cannot give a register's high byte its sign");
    return {fmt::format("%{}", source->name), "b8@8/16"};
  }
  if (const auto* memory = std::get_if<InMemory>(&arg.location)) {
    if (arg.encoding != Encoding::plain) return left_out("tracefs has no number of its form");
    return memory_at(site, memory->address, has_fixed_addresses);
  }
  if (const auto* symbol = std::get_if<AddressOf>(&arg.location)) {
    if (!has_fixed_addresses) return left_out("tracefs cannot compute a symbol's address");
    return immediate(symbol->address.displacement, arg.type);
  }
  if (std::holds_alternative<Formula>(arg.location)) return left_out("tracefs cannot compute");
  return left_out(std::get<Unavailable>(arg.location).reason);
}

}  // namespace

Fetch make_fetch(const Site& site, const Argument& arg, Machine machine, bool has_fixed_addresses) {
  const bool is_c_string = arg.type.kind == Kind::string && !arg.length_index;
  if (const auto* symbol = std::get_if<AddressOf>(&arg.location);
      symbol != nullptr && is_c_string) {
    Fetch fetch = memory_at(site, symbol->address, has_fixed_addresses);
    fetch.type = "string";
    return fetch;
  }
  Fetch fetch = number_fetch(site, arg, has_fixed_addresses);
  if (fetch.type.empty()) fetch.type = number_type(arg.type);
  if (!is_c_string || fetch.expression.empty()) return fetch;

  if (machine.word_size < sizeof(void*) && std::holds_alternative<InMemory>(arg.location)) {
    fetch.shortfall = "a 64-bit kernel cannot follow a 32-bit pointer in memory";
  } else if (const auto* constant = std::get_if<Constant>(&arg.location)) {
    fetch = {fmt::format("@{:#x}", constant->value), "string"};
  } else {
    fetch = {fmt::format("+0({})", fetch.expression), "string"};
  }
  return fetch;
}

}  // namespace sdt
