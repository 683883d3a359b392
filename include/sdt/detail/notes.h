/* Private to <sdt/probe.h>: the assembly text of notes and semaphores. docs/markers.md gives the
 * formats.
 */
#ifndef SDT_PRIVATE_NOTES_H
#define SDT_PRIVATE_NOTES_H

#include "machine.h"
#include "preprocessor.h"

/* An argument's code is its size in bytes, plus these. */
#define SDT_PRIVATE_SIGNED 0x10
#define SDT_PRIVATE_BOOL 0x20
#define SDT_PRIVATE_FLOAT 0x40
#define SDT_PRIVATE_POINTER 0x80
#define SDT_PRIVATE_STRING 0xa0
#define SDT_PRIVATE_VIEW 0xc0
#define SDT_PRIVATE_IS_VIEW(code) (((code)&0xe0) == SDT_PRIVATE_VIEW)
/* One element is the old spelling of a flexible array member, so it is no bound. */
#define SDT_PRIVATE_CAPACITY(size) (((size) > 1 && (size) <= 0xffff) * (size)*0x100)

/* Toolchains from before 2021 lack the flag that saves a section from --gc-sections. */
#if defined(__has_attribute)
#if __has_attribute(__retain__)
#define SDT_PRIVATE_RETAIN "R"
#endif
#endif
#ifndef SDT_PRIVATE_RETAIN
#define SDT_PRIVATE_RETAIN ""
#endif

/* clang-format off */

/* "?" puts the note in its function's COMDAT group, so that they are discarded together. */
#define SDT_PRIVATE_NOTE(section, owner, owner_size, type, description) \
  ".pushsection " section ", \"?\", \"note\"\n"                         \
  ".balign 4\n"                                                         \
  ".4byte " owner_size ", 992f - 991f, " type "\n"                      \
  ".asciz \"" owner "\"\n"                                              \
  "991:\n"                                                              \
  description                                                           \
  "992: .balign 4\n"                                                    \
  ".popsection\n"

/* Defines `symbol` once in a module, however many files and sites ask for it. */
#define SDT_PRIVATE_ONCE(symbol, section, flags, group, alignment, content)     \
  ".ifndef " symbol "\n"                                                        \
  ".pushsection " section ", \"" flags "G\", \"progbits\", " group ", comdat\n" \
  ".balign " alignment "\n"                                                     \
  ".weak " symbol "\n"                                                          \
  ".hidden " symbol "\n"                                                        \
  symbol ": " content "\n"                                                      \
  ".size " symbol ", . - " symbol "\n"                                          \
  ".popsection\n"                                                               \
  ".endif\n"

/* The base is shared with <sys/sdt.h>, whose copy may be the one that the linker keeps. So what
 * saves it from --gc-sections is a reference from a retained section, not a flag of its own.
 */
#define SDT_PRIVATE_BASE                                                                    \
  SDT_PRIVATE_ONCE("_.stapsdt.base", ".stapsdt.base", "a", ".stapsdt.base", "1", ".space 1") \
  SDT_PRIVATE_ONCE("sdt_base_anchor", ".rodata.sdt_base_anchor", "a" SDT_PRIVATE_RETAIN,    \
                   "sdt_base_anchor", "4", ".4byte _.stapsdt.base - .")

/* The kernel raises a semaphore in the first writable mapping of its file page. Unless .probes
 * starts a page, with lld and mold that is the RELRO segment's copy, which nobody reads.
 */
#define SDT_PRIVATE_PROBES_ANCHOR                                                        \
  SDT_PRIVATE_ONCE("sdt_probes_anchor", ".probes", "aw" SDT_PRIVATE_RETAIN,              \
                   "sdt_probes_anchor", SDT_PRIVATE_PAGE, ".2byte 0")

#define SDT_PRIVATE_SEMAPHORE(provider, name) "sdt_semaphore." #provider "." #name

#define SDT_PRIVATE_DEFINE_SEMAPHORE(symbol) \
  SDT_PRIVATE_PROBES_ANCHOR                  \
  SDT_PRIVATE_ONCE(symbol, ".probes", "aw", symbol, "2", ".2byte 0")

/* Where no code in the module tests the semaphore, nothing defines it and the note holds 0. */
#define SDT_PRIVATE_DECLARE_SEMAPHORE(symbol) ".weak " symbol "\n.hidden " symbol "\n"

#define SDT_PRIVATE_LABELS(provider, name) ".asciz \"" #provider "\"\n.asciz \"" #name "\"\n"

/* gold refuses to link a note whose function --gc-sections has dropped. A section of this name is a
 * root for gold alone, so it keeps the function as GNU ld does, and other linkers still drop it.
 */
#define SDT_PRIVATE_KEEP_SITE_FOR_GOLD                         \
  ".pushsection .gcc_except_table.sdt, \"a?\", \"progbits\"\n" \
  ".balign 4\n"                                                \
  ".4byte 990b - .\n"                                          \
  ".popsection\n"

/* The standard note, for the instruction at label 990. */
#define SDT_PRIVATE_STAPSDT_NOTE(semaphore, labels, operands)             \
  SDT_PRIVATE_NOTE(".note.stapsdt", "stapsdt", "8", "3",                  \
                   SDT_PRIVATE_ADDRESS "990b, _.stapsdt.base, " semaphore "\n" \
                   labels                                                 \
                   operands                                               \
                   ".byte 0\n")                                           \
  SDT_PRIVATE_KEEP_SITE_FOR_GOLD                                          \
  SDT_PRIVATE_BASE

/* " -4@": what comes before an operand's place. `code` is an assembler expression. */
#define SDT_PRIVATE_OPERAND_SIZE(index, code)                             \
  ".if " index "\n.ascii \" \"\n.endif\n"                                 \
  ".if " code " & " SDT_PRIVATE_TEXT(SDT_PRIVATE_SIGNED) "\n.ascii \"-\"\n.endif\n" \
  ".byte 48 + (" code " & 15)\n"                                          \
  ".ascii \"@\"\n"

/* A site's names are notes of their own, which find it by this key. An address would not do: the
 * compiler may move or copy each asm statement on its own.
 */
#define SDT_PRIVATE_KEY(serial, labels) \
  ".4byte " SDT_PRIVATE_TEXT(__LINE__) ", " SDT_PRIVATE_TEXT(serial) "\n" labels

#define SDT_PRIVATE_KINDS_NOTE(key, codes) \
  SDT_PRIVATE_NOTE(".note.sdt.args", "sdt", "4", "0x10001", SDT_PRIVATE_ADDRESS "990b\n" key codes)

#define SDT_PRIVATE_NAME_NOTE(key, index, text) \
  SDT_PRIVATE_NOTE(".note.sdt.args", "sdt", "4", "0x10002", key ".byte " #index "\n" text "\n")

/* clang-format on */

#endif
