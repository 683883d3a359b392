#include "query/binder.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "query/fields.h"
#include "query/typed_test.h"

namespace sdt {
namespace {

constexpr std::size_t kProbesListed = 8;
constexpr std::size_t kMaskBits = 64;

Field find_argument(const Site& site, std::string_view name) {
  const std::size_t count = std::min(site.args.size(), kMaskBits);
  const auto field = [](std::size_t index) {
    return Field{Field::Source::argument, static_cast<std::uint8_t>(index)};
  };
  for (std::size_t i = 0; i < count; ++i) {
    if (site.args[i].name == name) return field(i);
  }
  const auto position = consume(name, "arg") ? parse_unsigned(name) : std::nullopt;
  return position && *position >= 1 && *position <= count ? field(*position - 1) : Field{};
}

// An argument hides `pid` and `tid`, which stay within reach as `$pid` and `$tid`. In a pair it is
// `duration` that hides an argument.
Field find_field(const Site& site, Role role, std::string_view name) {
  if (consume(name, "start.")) return role == Role::start ? find_argument(site, name) : Field{};
  if (consume(name, "end.")) return role == Role::end ? find_argument(site, name) : Field{};
  const bool is_built_in = consume(name, "$");
  if (name == "duration" && role != Role::single) {
    return {role == Role::end ? Field::Source::duration : Field::Source::absent};
  }
  if (const Field field = find_argument(site, name); !is_built_in && field != Field{}) return field;
  if (name == "pid") return {Field::Source::pid};
  if (name == "tid") return {Field::Source::tid};
  return {};
}

std::uint64_t argument_bits(const Site& site, Field field) {
  if (field.source != Field::Source::argument) return 0;
  const auto length = site.args[field.index].length_index;
  return std::uint64_t{1} << field.index | std::uint64_t{1} << length.value_or(field.index);
}

std::string wrong_type(const std::string& name, const Site& site, Field field,
                       std::string_view needed) {
  return fmt::format("'{}' of {} has type {}, and this needs {}", name, probe_name(site),
                     type_name(field_type(site, field)), needed);
}

}  // namespace

Binder::Binder(const Question& question) : question_(question) {
  for (const Comparison& comparison : question.filter.comparisons) {
    uses_.push_back({.flag = "--where", .name = comparison.name, .column = comparison.column});
  }
  for (const std::string& key : question.keys) uses_.push_back({.flag = "--by", .name = key});
  if (question.measure) {
    uses_.push_back({.flag = question.sums ? "--sum" : "--hist", .name = *question.measure});
  }
  if (!question.shown) return;
  for (const Shown& shown : *question.shown)
    uses_.push_back({.flag = "--show", .name = shown.name});
}

Binding Binder::bind(const Site& site, Role role) {
  Binding binding{.role = role};
  has_bound_ = true;
  if (!uses_.empty()) remember_arguments(site);
  auto use = uses_.begin();
  for (const Comparison& comparison : question_.filter.comparisons) {
    binding.tests.push_back(bind_test(comparison, *use++, site, role));
    binding.used_args |= argument_bits(site, binding.tests.back().field);
  }
  for (std::size_t i = 0; i < question_.keys.size(); ++i) {
    binding.keys.push_back(bind_key(*use++, site, role));
    binding.used_args |= argument_bits(site, binding.keys.back());
  }
  if (question_.measure) binding.measure = bind_measure(*use++, site, role);
  binding.used_args |= argument_bits(site, binding.measure);
  while (use != uses_.end()) {
    binding.shown.push_back(bind_key(*use++, site, role));
    binding.used_args |= argument_bits(site, binding.shown.back());
  }
  if (question_.answer == Question::Answer::events && !question_.shown) {
    const std::size_t count = site.args.size();
    binding.used_args = count >= kMaskBits ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
  }
  return binding;
}

Test Binder::bind_test(const Comparison& comparison, Use& use, const Site& site, Role role) {
  const Field field = find_field(site, role, use.name);
  const bool is_probe = field == Field{} && (use.name == "probe" || use.name == "$probe");
  if (field == Field{} && !is_probe) {
    record_lack(use, site);
    return {};
  }
  auto test = compile_test(comparison, is_probe ? Type{Kind::string} : field_type(site, field));
  if (!test) {
    const bool needs_text = std::holds_alternative<std::string>(comparison.literal);
    const bool needs_bits = comparison.op == Comparison::Op::has_bits;
    const auto* needed = needs_text ? "a string" : needs_bits ? "an integer" : "a number";
    record_lack(use, site,
                is_probe ? "'probe' is a string" : wrong_type(use.name, site, field, needed));
    return {};
  }
  record_found(use, site, field);
  if (is_probe) {
    // The answer is known now. The field only says that this site gives it.
    const bool result = passes(*test, {.text = probe_name(site)});
    return {.field = {Field::Source::pid}, .op = Test::Op::never, .negate = result};
  }
  test->field = field;
  return *test;
}

Field Binder::bind_key(Use& use, const Site& site, Role role) {
  const Field field = find_field(site, role, use.name);
  if (field == Field{}) {
    record_lack(use, site);
  } else {
    record_found(use, site, field);
  }
  return field;
}

Field Binder::bind_measure(Use& use, const Site& site, Role role) {
  const Field field = find_field(site, role, use.name);
  if (field_type(site, field).kind != Kind::string) return bind_key(use, site, role);
  record_lack(use, site, wrong_type(use.name, site, field, "a number"));
  return {};
}

void Binder::record_found(Use& use, const Site& site, Field field) {
  const Unavailable* unavailable = field.source == Field::Source::argument
                                       ? std::get_if<Unavailable>(&site.args[field.index].location)
                                       : nullptr;
  if (unavailable == nullptr) {
    use.has_fitted = true;
  } else if (use.misfit.empty()) {
    use.misfit = fmt::format("'{}' of {} cannot be read: {}", use.name, probe_name(site),
                             unavailable->reason);
  }
}

void Binder::record_lack(Use& use, const Site& site, std::string misfit) {
  if (use.lacking.empty()) use.lacking = probe_name(site);
  if (use.misfit.empty()) use.misfit = std::move(misfit);
}

void Binder::remember_arguments(const Site& site) {
  if (site.args.empty() || arguments_.size() > kProbesListed) return;
  auto& known = arguments_[probe_name(site)];
  if (site.args.size() > known.size()) known = site.args;
}

std::string Binder::what_exists(const std::string& wanted) const {
  if (wanted == "duration") return "a duration needs --latency END";
  std::vector<std::string> names = {"pid", "tid"};
  std::vector<std::string> probes;
  for (const auto& [probe, args] : arguments_) {
    std::vector<std::string> parameters;
    for (const Argument& arg : args) {
      if (arg.is_length) continue;
      names.push_back(arg.name);
      parameters.push_back(fmt::format("{}:{}", arg.name, type_name(arg.type)));
    }
    probes.push_back(fmt::format("{}({})", probe, join(parameters, ", ")));
  }
  if (probes.size() > kProbesListed) probes.back() = "...";
  probes.emplace_back(question_.pairs ? "pid, tid and duration" : "pid and tid");
  const auto near = near_names(wanted, names);
  const bool suggests = !near.empty() && near.front() != wanted;
  return (suggests ? "did you mean " + near.front() + "? There are " : "there are ") +
         join(probes, ", ");
}

std::optional<UsageError> Binder::unknown_name() const {
  for (const Use& use : uses_) {
    if (use.has_fitted) continue;
    const std::string unknown = fmt::format("no selected probe has an argument '{}'", use.name);
    return UsageError({.subject = use.flag,
                       .cause = use.misfit.empty() ? unknown : use.misfit,
                       .remedy = use.misfit.empty()
                                     ? what_exists(use.name)
                                     : "to change a kind, give -e a signature; " + what_exists(""),
                       .quote = use.flag == "--where" ? question_.filter.text : "",
                       .column = use.column});
  }
  return std::nullopt;
}

std::vector<std::string> Binder::gaps() const {
  std::vector<std::string> lines;
  // In a pair it is usual that only one side has a name.
  if (question_.pairs) return lines;
  for (const Use& use : uses_) {
    if (!use.has_fitted || use.lacking.empty() || use.flag == "--by" || use.flag == "--show")
      continue;
    lines.push_back(fmt::format(
        "{}: '{}' is missing or of another kind at some probes, such as {}; {}", use.flag, use.name,
        use.lacking, use.flag == "--where" ? "there the test is false" : "they are left out"));
  }
  return lines;
}

}  // namespace sdt
