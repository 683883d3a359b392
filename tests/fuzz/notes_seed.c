#include <sdt/probe.h>
#include <sdt/switch.h>

int seed(int count, const char* text, double ratio) {
  SDT_PROBE(seed, plain, count, text, ratio);
  SDT_PROBE_LAZY(seed, lazy, count + 1);
  return SDT_SWITCH(seed, extra) ? 1 : 0;
}
