// The server of the tutorial. It answers made-up requests, and now and then one of them is slow.
//
//   server      serves until it is killed
//   server N    serves N requests
//
// Sleeping stands in for work. The functions are kept from being inlined, as larger ones would be.
#include <sdt/probe.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>

using namespace std::chrono_literals;

struct User {
  int id;
  std::string name;
};

struct Request {
  std::string path;
  const User* user;
};

std::mutex prices_mutex;
std::atomic<bool> has_begun_reload;

[[gnu::noinline]] void query(const char* table, int rows) {
  SDT_SPAN(db, query, table, rows);
  std::this_thread::sleep_for(rows * 100us);
}

[[gnu::noinline]] void look_up_price() {
  const std::lock_guard lock(prices_mutex);
  query("prices", 1);
}

[[gnu::noinline]] int handle(const Request& request) {
  SDT_SPAN(http, request, request.path);
  if (request.path == "/search") {
    query("products", 30);
  } else if (request.path == "/checkout") {
    look_up_price();
    query("orders", 5);
  } else {
    return 404;
  }
  return 200;
}

// The cause of the slow requests: it holds the lock for the whole of a long query.
[[gnu::noinline]] void reload_prices() {
  const std::lock_guard lock(prices_mutex);
  has_begun_reload = true;
  query("prices", 10000);
}

int main(int argc, char** argv) {
  const long limit = argc > 1 ? std::strtol(argv[1], nullptr, 10) : -1;
  const std::array<User, 3> users = {{{1, "ada"}, {2, "bob"}, {3, "eve"}}};
  const std::array paths = {"/search", "/checkout", "/search", "/favicon.ico"};
  if (argc == 1) std::cerr << "server: ready\n";
  for (long served = 0; served != limit; ++served) {
    std::thread reloader;
    if (served % 200 == 101) {
      has_begun_reload = false;
      reloader = std::thread(reload_prices);
      while (!has_begun_reload) std::this_thread::yield();
    }
    handle({paths[served % paths.size()], &users[served % users.size()]});
    if (reloader.joinable()) reloader.join();
  }
}
