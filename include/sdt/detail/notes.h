/* Private to <sdt/probe.h>: the assembly text of notes and semaphores.
 * docs/internals/marker-notes.md gives the formats.
 */
#ifndef SDT_PRIVATE_NOTES_H
#define SDT_PRIVATE_NOTES_H

#pragma GCC system_header

#include "machine.h"
#include "preprocessor.h"

/* An argument's code is its size in bytes, plus these. */
#define SDT_PRIVATE_SIGNED 0x10
#define SDT_PRIVATE_BOOL 0x20
#define SDT_PRIVATE_FLOAT 0x40
#define SDT_PRIVATE_BYTES_VIEW 0x60
#define SDT_PRIVATE_POINTER 0x80
#define SDT_PRIVATE_STRING 0xa0
#define SDT_PRIVATE_VIEW 0xc0
#define SDT_PRIVATE_BYTES 0xe0
#define SDT_PRIVATE_NANOSECONDS 0x100
#define SDT_PRIVATE_IS_VIEW(code) \
  (((code)&0xe0) == SDT_PRIVATE_VIEW || ((code)&0xe0) == SDT_PRIVATE_BYTES_VIEW)
/* One element is the old spelling of a flexible array member, so it is no bound. */
#define SDT_PRIVATE_CAPACITY(size) (((size) > 1 && (size) <= 0xffff) * (size)*0x100)

/* A site's head is its number of arguments, plus these, plus 256 times the size of its labels. */
#define SDT_PRIVATE_BEGINNING 0x10
#define SDT_PRIVATE_ENDING 0x20
#define SDT_PRIVATE_OPENING 0x50
#define SDT_PRIVATE_CLOSING 0x60
#define SDT_PRIVATE_HAS_KEY 0x80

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
  owner                                                                 \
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
#define SDT_PRIVATE_LABELS_SIZE(provider, name, ...) (int)sizeof(#provider " " #name)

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
  SDT_PRIVATE_NOTE(".note.stapsdt", ".asciz \"stapsdt\"\n", "8", "3",              \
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

#define SDT_PRIVATE_SITE_NOTE(head, fields)                              \
  SDT_PRIVATE_NOTE(".note.sdt.args", ".asciz \"sdt\"\n", "4", "0x20001", \
                   SDT_PRIVATE_ADDRESS "990b\n.uleb128 " head "\n" fields)
#define SDT_PRIVATE_TOKEN_FIELD ".asciz \"%[sdt_token]\"\n"

#define SDT_PRIVATE_TEXTS_NOTE(fields) SDT_PRIVATE_NOTE(".note.sdt.args", "", "0", "0x20002", fields)

/* clang-format on */

#endif
