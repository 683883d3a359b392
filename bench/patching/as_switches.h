/* Included before a source with markers, it makes each a guarded log call: behind a switch, or
 * with -DWITH_FLAG behind a global flag, or with -DWITH_NO_CHECK left out. */
#include <sdt/probe.h>
#include <sdt/switch.h>

#ifdef WITH_FLAG
bool logging;
#define IS_LOGGING(provider, name) __builtin_expect(logging, 0)
#elif defined(WITH_NO_CHECK)
#define IS_LOGGING(provider, name) false
#else
#define IS_LOGGING(provider, name) SDT_SWITCH(provider, name)
#endif

#undef SDT_PROBE
#define SDT_PROBE(provider, name, id, ...)                       \
  do {                                                           \
    if (IS_LOGGING(provider, name)) fprintf(stderr, "%d\n", id); \
  } while (0)
