// The account that a command is to run as.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace sdt {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::vector<std::string> environment;  // HOME, USER and LOGNAME
};

// By name or number. Throws an Error if there is none, or if only root could become it.
User find_user(const std::string& name);

// For a child between fork and exec. False, with errno set, on failure.
[[nodiscard]] bool become(const User& user);

}  // namespace sdt
