#include "query/site_names.h"

#include <elf.h>

#include <algorithm>

#include "base/text.h"
#include "elf/variable_addresses.h"

namespace sdt {
namespace {

using Source = Field::Source;

TypedValue input_value(Field field, const ValueInfo& info) {
  return computed_value(
      info.source_type ? info.source_type : plain_type(info.type, info.enumerators),
      input_from(field, info.type));
}

const Variable* local_named(const Surroundings* surroundings, std::string_view name) {
  if (surroundings == nullptr) return nullptr;
  for (const Variable& local : surroundings->locals()) {
    if (local.name == name) return &local;
  }
  return nullptr;
}

bool is_taken_apart(const Expression& whole, const Expression& part) {
  const bool takes_apart = whole.kind == Expression::Kind::member ||
                           whole.kind == Expression::Kind::index ||
                           (whole.kind == Expression::Kind::unary && whole.word == "*");
  if (takes_apart && whole.operands.data() == &part) return true;
  return std::any_of(whole.operands.begin(), whole.operands.end(),
                     [&](const Expression& each) { return is_taken_apart(each, part); });
}

}  // namespace

const Surroundings* SiteNames::surroundings(bool insists) {
  if (values_.analysis == nullptr) return nullptr;
  if (insists && values_.site.kind == SiteKind::marker && values_.analysis->fetch_dwarf())
    values_.surroundings.reset();
  if (!values_.surroundings) values_.surroundings = values_.analysis->surroundings(values_.site);
  return values_.surroundings.get();
}

std::optional<TypedValue> SiteNames::find_lent(const Expression& part, Wanted wanted) const {
  const LentTerms& lent = values_.lent;
  for (std::uint16_t slot = 0;
       &part != &whole_ && role_ <= Role::end && slot < lent.terms->all.size(); ++slot) {
    const Term& term = lent.terms->all[slot];
    if (term.as_operand != wanted || term.name != part.text) continue;
    const auto info_in = [slot](const TermInfos* infos) {
      return infos != nullptr && (*infos)[slot] ? &*(*infos)[slot] : nullptr;
    };
    if (const ValueInfo* info = info_in(lent.start))
      return input_value({Source::start, slot}, *info);
    if (const ValueInfo* info = info_in(lent.entry))
      return input_value({Source::entry, slot}, *info);
    if (const ValueInfo* info =
            role_ != Role::end || lent.start != nullptr ? info_in(lent.during) : nullptr) {
      return input_value({role_ == Role::end ? Source::start : Source::during, slot}, *info);
    }
  }
  return std::nullopt;
}

TypedValue SiteNames::value_of(Field field, const Expression& part) {
  const ValueInfo info = values_.describe(field);
  const Formula formula = values_.formula(field);
  if (!formula) {
    const std::string obstacle = values_.obstacle(field);
    return obstacle.empty()
               ? input_value(field, info)
               : computed_value(plain_type(info.type), value_at(Unavailable{obstacle}, info.type));
  }
  const Argument& argument = values_.site.args[field.index];
  if (argument.source && !argument.bound_index && !argument.length_index &&
      !has_second_reading(argument))
    return *argument.source;
  // A marker's pointer has the type of the variable that it is named after.
  if (info.type.kind == Kind::pointer && values_.site.kind == SiteKind::marker &&
      part.text == argument.name && !argument.name.starts_with("arg") &&
      is_taken_apart(whole_, part)) {
    const Variable* local = local_named(surroundings(true), argument.name);
    if (local != nullptr && local->value.type->form == DataType::Form::pointer)
      return computed_value(local->value.type, formula);
  }
  return computed_value(plain_type(info.type), formula);
}

// Only the hit that it names can work it out; all others borrow it.
TypedValue SiteNames::find_qualified(const Expression& part, const Qualified& chain,
                                     Wanted wanted) {
  const bool is_this_hit = (chain.qualifier == "start" && role_ == Role::start) ||
                           (chain.qualifier == "end" && role_ == Role::end) ||
                           (chain.qualifier == "entry" && values_.site.kind == SiteKind::entry);
  const std::size_t column = whole_.text.find(part.text);
  if (!is_this_hit) throw ValueFault{.column = column, .unknown_name = part.text};
  const Expression rest = parse_expression(chain.rest);
  SiteNames own(values_, Role::call_entry, rest);
  try {
    return evaluate(rest, own, wanted);
  } catch (ValueFault& fault) {
    fault.column += column + part.text.size() - chain.rest.size();
    throw;
  }
}

std::optional<TypedValue> SiteNames::find(const Expression& part, Wanted wanted) {
  if (auto lent = find_lent(part, wanted)) return lent;
  if (const Field field = values_.find_named(part.text, role_); field != Field{})
    return value_of(field, part);
  // One that is taken apart is the variable of that name, which has members.
  for (const Argument& argument : values_.site.args) {
    if (has_second_reading(argument) && argument.written == part.text &&
        !is_taken_apart(whole_, part))
      return *argument.source;
  }
  const auto chain = qualified(part);
  if (!chain || (!chain->insists && values_.find_named(chain->qualifier, Role::single) != Field{}))
    return std::nullopt;
  // Outside a pair, a variable may well be called `start`.
  const bool is_of_pair = chain->qualifier == "start" || chain->qualifier == "end";
  if (is_of_pair && role_ != Role::start && role_ != Role::end) return std::nullopt;
  return find_qualified(part, *chain, wanted);
}

std::optional<TypedValue> SiteNames::find_in_source(const std::string& name) {
  const Formula thread_name = make_formula({.op = FormulaNode::Op::thread_name, .type = kText});
  if (name == "$comm") return computed_value(plain_type(kText), thread_name);
  const bool is_others = whole_.kind == Expression::Kind::name && role_ <= Role::end &&
                         values_.site.kind != SiteKind::line && values_.argument_names != nullptr &&
                         values_.argument_names->contains(name);
  const bool is_of_pair = name == "duration" && (role_ == Role::start || role_ == Role::end);
  if (is_others || is_of_pair || name.starts_with('$')) return std::nullopt;
  if (const Surroundings* source = surroundings(name != "comm")) {
    if (const Variable* local = local_named(source, name)) return local->value;
    if (const Variable* local =
            local_named(source, "&" + name)) {  // Go's, which has moved to the heap
      if (const TypeRef type = local->value.type->target())
        return value_in_memory(type, read_scalar(local->value));
    }
    if (auto global = source->global(name)) return global;
  }
  return name == "comm" ? std::optional(computed_value(plain_type(kText), thread_name))
                        : std::nullopt;
}

TypeRef SiteNames::type(std::string_view name) {
  const Surroundings* source = surroundings(true);
  return source != nullptr ? source->type(name) : nullptr;
}

// One in the site's own file can be named also once the process has ended.
Formula SiteNames::as_symbol(const Formula& address) {
  Formula marked = address;
  if (values_.analysis != nullptr) {
    std::uint64_t start = UINT64_MAX;
    std::uint64_t end = 0;
    for (const Segment& segment : values_.analysis->file()->segments()) {
      if (segment.type != PT_LOAD) continue;
      start = std::min(start, raw(segment.start));
      end = std::max(end, raw(segment.start) + segment.memory_size);
    }
    const Formula offset = operate(SDT_OP_SUBTRACT, address, module_address(LinkAddr{start}));
    marked = either(operate(SDT_OP_LESS | SDT_OP_UNSIGNED, offset, constant(end - start)),
                    operate(SDT_OP_ADD, offset, constant(start + kInOwnFile)), address);
  }
  return make_formula({.op = FormulaNode::Op::symbol, .type = kText, .left = marked});
}

}  // namespace sdt
