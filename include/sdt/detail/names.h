/* Private to <sdt/probe.h>: how the texts of a site's arguments get into its note.
 *
 *   SDT_PRIVATE_NAMES(serial, ~, ~, texts...)   statements before the site's own
 *   SDT_PRIVATE_NAMES_KEY(serial)               assembly in the note, before the arguments
 *   SDT_PRIVATE_NAME_FIELD(serial, i)           the same after the code of argument i
 *
 * An argument may hold any characters, so its text cannot be part of an asm that has operands. The
 * compiler may move or copy each asm on its own, so they find each other by line and serial number.
 */
#ifndef SDT_PRIVATE_NAMES_H
#define SDT_PRIVATE_NAMES_H

#pragma GCC system_header

#include "notes.h"

/* clang-format off */

#ifdef __clang__

/* Without operands, an asm's text is taken as it stands. */
#define SDT_PRIVATE_NAMES(serial, ...)                                              \
  SDT_PRIVATE_JOIN(SDT_PRIVATE_IF_ANY_, SDT_PRIVATE_HAS_ANY(__VA_ARGS__))(          \
      __asm__(SDT_PRIVATE_TEXTS_NOTE(SDT_PRIVATE_NAMES_KEY(serial)                  \
                                     SDT_PRIVATE_EACH(SDT_PRIVATE_NAME, ~, __VA_ARGS__)));)
#define SDT_PRIVATE_HAS_ANY(...) \
  SDT_PRIVATE_COUNT_(__VA_ARGS__, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, ~)
#define SDT_PRIVATE_IF_ANY_0(statement)
#define SDT_PRIVATE_IF_ANY_1(statement) statement
#define SDT_PRIVATE_NAME(c, i, text) ".asciz " #text "\n"
#define SDT_PRIVATE_NAMES_KEY(serial) \
  ".uleb128 " SDT_PRIVATE_TEXT(__LINE__) " * 61 + " #serial "\n"
#define SDT_PRIVATE_NAME_FIELD(serial, i)
#define SDT_PRIVATE_NAMES_FLAG SDT_PRIVATE_HAS_KEY

#else

/* GCC acts on "%[" in any asm's text. So the characters go in as operands, of which there can be 30,
 * and wait in assembler symbols, four to each. Without optimisation, C folds nothing wider.
 */
#define SDT_PRIVATE_NAMES(serial, ...) SDT_PRIVATE_EACH(SDT_PRIVATE_NAME, serial, __VA_ARGS__)
#define SDT_PRIVATE_NAME(serial, i, text) \
  SDT_PRIVATE_NAME_(SDT_PRIVATE_NAME_SYMBOL(serial, i), text)
#define SDT_PRIVATE_NAME_(symbol, text)                                                       \
  SDT_PRIVATE_ASM(SDT_PRIVATE_QUAD(symbol "0", 0, 1, 2, 3) SDT_PRIVATE_QUAD(symbol "1", 4, 5, 6, 7) \
                  SDT_PRIVATE_QUAD(symbol "2", 8, 9, 10, 11) SDT_PRIVATE_QUAD(symbol "3", 12, 13, 14, 15) \
                  SDT_PRIVATE_QUAD(symbol "4", 16, 17, 18, 19) SDT_PRIVATE_QUAD(symbol "5", 20, 21, 22, 23) \
                  SDT_PRIVATE_QUAD(symbol "6", 24, 25, 26, 27) symbol "7 = (-%n28 & 255) + (-%n29 & 255) * 256" \
                  :                                                                           \
                  : SDT_PRIVATE_TEN_CHARS(text "\0\0\0\0\0\0\0\0\0", ),                       \
                    SDT_PRIVATE_TEN_CHARS(text "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 1),  \
                    SDT_PRIVATE_TEN_CHARS(text "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 2));
#define SDT_PRIVATE_QUAD(symbol, a, b, c, d) \
  symbol " = (-%n" #a " & 255) + (-%n" #b " & 255) * 256 + (-%n" #c " & 255) * 65536 + (-%n" #d " & 255) * 16777216\n"
#define SDT_PRIVATE_TEN_CHARS(s, t)                                            \
  "n"(s[t##0]), "n"(s[t##1]), "n"(s[t##2]), "n"(s[t##3]), "n"(s[t##4]),        \
  "n"(s[t##5]), "n"(s[t##6]), "n"(s[t##7]), "n"(s[t##8]), "n"(s[t##9])
#define SDT_PRIVATE_NAME_SYMBOL(serial, i) ".Lsdt" SDT_PRIVATE_TEXT(__LINE__) "_" #serial "_" #i "_"
#define SDT_PRIVATE_NAMES_KEY(serial)
#define SDT_PRIVATE_NAME_FIELD(serial, i) SDT_PRIVATE_NAME_FIELD_(SDT_PRIVATE_NAME_SYMBOL(serial, i))
/* RISC-V's assembler takes one number to a line. */
#define SDT_PRIVATE_NAME_FIELD_(symbol) \
  ".irp sdt_quad, 0, 1, 2, 3, 4, 5, 6, 7\n.uleb128 " symbol "\\sdt_quad\n.endr\n"
#define SDT_PRIVATE_NAMES_FLAG 0

#endif

/* clang-format on */

#endif
