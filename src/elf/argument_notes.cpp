#include "elf/argument_notes.h"

#include <algorithm>

#include "base/text.h"
#include "elf/encoded_reader.h"

namespace sdt {
namespace {

// A note's type is its format's version in the high half, and what it holds in the low.
constexpr std::uint32_t kKindsNote = 0x10001;
constexpr std::uint32_t kNameNote = 0x10002;
constexpr std::uint32_t kSiteNote = 0x20001;
constexpr std::uint32_t kTextsNote = 0x20002;
constexpr std::size_t kMostDeclaredArguments = 12;

// Bits of a site's head.
constexpr std::uint64_t kIsStart = 0x10;
constexpr std::uint64_t kIsEnd = 0x20;
constexpr std::uint64_t kHasToken = 0x40;
constexpr std::uint64_t kHasKey = 0x80;

struct SiteKey {
  std::string_view bytes;
  std::string_view provider;
  std::string_view name;
};

SiteKey read_site_key(ByteReader& reader) {
  const auto start = as_text(reader.rest());
  reader.take(8);
  SiteKey key;
  key.provider = reader.c_string();
  key.name = reader.c_string();
  key.bytes = start.substr(0, start.size() - reader.rest().size());
  return key;
}

// Sizes and signs may differ: those come from each site's own stapsdt note.
void fold(Declaration& kept, const Declaration& other) {
  if (kept.args.size() != other.args.size()) kept.is_ambiguous = true;
  for (std::size_t i = 0; i < kept.args.size() && !kept.is_ambiguous; ++i) {
    if (kept.args[i].code >> 5 != other.args[i].code >> 5) kept.is_ambiguous = true;
    if (kept.args[i].text != other.args[i].text) kept.args[i].text.clear();
  }
}

// The key and the texts, if it is such a note.
std::optional<std::pair<std::uint64_t, std::string_view>> texts_in(const Note* note) {
  if (note == nullptr || !note->owner.empty() || note->type != kTextsNote) return std::nullopt;
  EncodedReader reader(note->description, {});
  const std::uint64_t key = reader.leb128();
  return std::pair(key, as_text(reader.rest()));
}

// Eight numbers of four characters each.
std::string read_packed_text(EncodedReader& reader) {
  std::string text;
  for (int quad = 0; quad < 8; ++quad) {
    for (std::uint64_t bits = reader.leb128() & UINT32_MAX; bits != 0; bits >>= 8) {
      text += static_cast<char>(bits);
    }
  }
  return text;
}

}  // namespace

ArgumentNotes::ArgumentNotes(const Notes& notes, Machine machine) : machine_(machine) {
  bool is_damaged = notes.is_damaged;
  bool has_newer = false;
  Names names;
  Texts texts;
  for (const Note& note : notes.notes) {
    if (const auto found = texts_in(&note)) {
      const auto [entry, is_new] = texts.insert(*found);
      if (!is_new && entry->second != found->second) entry->second.reset();
    }
    if (note.owner != "sdt") continue;
    if (note.type == kNameNote && !read_name(note.description, names)) is_damaged = true;
    if (note.type >> 16 > kSiteNote >> 16) has_newer = true;
  }
  const Note* previous = nullptr;
  for (const Note& note : notes.notes) {
    if (note.owner == "sdt") {
      if (note.type == kKindsNote && !read_kinds(note.description, names)) is_damaged = true;
      if (note.type == kSiteNote && !read_site(note.description, previous, texts))
        is_damaged = true;
    }
    previous = &note;
  }
  const auto by_place = [](const Placed& a, const Placed& b) { return a.place < b.place; };
  if (!std::is_sorted(by_place_.begin(), by_place_.end(), by_place)) {
    std::stable_sort(by_place_.begin(), by_place_.end(), by_place);
  }
  if (is_damaged) {
    warnings_.emplace_back(
        "a note in .note.sdt.args is malformed, so some arguments lack their names and types; "
        "rebuild the file, or give a signature with -e");
  }
  if (has_newer) {
    warnings_.emplace_back(
        "some arguments' names and types are in a newer format; update sdt to read them");
  }
}

bool ArgumentNotes::read_name(Bytes description, Names& names) const {
  ByteReader reader(description, machine_.big_endian);
  const auto key = read_site_key(reader);
  const auto index = reader.number(1);
  if (!reader.ok()) return false;
  const std::string_view text = as_text(reader.rest());
  const auto name = plain_argument_name(text.substr(0, text.find('\0')));
  const auto [entry, is_new] = names.try_emplace({key.bytes, index}, name);
  // Two source files can make the same key; then neither name can be trusted.
  if (!is_new && entry->second != name) entry->second = {};
  return true;
}

bool ArgumentNotes::read_kinds(Bytes description, const Names& names) {
  ByteReader reader(description, machine_.big_endian);
  const LinkAddr address{reader.number(machine_.word_size)};
  const auto key = read_site_key(reader);
  const auto count = reader.rest().size() / 4;
  if (!reader.ok() || reader.rest().size() % 4 != 0 || count > kMostDeclaredArguments) return false;

  Declaration declaration;
  declaration.args.resize(count);
  for (std::size_t index = 0; index < count; ++index) {
    declaration.args[index].code = reader.number(4);
    const auto name = names.find({key.bytes, index});
    if (name != names.end()) declaration.args[index].text = name->second;
  }
  const auto [entry, is_new] = by_labels_.try_emplace({address, key.provider, key.name});
  if (is_new) {
    entry->second = std::move(declaration);
  } else {
    fold(entry->second, declaration);
  }
  return true;
}

bool ArgumentNotes::read_site(Bytes description, const Note* previous, const Texts& texts) {
  ByteReader start(description, machine_.big_endian);
  const LinkAddr address{start.number(machine_.word_size)};
  EncodedReader reader(start.rest(), {});
  const std::uint64_t head = reader.leb128();
  const std::size_t count = head & 15;
  if (count > kMostDeclaredArguments) return false;

  std::string_view keyed;
  if ((head & kHasKey) != 0) {
    // The compiler may have moved or copied a site away from its texts.
    const std::uint64_t key = reader.leb128();
    if (const auto adjacent = texts_in(previous); adjacent && adjacent->first == key) {
      keyed = adjacent->second;
    } else if (const auto found = texts.find(key); found != texts.end()) {
      keyed = found->second.value_or("");
    }
  }
  Declaration declaration;
  declaration.args.resize(count);
  for (Declaration::Parameter& arg : declaration.args) {
    arg.code = reader.leb128();
    arg.text =
        (head & kHasKey) != 0 ? std::string(take_field(keyed, '\0')) : read_packed_text(reader);
  }
  if ((head & kIsStart) != 0) declaration.half = Declaration::Half::start;
  if ((head & kIsEnd) != 0) declaration.half = Declaration::Half::end;
  if ((head & kHasToken) != 0) declaration.token = reader.text();
  if (!reader.ok() || !reader.at_end()) return false;
  by_place_.push_back({{address, head >> 8}, std::move(declaration)});
  return true;
}

const Declaration* ArgumentNotes::next_for(LinkAddr recorded, std::string_view provider,
                                           std::string_view name) {
  if (const auto found = by_labels_.find({recorded, provider, name}); found != by_labels_.end()) {
    return &found->second;
  }
  const std::pair place(recorded, provider.size() + name.size() + 2);
  const auto next =
      std::partition_point(by_place_.begin(), by_place_.end(), [&](const Placed& each) {
        return each.place < place || (each.place == place && each.is_taken);
      });
  if (next == by_place_.end() || next->place != place) return nullptr;
  next->is_taken = true;
  return &next->declaration;
}

}  // namespace sdt
