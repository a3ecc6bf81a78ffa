# shellcheck shell=bash
# The Debian 12 packages that each task of ./dev needs, and how they are installed.

declare -A packages=(
  [build]="g++ make cmake ninja-build pkg-config python3 openmpi-bin libopenmpi-dev libucx-dev libfabric-dev
           libhwloc-dev libscotch-dev libnuma-dev libboost-dev libboost-context-dev libcli11-dev libfmt-dev nlohmann-json3-dev libcereal-dev
           libpcg-cpp-dev libxxhash-dev libgtest-dev libgmock-dev libbenchmark-dev"
  [study]="python3-scipy python3-jinja2 python3-matplotlib"
  [test]="python3-pytest qemu-system-x86 busybox-static cpio xz-utils sparse libelf1 libkmod2
          iproute2 munge slurmctld slurmd slurm-client"
  [clang]="clang-19 mpich libmpich-dev"
  [aarch64]="g++-aarch64-linux-gnu qemu-user mpich"
  [simpy]="python3-simpy3"
  [slow]="git dpkg-dev file spin"
  [lint]="git clang-format clang-tidy shellcheck python3-venv"
)

# The tests start private copies of these daemons, so the system's own stay off.
daemons=(munge slurmctld slurmd)

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "dev: that needs root, and there is no sudo" >&2
    return 1
  fi
}

# Runs as root. Usage: apt_install "DAEMON..." PACKAGE...
apt_install() {
  set -euo pipefail
  local new_daemons=$1 policy=/usr/sbin/policy-rc.d
  shift
  if [[ -n $new_daemons && ! -e $policy ]]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod +x "$policy"
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
  for daemon in $new_daemons; do update-rc.d "$daemon" disable; done
}

# Usage: install_packages NEED...
install_packages() {
  local need package missing=() new_daemons=()
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian, so nothing is installed; docs/building.md lists what is needed" >&2
    return
  fi
  for need in "$@"; do
    for package in ${packages[$need]}; do
      if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
        missing+=("$package")
        if [[ " ${daemons[*]} " == *" $package "* ]]; then new_daemons+=("$package"); fi
      fi
    done
  done
  ((${#missing[@]} > 0)) || return 0

  echo "dev: installing ${missing[*]}" >&2
  as_root bash -c "$(declare -f apt_install); apt_install \"\$@\"" dev "${new_daemons[*]}" "${missing[@]}"
}
