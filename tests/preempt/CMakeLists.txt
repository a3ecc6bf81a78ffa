# One source, built as a model's library, as one that says it is, and as somebody else's, plain or hardened.
foreach(kind model marked foreign hardened)
  add_library(spin_${kind} MODULE spin_library.cpp)
  tw_own_target(spin_${kind})
  string(TOUPPER ${kind} upper)
  target_compile_definitions(spin_${kind} PRIVATE SPIN_${upper})
endforeach()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  target_compile_options(spin_hardened PRIVATE -mbranch-protection=pac-ret+leaf)
else()
  target_compile_options(spin_hardened PRIVATE -fcf-protection)
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(preempt_test rig.cpp ${sources})
tw_own_target(preempt_test)
target_link_libraries(preempt_test PRIVATE tw_preempt GTest::gtest_main)
target_compile_definitions(preempt_test PRIVATE _GLIBCXX_ASSERTIONS SPIN_LIBRARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(preempt_test PRIVATE -fstack-clash-protection -UNDEBUG)
add_dependencies(preempt_test spin_model spin_marked spin_foreign spin_hardened)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  # A death test starts the program again, which an emulated process cannot.
  set(selection --gtest_filter=-*DeathTest.*)
endif()
add_test(NAME preempt COMMAND preempt_test ${selection})
set_tests_properties(preempt PROPERTIES TIMEOUT 240)

if(CMAKE_CROSSCOMPILING_EMULATOR)
  # A processor with SVE, whose return addresses are really signed.
  add_test(NAME preempt.newer_processor COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} -cpu max,pauth-impdef=on
                                                $<TARGET_FILE:preempt_test> --gtest_filter=Library*)
  set_tests_properties(preempt.newer_processor PROPERTIES TIMEOUT 240)
endif()
