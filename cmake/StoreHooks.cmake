# _tw_has_store_hooks(variable): whether this compiler can report stores on this processor.
function(_tw_has_store_hooks variable)
  get_property(has_thunks GLOBAL PROPERTY TW_HAS_CALL_THUNKS)
  if(has_thunks AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(${variable} ON PARENT_SCOPE)
  else()
    set(${variable} OFF PARENT_SCOPE)
  endif()
endfunction()

# _tw_enable_store_hooks(target): has the compiler report the target's stores, for `--checkpoint hooks`.
function(_tw_enable_store_hooks target)
  _tw_has_store_hooks(available)
  if(NOT available)
    message(STATUS "Building ${target} without store hooks, which need GCC on x86-64")
    return()
  endif()
  set(options
    # A call before each store. This borrows the sanitizer's pass, which excludes the sanitizers themselves.
    -fno-sanitize=all -fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0
    --param=asan-instrument-reads=0 --param=asan-stack=0 --param=asan-globals=0
    # Every call goes through a thunk of the engine's, which notices those that leave the instrumented code.
    -fno-plt -mforce-indirect-call -mindirect-branch=thunk-extern -mindirect-branch-register -fcf-protection=none
    # The mark by which the thunks know an instrumented function.
    -pg -mfentry -mfentry-name=tw_instrumented
    -fno-lto)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
  target_link_options(${target} PRIVATE LINKER:--undefined=tw_store_hooks)
endfunction()
