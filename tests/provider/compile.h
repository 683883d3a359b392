// Building programs with markers at test time, and reading back their sites.
#pragma once

#include <string>
#include <vector>

#include "site/site.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {

using Lines = std::vector<std::string>;

// Our include directory, and warnings as errors.
Command strict_flags();

// Runs a compiler command, with strict_flags() before its own. Returns the output's path.
std::string build(const Scratch& scratch, const Command& compiler,
                  const std::string& output = "app");

std::vector<Site> sites_of(const std::string& path);

// "shop:add(user:int32, item:str)". A string's bound is shown as "str[4]" or "str[item_len]".
std::string declaration_of(const Site& site);
// Of every site that has no problem: sorted, without repeats.
Lines declarations_in(const std::string& path);

}  // namespace sdt::test
