#include "process/user.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace sdt {
namespace {

const passwd* find_account(const std::string& name) {
  if (const passwd* account = ::getpwnam(name.c_str())) return account;
  const auto number = parse_unsigned(name);
  return number && *number < std::numeric_limits<uid_t>::max() ? ::getpwuid(*number) : nullptr;
}

std::vector<gid_t> groups_of(const std::string& name, gid_t primary) {
  std::vector<gid_t> groups;
  int count = 0;
  while (::getgrouplist(name.c_str(), primary, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

}  // namespace

User find_user(const std::string& name) {
  const passwd* account = find_account(name);
  if (account == nullptr) {
    throw UsageError({.subject = "--user",
                      .cause = fmt::format("there is no user '{}'", name),
                      .remedy = "`getent passwd` lists the names"});
  }
  if (::geteuid() != 0 && ::geteuid() != account->pw_uid) {
    throw Error({.subject = "--user",
                 .cause = fmt::format("only root can run a command as '{}'", name),
                 .remedy = "use sudo, or drop --user"});
  }
  const std::string login = account->pw_name;
  User user{.uid = account->pw_uid,
            .gid = account->pw_gid,
            .environment = {fmt::format("HOME={}", account->pw_dir), "USER=" + login,
                            "LOGNAME=" + login}};
  user.groups = groups_of(login, user.gid);
  return user;
}

bool become(const User& user) {
  if (::geteuid() != 0) return true;  // find_user() has seen to it that we are that user
  return ::setgroups(user.groups.size(), user.groups.data()) == 0 &&
         ::setresgid(user.gid, user.gid, user.gid) == 0 &&
         ::setresuid(user.uid, user.uid, user.uid) == 0;
}

}  // namespace sdt
