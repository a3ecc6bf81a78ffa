set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME timewarp)
set(CPACK_PACKAGE_CONTACT "The TimeWarp developers")
set(CPACK_PACKAGE_DESCRIPTION "The engine's libraries, headers and CMake package, and the models that come with it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)

# dpkg-shlibdeps finds what the programs load. The list adds what it takes to launch them, and to build a model.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "openmpi-bin, libopenmpi-dev, libboost-context-dev, libcereal-dev, libfmt-dev, libhwloc-dev, libnuma-dev, libscotch-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "cmake (>= 3.25), g++ (>= 4:12), make, libucx0, libfabric1, python3-jinja2, python3-matplotlib, python3-scipy")

include(CPack)
