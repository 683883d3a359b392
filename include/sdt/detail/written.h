/* Private to <sdt/probe.h>: from the arguments as they are written to their texts and values. */
#ifndef SDT_PRIVATE_WRITTEN_H
#define SDT_PRIVATE_WRITTEN_H

#pragma GCC system_header

#include "site.h"

/* clang-format off */

/* SDT_ARG and SDT_BYTES make a list in parentheses that is longer than any comma expression. */
#define SDT_PRIVATE_TAG(text, more_texts, values) \
  (~, ~, ~, ~, ~, ~, ~, ~, SDT_PRIVATE_TAGGED, text, more_texts, values)
#define SDT_PRIVATE_ARG(text, ...)                                \
  SDT_PRIVATE_TAG(text, (SDT_PRIVATE_ASK(MORE, __VA_ARGS__)),     \
                  (SDT_PRIVATE_NAMED_VALUES(text, __VA_ARGS__)))
#define SDT_PRIVATE_NAMED_VALUES(text, ...) \
  SDT_PRIVATE_JOIN(SDT_PRIVATE_FORM(__VA_ARGS__), _NAMED)(text, __VA_ARGS__)
#define SDT_PRIVATE_BYTES_ARG(text, pointer, size) \
  SDT_PRIVATE_TAG(text, (, ""), (SDT_PRIVATE_AS_BYTES(pointer), (size)))

/* SDT_PRIVATE_TAGGED or SDT_PRIVATE_PLAIN. */
#define SDT_PRIVATE_FORM(...) SDT_PRIVATE_FORM_(SDT_PRIVATE_OPEN __VA_ARGS__)
#define SDT_PRIVATE_FORM_(...) SDT_PRIVATE_FORM__(__VA_ARGS__, SDT_PRIVATE_PLAINS)
#define SDT_PRIVATE_FORM__(...) SDT_PRIVATE_NINTH(__VA_ARGS__)
#define SDT_PRIVATE_OPEN(...) __VA_ARGS__,
#define SDT_PRIVATE_NINTH(a, b, c, d, e, f, g, h, form, ...) form
#define SDT_PRIVATE_PLAINS                                                                     \
  SDT_PRIVATE_PLAIN, SDT_PRIVATE_PLAIN, SDT_PRIVATE_PLAIN, SDT_PRIVATE_PLAIN, SDT_PRIVATE_PLAIN, \
  SDT_PRIVATE_PLAIN, SDT_PRIVATE_PLAIN, SDT_PRIVATE_PLAIN, ~

#define SDT_PRIVATE_ASK(what, ...) \
  SDT_PRIVATE_JOIN(SDT_PRIVATE_FORM(__VA_ARGS__), _##what)(__VA_ARGS__)
#define SDT_PRIVATE_PLAIN_TEXTS(x) #x
#define SDT_PRIVATE_PLAIN_MORE(...)
#define SDT_PRIVATE_PLAIN_VALUES(x) x
#define SDT_PRIVATE_PLAIN_NAMED(text, ...) SDT_PRIVATE_IF_NAME_FITS(sizeof(text), (__VA_ARGS__))
#define SDT_PRIVATE_TAGGED_TEXTS(x) SDT_PRIVATE_TEXTS_IN x
#define SDT_PRIVATE_TAGGED_MORE(x) SDT_PRIVATE_MORE_IN x
#define SDT_PRIVATE_TAGGED_VALUES(x) SDT_PRIVATE_VALUES_IN x
#define SDT_PRIVATE_TAGGED_NAMED(text, x) SDT_PRIVATE_VALUES_IN x
#define SDT_PRIVATE_TEXTS_IN(a, b, c, d, e, f, g, h, form, text, more, values) text SDT_PRIVATE_UNWRAP more
#define SDT_PRIVATE_MORE_IN(a, b, c, d, e, f, g, h, form, text, more, values) SDT_PRIVATE_UNWRAP more
#define SDT_PRIVATE_VALUES_IN(a, b, c, d, e, f, g, h, form, text, more, values) SDT_PRIVATE_UNWRAP values

#define SDT_PRIVATE_NEXT_TEXTS(c, i, x) , SDT_PRIVATE_ASK(TEXTS, x)
#define SDT_PRIVATE_NEXT_VALUES(c, i, x) , SDT_PRIVATE_ASK(VALUES, x)

/* A site with the semaphore that SDT_PROBE_ENABLED tests. */
#define SDT_PRIVATE_WRITTEN(part, ...) \
  SDT_PRIVATE_WRITTEN_AS(part, SDT_PRIVATE_FIRST(__VA_ARGS__, ~), SDT_PRIVATE_SECOND(__VA_ARGS__, ~), __VA_ARGS__)
#define SDT_PRIVATE_WRITTEN_AS(part, provider, name, ...)                                    \
  SDT_PRIVATE_PART_SITE(part, SDT_PRIVATE_COUNT(__VA_ARGS__), SDT_PRIVATE_TAKE_KNOWN,        \
                        SDT_PRIVATE_OWN_SEMAPHORE(provider, name),                           \
                        (~, ~ SDT_PRIVATE_EACH(SDT_PRIVATE_NEXT_TEXTS, ~, __VA_ARGS__)),     \
                        provider, name SDT_PRIVATE_EACH(SDT_PRIVATE_NEXT_VALUES, ~, __VA_ARGS__))
#define SDT_PRIVATE_OWN_SEMAPHORE(provider, name) \
  SDT_PRIVATE_SEMAPHORE(provider, name) "\n"      \
  SDT_PRIVATE_DECLARE_SEMAPHORE(SDT_PRIVATE_SEMAPHORE(provider, name))

/* clang-format on */

#endif
