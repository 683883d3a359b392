#include "query/shared_name.h"

namespace sdt {
namespace {

bool may_identify(const Argument& argument) {
  return !argument.is_length &&
         (argument.type.kind == Kind::integer || argument.type.kind == Kind::pointer);
}

}  // namespace

void SharedName::note_end(const Site& site) {
  end_probes_.insert(probe_name(site));
  for (const Argument& argument : site.args) {
    if (may_identify(argument)) names_at_ends_.insert(argument.name);
  }
}

Field SharedName::bind(const SiteValues& values, bool is_start) {
  // The time from one hit to the next is between different values.
  if (is_start && end_probes_.contains(probe_name(values.site))) return {};
  for (const Argument& argument : values.site.args) {
    if (!may_identify(argument)) continue;
    if (is_start && name_.empty() && names_at_ends_.contains(argument.name)) name_ = argument.name;
    if (argument.name == name_) return values.find_named(name_, Role::single);
  }
  return {};
}

}  // namespace sdt
