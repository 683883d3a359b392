/* Switches: branches that cost one NOP until someone turns them on. C99 and C++11 on.
 *
 *   if (SDT_SWITCH(shop, audit)) audit(cart);
 *   SDT_PRINTF(shop, debug, "cart %d\n", id);
 *
 * Every switch starts off. There are three ways to turn one on:
 *
 *   SDT_ON=shop:audit,db:query ./shop       at start-up; nothing to link
 *   sdt-toggle -p PID -e shop:audit on      from outside; nothing to link
 *   sdt_switch_set("shop:audit", true);     from inside; link with -lsdt
 *
 * -DSDT_DISABLE compiles switches away. -DSDT_SWITCH_FLAGS makes them plain flags, as they are
 * on every architecture but x86-64 and AArch64.
 */
#ifndef SDT_SWITCH_H
#define SDT_SWITCH_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#ifdef SDT_DISABLE

#define SDT_SITE_IS_ON_(name) false

static __inline__ int sdt_switch_set(const char* pattern, bool on) {
  (void)pattern;
  (void)on;
  return 0;
}

#else

#include "detail/switch_site.h"
#include "detail/switch_start.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Turns on or off every switch that `pattern` matches, now and in libraries opened later; the
 * latest call that matches a switch wins. A pattern is PROVIDER:NAME or PROVIDER, with the
 * wildcards `*` and `?`, or several of these between commas.
 *
 * Returns how many sites matched, or a negative errno: -EINVAL for an empty pattern, -EBUSY where
 * a debugger's or tracer's breakpoint lies on a site, -EACCES where the code cannot be written,
 * -ERANGE where a site's code is out of a branch's reach, -ENOMEM. One site that fails does not
 * stop the others.
 *
 * Any thread may call it while others run the sites. It is not for signal handlers. */
__attribute__((visibility("default"))) int sdt_switch_set(const char* pattern, bool on);

#ifdef __cplusplus
}
#endif

#endif /* SDT_DISABLE */

/* Whether the switch is on. It orders no memory accesses. */
#define SDT_SWITCH(provider, name) SDT_SITE_IS_ON_(#provider ":" #name)

/* printf to standard error while the switch is on. Its arguments are evaluated only then, and
 * errno is left as it was. */
#define SDT_PRINTF(provider, name, ...)         \
  do {                                          \
    if (SDT_SITE_IS_ON_(#provider ":" #name)) { \
      const int sdt_errno_ = errno;             \
      (void)fprintf(stderr, __VA_ARGS__);       \
      errno = sdt_errno_;                       \
    }                                           \
  } while (0)

#endif /* SDT_SWITCH_H */
