/* A small shop that serves made-up requests, with markers where an operator would want them.
 *
 *   shop        ten requests a second, until standard input closes
 *   shop N      N requests at full speed
 *
 * The requests are the same on every run.
 */
#include <errno.h>
#include <poll.h>
#include <sdt/probe.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { product_count = 5, user_count = 8, first_user = 1001, pause_ms = 100 };

struct product {
  const char* name;
  double price;
};

struct cart {
  int quantities[product_count];
};

static const struct product products[product_count] = {
    {"tea", 4.5}, {"coffee", 9.25}, {"mug", 12.0}, {"kettle", 39.5}, {"biscuits", 2.75}};
static struct cart carts[user_count];
static double revenue;

static unsigned draw(unsigned limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(state >> 33) % limit;
}

/* Stands in for a round trip to a database. */
static void query(const char* table, unsigned rows) {
  static volatile unsigned scanned;
  SDT_PROBE(shop, query__start, table);
  for (unsigned step = 0; step < rows * 500; step++) scanned = scanned + 1;
  SDT_PROBE(shop, query__done, table, rows);
}

/* Too slow to call for nobody, which is what SDT_PROBE_LAZY is for. */
static const char* describe(const struct cart* cart) {
  static char text[128];
  int length = 0;
  text[0] = '\0';
  for (int i = 0; i < product_count; i++) {
    if (cart->quantities[i] == 0) continue;
    length += snprintf(text + length, sizeof text - (size_t)length, "%s%d %s", length ? ", " : "",
                       cart->quantities[i], products[i].name);
  }
  return text;
}

static int search(void) {
  const unsigned rows = draw(40);
  query("products", rows);
  return rows == 0 ? 404 : 200;
}

static int add(int user, struct cart* cart) {
  const unsigned index = draw(product_count);
  const char* item = products[index].name;
  const int quantity = 1 + (int)draw(3);
  query("stock", 1);
  cart->quantities[index] += quantity;
  SDT_PROBE(shop, add, user, item, quantity);
  return 200;
}

static int checkout(int user, struct cart* cart) {
  int items = 0;
  double total = 0;
  for (int i = 0; i < product_count; i++) {
    items += cart->quantities[i];
    total += cart->quantities[i] * products[i].price;
  }
  if (items == 0) return 400;

  SDT_PROBE_LAZY(shop, cart, user, describe(cart));
  query("orders", (unsigned)items * 20);
  SDT_PROBE(shop, checkout, user, total, items);
  revenue += total;
  *cart = (struct cart){{0}};
  return 200;
}

static void serve(long id) {
  const unsigned customer = draw(user_count);
  const int user = first_user + (int)customer;
  const unsigned choice = draw(10);
  char path[16];
  snprintf(path, sizeof path, "/%s", choice < 3 ? "search" : choice < 7 ? "cart/add" : "checkout");

  SDT_PROBE(shop, request__start, id, user, path);
  const int status = choice < 3   ? search()
                     : choice < 7 ? add(user, &carts[customer])
                                  : checkout(user, &carts[customer]);
  SDT_PROBE(shop, request__done, id, path, status);
}

/* Waits a moment, and says whether standard input is still open. */
static bool pause_while_open(void) {
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  char ignored[256];
  return poll(&input, 1, pause_ms) <= 0 || read(STDIN_FILENO, ignored, sizeof ignored) > 0;
}

/* Shows what sdt-toggle and tracers do to the semaphore. */
static void report_listeners(void) {
  static bool was_enabled;
  const bool is_enabled = SDT_PROBE_ENABLED(shop, cart);
  if (is_enabled != was_enabled) printf("shop: shop:cart is %s\n", is_enabled ? "on" : "off");
  was_enabled = is_enabled;
}

static long serve_until_closed(void) {
  long served = 0;
  printf("shop: open, pid %ld\n", (long)getpid());
  do {
    report_listeners();
    serve(++served);
  } while (pause_while_open());
  return served;
}

static bool parse_count(const char* text, long* count) {
  char* end = NULL;
  errno = 0;
  *count = strtol(text, &end, 10);
  return end != text && *end == '\0' && errno == 0 && *count >= 0;
}

int main(int argc, char** argv) {
  long requests = 0;
  if (argc > 2 || (argc == 2 && !parse_count(argv[1], &requests))) {
    fputs("usage: shop [REQUESTS]\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (argc == 1) {
    requests = serve_until_closed();
  } else {
    for (long id = 0; id < requests; id++) serve(id + 1);
  }
  printf("shop: served %ld requests for a revenue of %.2f\n", requests, revenue);
  return 0;
}
