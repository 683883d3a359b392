// One argument of a site: where it lies, and what it means.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sdt {

struct Register {
  std::string_view name;   // as the kernel's pt_regs has it: "ax", "r8", "sp", "x0"
  std::uint8_t width = 8;  // the bytes that the operand names: 4 for %eax
  std::uint8_t shift = 0;  // the bits below them: 8 for %ah
  bool operator==(const Register&) const = default;
};

// anchor + displacement + base + index * scale, wrapping at the target's word size.
struct Address {
  enum class Anchor : std::uint8_t {
    none,
    module,          // the load bias: the displacement is a LinkAddr
    thread_pointer,  // on x86-64 the base of %fs, on i386 of %gs
  };
  Anchor anchor = Anchor::none;
  std::int64_t displacement = 0;
  std::optional<Register> base;
  std::optional<Register> index;
  std::uint8_t scale = 1;
  bool operator==(const Address&) const = default;
};

struct Unavailable {
  std::string reason;
  std::optional<std::uint8_t> vector_register;  // it is in this one, which only the agent sees
  bool operator==(const Unavailable&) const = default;
};
struct Constant {
  std::uint64_t value = 0;  // already cut to the argument's size and extended by its sign
  bool operator==(const Constant&) const = default;
};
struct InMemory {
  Address address;
  bool operator==(const InMemory&) const = default;
};
// The value is the address itself, as in `$table`.
struct AddressOf {
  Address address;
  bool operator==(const AddressOf&) const = default;
};

// What only an expression can say, as `8(%rsp)&$255` or `req->id`; see site/formula.h.
struct FormulaNode;
struct Formula {
  std::shared_ptr<const FormulaNode> node;

  const FormulaNode* operator->() const { return node.get(); }
  explicit operator bool() const { return node != nullptr; }
  bool operator==(const Formula& other) const;
};

// Symbols are resolved by now. Read `size` bytes from here, then extend them by `is_signed`.
using Location = std::variant<Unavailable, Constant, Register, InMemory, AddressOf, Formula>;

// How to show the bits. A `floating` of size 4 is a float, of size 8 a double.
enum class Kind : std::uint8_t { integer, boolean, pointer, floating, string };

// What more is known of an integer or a string.
enum class Look : std::uint8_t { plain, nanoseconds, bytes };

struct Type {
  Kind kind = Kind::integer;
  std::uint8_t size = 8;  // of the operand: for a string, of the pointer to it
  bool is_signed = false;
  Look look = Look::plain;
  bool operator==(const Type&) const = default;
};

// A number in memory that no Type describes. It is converted as it is read, to a double or a
// 64-bit integer, and cannot be read where it lies outside their range.
enum class Encoding : std::uint8_t { plain, binary16, x87, binary128, int128 };

struct TypedValue;

struct Argument {
  std::string spec;  // as the note spells it: "-4@%edi"
  std::string name;  // an identifier, unique in its site; "arg1", ... where none is known
  Type type;
  Location location;
  // A string with no NUL: the index of the argument that holds its length.
  std::optional<std::uint8_t> length_index;
  bool is_length = false;  // only there for another argument's sake
  // A string in a char array ends at its NUL or after this many bytes; 0 where there is no bound.
  std::uint16_t capacity = 0;
  Encoding encoding = Encoding::plain;
  // What may make the value mislead, for those who use it: a whole sentence, and a literal.
  std::string_view caveat;
  std::string written;  // as in the source, where that is no plain name: "req.id"
  // A string ends at its NUL, or after as many bytes as the argument with this index says.
  std::optional<std::uint8_t> bound_index;
  // Its type in the source, with all its parts. That keeps the DWARF open.
  std::shared_ptr<const TypedValue> source;
  bool operator==(const Argument&) const = default;
};

// "int8" ... "uint64", "bool", "ptr", "float", "double", "str", "bytes", "ns".
std::string_view type_name(Type type);
// The reverse. Pointers and strings get size 8, which apply_signature() corrects.
std::optional<Type> parse_type(std::string_view name);

// Whether a parameter called `length` is, by its name, the length of one called `text`.
bool names_length_of(std::string_view length, std::string_view text);
// Sets the bound_index of each string that has such an integer beside it.
void bound_by_lengths(std::vector<Argument>& args);

// Names what has no usable name "argN", from 1, and makes repeated names distinct.
void complete_names(std::vector<Argument>& args);

}  // namespace sdt
