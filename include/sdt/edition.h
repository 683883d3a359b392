/* Swaps the code of a twin, which `sdt-edition twin` makes. C99 and C++11 on; link with -lsdt.
 *
 *   sdt_edition_swap("instrumented");      the calls to the hooks are back
 *   sdt_edition_swap("plain");             they are NOPs again
 *   SDT_EDITION=instrumented ./shop        the same, at start-up
 *
 * -DSDT_DISABLE compiles it away: no module is then a twin.
 */
#ifndef SDT_EDITION_H
#define SDT_EDITION_H

#include <errno.h>

#ifdef SDT_DISABLE

static __inline__ int sdt_edition_swap(const char* edition) {
  (void)edition;
  return -ENOENT;
}

static __inline__ const char* sdt_edition_strerror(int result) {
  return result == 0 ? "success" : "editions are compiled away by SDT_DISABLE";
}

#else

#ifdef __cplusplus
extern "C" {
#endif

/* Gives every twin in the process, program or library, the edition "plain" or "instrumented".
 * Switches keep their state. Returns 0, or a negative errno and changes nothing:
 *
 *   -EINVAL    no such edition
 *   -ENOENT    no loaded module is a twin
 *   -EBUSY     the code holds a tracer's probe or a breakpoint, which the swap would drop
 *   -ENODATA   a strip removed or moved the stored edition
 *   -EBADMSG   the stored edition is damaged
 *   -ENOTSUP   its format is newer than this library
 *   -ESTALE    the module's file is gone or replaced
 *
 * Any thread may call it while others run the code. It is not for signal handlers. */
__attribute__((visibility("default"))) int sdt_edition_swap(const char* edition);

/* The cause of a result of sdt_edition_swap, and its remedy. */
__attribute__((visibility("default"))) const char* sdt_edition_strerror(int result);

#ifndef SDT_EDITION_RUNTIME_
__attribute__((visibility("default"))) void sdt_edition_module_loaded_(void);

/* Keeps libsdt linked for SDT_EDITION, and lets a library that is opened late join the edition
 * that the process has chosen. */
__attribute__((constructor(101), no_instrument_function)) static void sdt_edition_join_(void) {
  sdt_edition_module_loaded_();
}
#endif

#ifdef __cplusplus
}
#endif

#endif /* SDT_DISABLE */

#endif /* SDT_EDITION_H */
