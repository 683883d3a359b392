/* A stand-in for SystemTap's <sys/sdt.h>, on top of <sdt/probe.h>: the same macros make markers
 * with named, typed arguments. Put this file's grandparent directory on the include path to use it.
 *
 *   STAP_PROBE, STAP_PROBEn, STAP_PROBEV, DTRACE_PROBE, DTRACE_PROBEn    in C, C++ and assembly
 *   STAP_PROBE_ASM, STAP_PROBE_ASM_TEMPLATE, STAP_PROBE_ASM_OPERANDS     inside an asm statement
 *
 * With _SDT_HAS_SEMAPHORES defined before this file, each marker's semaphore is the program's own
 * `unsigned short PROVIDER_NAME_semaphore`, in the section .probes.
 */

/* SystemTap's guard, so that whichever comes second gives way. */
#ifndef _SYS_SDT_H
#define _SYS_SDT_H 1

/* Programs test these for the format of the notes. */
#define _SDT_NOTE_NAME "stapsdt"
#define _SDT_NOTE_TYPE 3

#ifdef __ASSEMBLER__
#include "../../detail/compat_assembler.h"
#else
#pragma GCC system_header
#include "../../detail/compat_macros.h"
#endif

#define STAP_PROBEV(...) SDT_PRIVATE_COMPAT_PROBE(__VA_ARGS__)

#define STAP_PROBE(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE1(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE2(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE3(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE4(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE5(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE6(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE7(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE8(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE9(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE10(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE11(...) STAP_PROBEV(__VA_ARGS__)
#define STAP_PROBE12(...) STAP_PROBEV(__VA_ARGS__)

#define DTRACE_PROBE(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE1(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE2(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE3(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE4(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE5(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE6(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE7(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE8(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE9(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE10(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE11(...) STAP_PROBEV(__VA_ARGS__)
#define DTRACE_PROBE12(...) STAP_PROBEV(__VA_ARGS__)

#endif
