# shellcheck shell=bash disable=SC2034
# The Debian 12 packages that each job needs, and their installation. Sourced by ./dev.

# clang compiles the BPF program.
BUILD_TOOLS=(g++ clang cmake ninja-build pkgconf)
LIBRARIES=(libboost-program-options-dev libbpf-dev libcapstone-dev libdebuginfod-dev libdw-dev
  libelf-dev libfmt-dev libiberty-dev liblzma-dev libzstd-dev libzydis-dev nlohmann-json3-dev
  zlib1g-dev)
BUILD_PACKAGES=("${BUILD_TOOLS[@]}" "${LIBRARIES[@]}")
# What builds for AArch64 on another processor, and runs the result.
CROSS_PACKAGES=("${BUILD_TOOLS[@]}" g++-aarch64-linux-gnu qemu-user)
VM_PACKAGES=(binutils busybox-static cpio qemu-system-arm qemu-system-x86)
# The arm64 packages of that build's sysroot, which also furnishes its guest.
SYSROOT_PACKAGES=("${LIBRARIES[@]}" libc6-dev libgmock-dev libgtest-dev libstdc++-12-dev
  systemtap-sdt-dev bash busybox-static coreutils dash musl-dev python3 python3-jsonschema util-linux)
PACKAGING_PACKAGES=(dpkg-dev file help2man)
TEST_BUILD_PACKAGES=(libgmock-dev libgtest-dev lld mold systemtap-sdt-dev)
# Peers, judges and targets. A test skips when it lacks one.
TEST_PACKAGES=("${PACKAGING_PACKAGES[@]}"
  bpftrace elfutils gdb gdb-multiarch git golang-go linux-perf make man-db nginx-light python3
  python3-jsonschema strace systemtap
  curl debuginfod libc++-14-dev libc++abi-14-dev llvm-14 openssl python3.11-dbg redis-server rustc
  iproute2 libc6-dbg php-cli ruby sqlite3 xz-utils
  linux-headers-cloud-amd64 llvm-14-linker-tools postgresql-15 prometheus prometheus-node-exporter
  g++-i686-linux-gnu g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf gcc-riscv64-linux-gnu
  gcc-powerpc64-linux-gnu gcc-powerpc64le-linux-gnu gcc-s390x-linux-gnu
  libc6-dev-{i386,arm64,armhf,riscv64,ppc64,ppc64el,s390x}-cross
  "${VM_PACKAGES[@]}" qemu-user dwz musl-tools valgrind)
# Only an x86-64 host has the tests that need most of those.
if [[ $(uname -m) != x86_64 ]]; then
  TEST_PACKAGES=(gdb golang-go musl-tools prometheus prometheus-node-exporter python3)
fi
# Only for ./dev test --full.
FULL_PACKAGES=(chromium default-jdk-headless)
SANITIZER_PACKAGES=(libclang-rt-14-dev)
LINT_PACKAGES=(clang-format clang-tidy git liblttng-ust-dev mypy python3 shellcheck)
BENCH_PACKAGES=(bpftrace gdb redis-server liblttng-ust-dev linux-perf lttng-tools postgresql-15 python3 strace
  systemtap-sdt-dev time uftrace)

missing_packages() {
  comm -23 <(printf '%s\n' "$@" | sort -u) \
    <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u)
}

# Runs as root. Tests start their own servers, so policy-rc.d keeps the packages' from starting.
apt_install() {
  local policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    printf '#!/bin/sh\nexit 101\n' >$policy && chmod +x $policy
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
  fi
  apt-get -q update || echo "dev: some package lists could not be updated" >&2
  DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 install \
    --no-install-recommends "$@"
}

# Installs those of the packages that are missing; fails, and names them, where it cannot.
need() {
  local missing as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "dev: not a Debian system; going on as if it had the equivalents of: $*" >&2
    return 0
  fi
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ((EUID == 0)) || sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v 2>/dev/null; }; then
    "${as_root[@]}" bash -c "$(declare -f apt_install)"'; apt_install "$@"' - "${missing[@]}" &&
      return 0
  fi
  echo "dev: packages are missing; as root, run: apt-get install ${missing[*]}" >&2
  return 1
}

# The same, for packages that the job can do without.
want() {
  need "$@" || echo "dev: going on; what needs them will be skipped" >&2
}
