// What the names in one expression mean at one site.
#pragma once

#include "query/site_values.h"
#include "value/evaluator.h"

namespace sdt {

class SiteNames final : public Environment {
 public:
  SiteNames(const SiteValues& values, Role role, const Expression& whole)
      : values_(values), role_(role), whole_(whole) {}

  std::optional<TypedValue> find(const Expression& part, Wanted wanted) override;
  std::optional<TypedValue> find_in_source(const std::string& name) override;
  TypeRef type(std::string_view name) override;
  Formula as_symbol(const Formula& address) override;

 private:
  [[nodiscard]] std::optional<TypedValue> find_lent(const Expression& part, Wanted wanted) const;
  TypedValue find_qualified(const Expression& part, const Qualified& chain, Wanted wanted);
  TypedValue value_of(Field field, const Expression& part);
  // Null in a recording. With `insists`, it is worth a download.
  const Surroundings* surroundings(bool insists);

  const SiteValues& values_;
  Role role_;
  const Expression& whole_;
};

}  // namespace sdt
