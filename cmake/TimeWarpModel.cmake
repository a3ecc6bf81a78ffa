# tw_add_model(name sources...): a simulation program.
function(tw_add_model name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tw_engine)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(${name} PRIVATE -fstack-clash-protection -fasynchronous-unwind-tables -ffp-contract=off)
endfunction()
