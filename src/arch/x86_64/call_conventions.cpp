#include "arch/x86_64/call_conventions.h"

#include <algorithm>

#include "arch/x86_64/registers.h"

namespace sdt::x86_64 {
namespace {

using Way = Passing::Way;
using PlaceKind = CallPlace::Kind;

constexpr unsigned kResultRegister = 0;
constexpr unsigned kFirstVectorRegister = kXmm0;
constexpr unsigned kVectorArguments = Processor::kVectorArguments;

constexpr Passing kConceivable[] = {{Way::reference},
                                    {Way::memory},
                                    {},
                                    {.integers = 1},
                                    {.vectors = 1, .starts_in_vector = true},
                                    {.integers = 2},
                                    {.integers = 1, .vectors = 1},
                                    {.integers = 1, .vectors = 1, .starts_in_vector = true},
                                    {.vectors = 2, .starts_in_vector = true}};

bool fits_registers(const Passing& passing, const CallCursor& cursor) {
  return passing.way == Way::registers &&
         std::size_t{cursor.integers} + passing.integers <= kSystemVRegisters.size() &&
         unsigned{cursor.vectors} + passing.vectors <= kVectorArguments;
}

CallMove in_registers(const Passing& passing, CallCursor cursor) {
  CallMove move{{PlaceKind::nowhere}, cursor};
  if (passing.integers + passing.vectors == 0) return move;
  move.place = {.kind = PlaceKind::in_register,
                .number = passing.starts_in_vector ? kFirstVectorRegister + cursor.vectors
                                                   : kSystemVRegisters[cursor.integers],
                .is_whole = passing.integers + passing.vectors == 1};
  move.next.integers += passing.integers;
  move.next.vectors += passing.vectors;
  return move;
}

CallMove one_word(CallCursor cursor, bool is_vector, bool holds_address) {
  CallMove move = on_stack(cursor, 8, 8);
  if (!cursor.is_microsoft) {
    const Passing word{.integers = 1};
    if (fits_registers(word, cursor)) move = in_registers(word, cursor);
  } else if (cursor.integers < kMicrosoftRegisters.size()) {
    move.place = {PlaceKind::in_register, is_vector ? kFirstVectorRegister + cursor.integers
                                                    : kMicrosoftRegisters[cursor.integers]};
    ++move.next.integers;
  }
  move.place.holds_address = holds_address;
  return move;
}

bool fits_microsoft_word(const PassedType& type) {
  return type.size == 1 || type.size == 2 || type.size == 4 || type.size == 8;
}

bool is_floating(const PassedType& type) {
  return type.form == PassedType::Form::scalar && type.passings.front().starts_in_vector;
}

bool may_be(const PassedType& type, bool by_reference) {
  return type.passings.empty() ||
         std::any_of(type.passings.begin(), type.passings.end(), [&](const Passing& passing) {
           return (passing.way == Way::reference) == by_reference;
         });
}

// Every argument takes one word: itself if it has the size of an integer, or else its address.
std::vector<CallMove> microsoft_moves(const PassedType& type, CallCursor cursor) {
  const bool fits = fits_microsoft_word(type) || type.passings.empty();
  CallMove itself = one_word(cursor, is_floating(type), false);
  CallMove address = one_word(cursor, false, true);
  itself.is_surprise = !fits || !may_be(type, false);
  address.is_surprise = fits && !may_be(type, true);
  if (type.form == PassedType::Form::scalar && fits) {
    // GCC passes a half-precision number in an integer register.
    return {type.encoding == Encoding::binary16 ? one_word(cursor, false, false) : itself};
  }
  if (!fits) return {address};
  return itself.is_surprise ? std::vector{address, itself} : std::vector{itself, address};
}

// LLVM passes any vector by address, in as many parts as the registers of
// its target would need.
std::vector<CallMove> llvm_microsoft_vector_moves(const PassedType& type, CallCursor cursor) {
  std::vector<CallMove> moves{one_word(cursor, false, true)};
  CallMove in_parts = moves.front();
  in_parts.place.is_whole = false;
  for (std::uint64_t parts = 2; parts <= std::min<std::uint64_t>(type.size / 16, 4); ++parts) {
    in_parts.next = one_word(in_parts.next, false, true).next;
    if (parts != 3) moves.push_back(in_parts);
  }
  return moves;
}

CallMove as_two_words(CallCursor cursor) {
  CallMove move = one_word(cursor, false, false);
  move.place.is_whole = move.place.kind == PlaceKind::on_stack;
  move.next = one_word(move.next, false, false).next;
  return move;
}

CallMove through_hidden_argument(CallCursor cursor, bool is_surprise) {
  return {{PlaceKind::in_register, kResultRegister, true},
          one_word(cursor, false, false).next,
          is_surprise};
}

std::vector<CallMove> microsoft_result_moves(const PassedType& result, CallCursor cursor,
                                             bool is_by_llvm) {
  const bool fits = fits_microsoft_word(result) || result.passings.empty();
  const CallMove in_vector{{PlaceKind::in_register, kFirstVectorRegister}, cursor};
  const CallMove in_integer{{PlaceKind::in_register, kResultRegister}, cursor};
  const CallMove hidden = through_hidden_argument(cursor, false);
  if (result.encoding == Encoding::int128) return {in_vector};
  if (result.is_vector) {
    if (is_by_llvm || result.size == 16) return {in_vector};
    return fits ? std::vector{in_integer} : std::vector{hidden, in_vector};
  }
  if (result.form == PassedType::Form::scalar) {
    if (fits) return {is_floating(result) ? in_vector : in_integer};
    return {is_by_llvm ? in_vector : hidden};
  }
  std::vector<CallMove> moves;
  if (fits && may_be(result, false)) moves.push_back(in_integer);
  if (!fits || may_be(result, true)) moves.push_back(hidden);
  return moves;
}

}  // namespace

std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor,
                                   const Prototype& prototype) {
  if (cursor.is_microsoft) return microsoft_result_moves(result, cursor, prototype.is_by_llvm);
  std::vector<CallMove> moves;
  for (const auto& [passing, is_surprise] : candidates_for(result, kConceivable)) {
    if (passing.way == Way::memory || passing.way == Way::reference) {
      moves.push_back(through_hidden_argument(cursor, is_surprise));
      continue;
    }
    CallPlace place{PlaceKind::in_x87};
    if (passing.way == Way::registers) place = in_registers(passing, cursor).place;
    if (place.kind == PlaceKind::in_register && place.number < kFirstVectorRegister)
      place.number = kResultRegister;
    moves.push_back({place, cursor, is_surprise});
  }
  return moves;
}

