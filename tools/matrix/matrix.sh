# shellcheck shell=bash
# The toolchains of `./dev matrix`. Each builds in a folder of its own under build/matrix/, and runs the quick tests.

toolchains=(debian clang conda python39 aarch64)
matrix=${build:?}/matrix

# Usage: configure_in FOLDER DEFINITION...
configure_in() {
  local launcher=()
  if command -v ccache >/dev/null; then launcher=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  cmake -S "${root:?}" -B "$1" -G Ninja -DCMAKE_COMPILE_WARNING_AS_ERROR=ON "${launcher[@]}" "${@:2}"
}

# The other end of the snapshots that the tests move between builds.
compile_native_models() { compile tw-datastore tw-pcs tw-phold tw-traffic; }

# Usage: test_in FOLDER CTEST-OPTION...
test_in() {
  # The kernel module is built by the kernel's compiler, so its guests have nothing to add here.
  TW_NATIVE_BUILD_DIR=$build ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel 2 \
    --label-exclude 'slow|guest' "${@:2}"
}

# Usage: make_conda_environment FOLDER ARGUMENT-OF-create...
make_conda_environment() {
  if ! command -v micromamba >/dev/null; then
    echo "dev: this needs micromamba on PATH; see docs/building.md" >&2
    return 1
  fi
  [[ -d $1 ]] || micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

configure_clang() {
  install_packages build clang
  configure_in "$matrix/clang$1" -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DMPI_EXECUTABLE_SUFFIX=.mpich "${@:2}"
}

# What continuous integration has time for: the engine and the shipped programs, not optimised.
toolchain_clang_compiles() {
  configure_clang -compiles --log-level=WARNING -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=
  compile_in "$matrix/clang-compiles" all
  UCX_NET_DEVICES=lo timeout 60 mpirun.mpich -np 2 "$matrix/clang-compiles/bin/tw-phold" --end-time 2 --quiet
}

toolchain_debian() { "$root/dev" test; }

toolchain_clang() {
  install_packages study test simpy
  compile_native_models
  configure_clang ""
  compile_in "$matrix/clang" all
  test_in "$matrix/clang"
}

toolchain_conda() {
  install_packages build
  compile_native_models
  local environment=$matrix/conda-env
  make_conda_environment "$environment" --file "$root/environment.yml"
  # conda-forge's libfabric 2 may come without headers. It still runs what was compiled against Debian's.
  mkdir -p "$matrix/ofi-headers"
  ln -sfn /usr/include/rdma "$matrix/ofi-headers/rdma"
  local hints=()
  [[ -e $environment/include/rdma/fabric.h ]] || hints=(-DOFI_ROOT="$matrix/ofi-headers")
  # Some of conda-forge's activation scripts read variables that are not set.
  set +u
  eval "$(micromamba shell activate --shell bash --prefix "$environment")"
  set -u
  configure_in "$matrix/conda" "${hints[@]}"
  compile_in "$matrix/conda" all
  test_in "$matrix/conda"
}

# The oldest Python that the tools take.
toolchain_python39() {
  install_packages build study test
  make_conda_environment "$matrix/python39" python=3.9 jinja2 matplotlib-base scipy
  compile all
  PATH=$matrix/python39/bin:$PATH test_in "$build" --tests-regex '^tools\.'
}

# Emulated, so only the tests of what depends on the processor are run.
toolchain_aarch64() {
  install_packages build study test aarch64
  "$root/tools/matrix/fetch-sysroot" "$matrix/sysroot"
  compile_native_models
  configure_in "$matrix/aarch64" --toolchain "$root/cmake/aarch64-debian.cmake" -DTW_SYSROOT="$matrix/sysroot"
  compile_in "$matrix/aarch64" processor_tests
  local tests=(engine 'preempt.*' random state_test release.release 'portability.snapshots.*'
    programs.{faults,hazards,lp_state,shipped_snapshots})
  test_in "$matrix/aarch64" --tests-regex "^($(IFS='|' && echo "${tests[*]}"))\$"
}

task_matrix() {
  local name failed=()
  for name in "$@"; do declare -F "toolchain_${name//-/_}" >/dev/null || usage; done
  if (($# == 1)); then
    "toolchain_${1//-/_}"
    return
  fi
  (($# > 0)) || set -- "${toolchains[@]}"
  # Each has a process of its own, for its environment and so that a failure ends only that one.
  for name in "$@"; do "$root/dev" matrix "$name" || failed+=("$name"); done
  echo "matrix: $(($# - ${#failed[@]})) of $# passed${failed[*]:+; failed: ${failed[*]}}"
  ((${#failed[@]} == 0))
}
