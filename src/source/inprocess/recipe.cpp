#include "source/inprocess/recipe.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <optional>

namespace sdt::inprocess {
namespace {

constexpr std::size_t kMostSteps = 63;  // a word has a bit for each, and SDT_READS_FORBIDDEN
constexpr std::size_t kMostStrings = 12;
constexpr std::uint32_t kStackCopySize = 64 << 10;
constexpr std::size_t kStackPreambleWords = 1 + SDT_REGISTERS + 1;

constexpr std::size_t in_words(std::size_t bytes) { return (bytes + 7) / 8; }

// One byte more than is kept shows that the string goes on.
constexpr std::uint32_t bytes_to_copy(std::uint32_t string_size) { return string_size + 1; }

constexpr std::size_t stack_record_size() { return 8 * (kStackPreambleWords + 1) + kStackCopySize; }

std::optional<std::uint8_t> dwarf_number(const Register& name) {
  static constexpr std::array<std::string_view, SDT_REGISTERS> kNames = {
      "ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
      "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};
  const auto* found = std::find(kNames.begin(), kNames.end(), name.name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<std::uint8_t>(found - kNames.begin());
}

bool set_register(const std::optional<Register>& name, std::uint8_t& number) {
  const auto found = name ? dwarf_number(*name) : std::optional<std::uint8_t>(SDT_NONE);
  number = found.value_or(SDT_NONE);
  return found.has_value();
}

bool set_address(const Address& address, sdt_step& step) {
  step.displacement = static_cast<std::uint64_t>(address.displacement);
  step.scale = address.scale;
  if (address.anchor == Address::Anchor::thread_pointer) step.flags |= SDT_STEP_THREAD;
  for (const auto& part : {address.base, address.index}) {
    if (part && part->width == 4) step.flags |= SDT_STEP_NARROW;
  }
  return set_register(address.base, step.base) && set_register(address.index, step.index);
}

// The function's own frame, or a variable of its module.
bool cannot_fault(const Address& address, std::uint8_t size, const ElfFile* file) {
  if (address.index) return false;
  if (address.base) {
    return address.anchor == Address::Anchor::none && address.base->name == "sp" &&
           address.base->width == 8 && address.displacement >= -128 && address.displacement < 4096;
  }
  if (address.anchor != Address::Anchor::module || file == nullptr) return false;
  const LinkAddr start{static_cast<std::uint64_t>(address.displacement)};
  const Segment* segment = file->load_segment_at(start);
  return segment && (segment->flags & PF_R) != 0 &&
         segment == file->load_segment_at(start + (size - 1));
}

bool is_length_of_any(const Site& site, std::size_t argument) {
  return std::any_of(site.args.begin(), site.args.end(),
                     [&](const Argument& each) { return each.length_index == argument; });
}

// Takes a length and that many bytes off the front of `rest`.
std::optional<Bytes> take_counted(std::span<const std::uint64_t>& rest, std::size_t limit) {
  if (rest.empty() || rest[0] > limit || in_words(rest[0]) >= rest.size()) return std::nullopt;
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(rest.data() + 1), rest[0]);
  rest = rest.subspan(1 + in_words(rest[0]));
  return bytes;
}

}  // namespace

std::size_t max_record_size(const Question& question) {
  return sizeof(sdt_record) + 8 * (kMostSteps + 1) +
         kMostStrings * 8 * (1 + in_words(bytes_to_copy(question.string_size))) +
         (question.stack ? stack_record_size() : 0);
}

Recipe::Recipe(const SitePlan& plan, const Question& question, const ElfFile* file)
    : plan_(&plan), string_size_(question.string_size) {
  header_.site = raw(plan.id);
  if (question.only_counts_sites() && header_.site < SDT_COUNTERS) header_.flags = SDT_RECIPE_COUNT;
  if (question.answer == Question::Answer::events || question.pairs) {
    header_.flags |= SDT_RECIPE_TIME;
  }
  for (std::size_t i = 0; i < plan.site.args.size() && i < kMostSteps; ++i) {
    if ((plan.binding->used_args >> i & 1) != 0) add_step(i, file);
  }
  std::size_t size = sizeof(sdt_record) + 8 * steps_.size();
  bool plain = true;
  for (Step& each : steps_) {
    const Argument& argument = plan.site.args[each.argument];
    if (argument.type.kind == Kind::string) add_string(each, argument);
    if (each.step.string_limit > 0) size += 8 * (1 + in_words(each.step.string_limit));
    plain =
        plain && std::holds_alternative<Register>(argument.location) && each.step.string_limit == 0;
  }
  if (question.stack && plan.binding->role != Role::end) {
    header_.stack_size = kStackCopySize;
    size += stack_record_size();
    plain = false;
  }
  if (plain) header_.flags |= SDT_RECIPE_PLAIN;
  header_.max_size = size + (plain ? 0 : 8);
  header_.step_count = steps_.size();
}

// Constants and what cannot be had need no step: decode() knows them.
void Recipe::add_step(std::size_t argument, const ElfFile* file) {
  const Argument& source = plan_->site.args[argument];
  if (source.type.size == 0 || source.type.size > 8) return;
  Step added{.step = {.base = SDT_NONE,
                      .index = SDT_NONE,
                      .length_step = SDT_NONE,
                      .size = source.type.size},
             .argument = static_cast<std::uint8_t>(argument),
             .kind = source.type.kind};
  if (source.type.is_signed && source.type.kind != Kind::string) added.step.flags = SDT_STEP_SIGNED;
  const Address* address = nullptr;
  if (const auto* in_register = std::get_if<Register>(&source.location)) {
    if (!set_register(*in_register, added.step.base)) return;
    added.step.shift = in_register->shift;
    added.step.size = std::min(source.type.size, in_register->width);
  } else if (const auto* in_memory = std::get_if<InMemory>(&source.location)) {
    address = &in_memory->address;
    added.step.load_size = source.type.size;
    if (cannot_fault(*address, added.step.load_size, file)) added.step.flags |= SDT_STEP_MAPPED;
  } else if (const auto* address_of = std::get_if<AddressOf>(&source.location)) {
    address = &address_of->address;
  } else if (const auto* constant = std::get_if<Constant>(&source.location)) {
    if (source.type.kind != Kind::string && !is_length_of_any(plan_->site, argument)) return;
    added.step.displacement = constant->value;
  } else {
    return;
  }
  if (address != nullptr && !set_address(*address, added.step)) return;
  added.is_in_module = address != nullptr && address->anchor == Address::Anchor::module;
  steps_.push_back(added);
}

void Recipe::add_string(Step& step, const Argument& argument) const {
  if (argument.length_index) {
    const auto length = std::find_if(steps_.begin(), steps_.end(), [&](const Step& other) {
      return other.argument == *argument.length_index;
    });
    if (length == steps_.end() || length->kind != Kind::integer) return;
    step.step.length_step = length - steps_.begin();
  }
  step.step.string_limit = bytes_to_copy(string_size_);
  if (argument.capacity > 0 && !argument.length_index) {
    step.step.string_limit = std::min<std::uint32_t>(step.step.string_limit, argument.capacity);
  }
  if ((plan_->binding->type_info_args >> step.argument & 1) != 0) {
    step.step.flags |= SDT_STEP_TYPE_INFO;
  }
}

std::vector<sdt_step> Recipe::steps(LoadBias bias) const {
  std::vector<sdt_step> loaded;
  for (const Step& each : steps_) {
    loaded.push_back(each.step);
    if (each.is_in_module) loaded.back().displacement += raw(bias);
  }
  return loaded;
}

bool Recipe::decode(std::span<const std::uint64_t> body, std::span<Value> values,
                    RecordedStack& stack) const {
  const std::size_t fixed_words = steps_.size() + (is_plain() ? 0 : 1);
  if (body.size() < fixed_words) return false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto* constant = std::get_if<Constant>(&plan_->site.args[i].location);
    values[i] =
        constant ? Value{.bits = constant->value} : Value{.state = Value::State::unreadable};
  }
  const std::uint64_t unreadable = is_plain() ? 0 : body[steps_.size()];
  std::span<const std::uint64_t> rest = body.subspan(fixed_words);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& each = steps_[i];
    Value& value = values[each.argument];
    // A plain record has whole registers.
    value = {.bits = is_plain() ? extend(body[i] >> each.step.shift, each.step.size,
                                         (each.step.flags & SDT_STEP_SIGNED) != 0)
                                : body[i]};
    if (each.step.string_limit > 0) {
      const auto text = take_counted(rest, each.step.string_limit);
      if (!text) return false;
      value.text = as_text(*text).substr(0, string_size_);
      if (text->size() > string_size_) value.state = Value::State::cut;
    }
    if (each.kind == Kind::string && each.step.string_limit == 0) {
      value.state = Value::State::unreadable;
    } else if ((unreadable >> i & 1) != 0) {
      const bool is_null = each.kind == Kind::string && value.bits == 0 && each.step.load_size == 0;
      const bool is_forbidden = (unreadable & SDT_READS_FORBIDDEN) != 0 && !is_null;
      value.state = is_forbidden ? Value::State::forbidden : Value::State::unreadable;
    }
  }
  if (header_.stack_size == 0) return rest.empty();

  if (rest.size() < kStackPreambleWords) return false;
  stack = {.image = rest[0], .registers = rest.subspan(1, SDT_REGISTERS + 1)};
  rest = rest.subspan(kStackPreambleWords);
  const auto bytes = take_counted(rest, header_.stack_size);
  stack.bytes = bytes.value_or(Bytes{});
  return bytes && rest.empty();
}

}  // namespace sdt::inprocess
