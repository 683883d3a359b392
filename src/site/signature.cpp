#include "site/signature.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text.h"

namespace sdt {
namespace {

void retype(Argument& arg, Type wanted, std::uint8_t word_size) {
  const bool is_whole_text =
      std::holds_alternative<Formula>(arg.location) && arg.type.kind == Kind::string;
  if (arg.encoding != Encoding::plain || is_whole_text) return;
  const Type held = arg.type;
  if (wanted.kind == Kind::string || wanted.kind == Kind::pointer) wanted.size = word_size;
  // C tests all of a value for truth, not its lowest byte, unless the register's rest is unknown.
  if (wanted.kind == Kind::boolean && !arg.spec.empty()) wanted.size = held.size;
  if (wanted.kind == Kind::floating && held.kind == Kind::floating) return;
  if (wanted.kind == Kind::integer && held.size < wanted.size) {
    // As in C, widening keeps the value, which the operand's own sign decides.
    wanted.size = held.size;
    wanted.is_signed = wanted.is_signed && held.is_signed;
  }
  const bool is_small_number = wanted.kind == Kind::pointer || arg.location == Location{Constant{}};
  if (held.size < wanted.size && is_small_number) wanted.size = held.size;
  if (held.size < wanted.size && !std::holds_alternative<Unavailable>(arg.location)) {
    arg.location = Unavailable{
        fmt::format("a {} does not fit the operand's {} bytes", type_name(wanted), held.size)};
  }

  if (auto* constant = std::get_if<Constant>(&arg.location)) {
    constant->value = extend(constant->value, wanted.size, wanted.is_signed);
  }
  if (wanted.kind != Kind::string) arg.length_index = arg.bound_index = std::nullopt;
  if (wanted.kind != held.kind) arg.source.reset();
  arg.type = wanted;
}

}  // namespace

void apply_signature(const Signature& signature, std::uint8_t word_size, Site& site) {
  for (std::size_t i = 0; i < std::min(signature.size(), site.args.size()); ++i) {
    if (!signature[i].name.empty()) {
      site.args[i].name = signature[i].name;
      site.args[i].written.clear();
    }
    if (signature[i].type) retype(site.args[i], *signature[i].type, word_size);
  }
  if (signature.size() > site.args.size()) {
    site.warnings.push_back(fmt::format("its signature names {}, and it has only {}",
                                        counted(signature.size(), "argument"), site.args.size()));
  }
  site.has_declared_types = site.has_signature = true;
  complete_names(site.args);
  bound_by_lengths(site.args);
}

}  // namespace sdt
