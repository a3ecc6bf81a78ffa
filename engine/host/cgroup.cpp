#include "engine/host/cgroup.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace tw::engine {
namespace {

namespace fs = std::filesystem;

/// The numbers that a file begins with; "max" ends them.
std::vector<double> numbers_in(const fs::path& path) {
  std::ifstream file(path);
  std::vector<double> numbers;
  for (double number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

void read_group(const fs::path& folder, CgroupLimits& limits) {
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) return;

  std::vector<double> quota = numbers_in(folder / "cpu.max");
  for (const char* name : {"cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    for (const double number : numbers_in(folder / name)) quota.push_back(number);
  }
  if (quota.size() == 2 && quota[0] > 0 && quota[1] > 0) limits.cpu.push_back({status.st_ino, quota[0] / quota[1]});

  std::vector<double> bytes;
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    for (const double number : numbers_in(folder / name)) bytes.push_back(number);
  }
  if (!bytes.empty()) limits.memory.push_back({status.st_ino, std::ranges::min(bytes)});
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    // Version 2 names no controllers. In a container only the top of the path may exist, and is the container's group.
    fs::path folder = root / "sys/fs/cgroup" / controllers;
    read_group(folder, limits);
    for (const fs::path& step : fs::path(group).relative_path()) read_group(folder /= step, limits);
  }
  return limits;
}

double share_of(const std::vector<SharedLimit>& mine, const std::vector<SharedLimit>& everyone) {
  double share = std::numeric_limits<double>::infinity();
  for (const SharedLimit& limit : mine) {
    const auto sharers = std::ranges::count(everyone, limit.owner, &SharedLimit::owner);
    share = std::min(share, limit.amount / static_cast<double>(sharers));
  }
  return share;
}

}  // namespace tw::engine
