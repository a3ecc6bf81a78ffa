# All that it takes to build, test and install TimeWarp without root. docs/building.md has the commands.
name: timewarp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64
  # glibc and kernel headers as old as RHEL 8's, so that the programs run there too.
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - make
  - ninja
  - openmpi
  - ucx
  - libfabric
  - libhwloc
  - libnuma
  - libscotch
  - libboost-devel
  - cereal
  - cli11
  - fmt
  - nlohmann_json
  - xxhash
  # tw-study, tw-report and tw-scale
  - python>=3.9
  - jinja2
  - matplotlib-base
  - scipy
  # The tests
  - benchmark
  - gmock
  - gtest
  - pytest
  - simpy