std::vector<CallMove> argument_moves(const PassedType& type, CallCursor cursor,
                                     const Prototype& prototype) {
  if (cursor.is_microsoft) {
    if (!prototype.is_by_llvm) {
      // Past the registers, GCC gives an empty structure no room.
      const bool vanishes = type.is_empty() && fits_microsoft_word(type) &&
                            cursor.integers == kMicrosoftRegisters.size();
      if (vanishes) return {{{PlaceKind::nowhere}, cursor}};
    } else if (type.is_vector) {
      return llvm_microsoft_vector_moves(type, cursor);
    } else if (type.encoding == Encoding::binary128) {
      // Some releases use the next free vector register, which takes no other's turn.
      std::vector<CallMove> moves{one_word(cursor, false, true)};
      for (unsigned number = cursor.integers; number < kVectorArguments; ++number) {
        moves.push_back({{PlaceKind::in_register, kFirstVectorRegister + number}, cursor});
      }
      return moves;
    }
    return microsoft_moves(type, cursor);
  }
  if (type.encoding == Encoding::int128 && prototype.splits_int128) return {as_two_words(cursor)};
  std::vector<CallMove> moves;
  // What is not known may have any alignment, which only the first place on the stack is sure to
  // have.
  CallCursor unaligned = cursor;
  if (type.passings.empty() && cursor.stack != 0) unaligned.stack = CallCursor::kLost;
  const auto add = [&](CallMove move, bool is_surprise) {
    move.is_surprise = is_surprise;
    moves.push_back(move);
  };
  for (const auto& [passing, is_surprise] : candidates_for(type, kConceivable)) {
    if (passing.way == Way::reference) {
      add(one_word(cursor, false, true), is_surprise);
    } else if (fits_registers(passing, cursor)) {
      add(in_registers(passing, cursor), is_surprise);
    } else {
      add(on_stack(unaligned, type.size, type.alignment), is_surprise);
      if (type.alignment > 8) add(on_stack(cursor, type.size, 8), true);  // it is packed
    }
  }
  return moves;
}

}  // namespace sdt::x86_64
