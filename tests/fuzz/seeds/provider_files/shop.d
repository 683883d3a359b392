/* A provider with one of everything. */
#include <stdint.h>
#pragma D attributes Stable/Stable/Common provider shop name
#define Oid unsigned \
  int
typedef struct cart { int items[4]; } cart_t, *cart_p;

provider shop {
  probe checkout(Oid user, const char *key, size_t keylen, double total); // paid
#if defined(DEBUG) && DEBUG * 2 > 0x1
  probe audit(void (*check)(int), cart_t *cart) : (info_t *info);
#else
  probe fail(std::type_info *type, char name[8]);
#endif
# 20 "other.d"
  probe close(void);
};
