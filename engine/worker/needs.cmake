target_link_libraries(tw_engine PRIVATE ${CMAKE_DL_LIBS})
# Every call of a Context reads this variable, also in a library that is loaded with dlopen.
target_link_options(tw_engine INTERFACE LINKER:--export-dynamic-symbol=_ZN2tw6detail14running_fieldsE)

# For gtest_hooks.cpp. The wrappers are linked even where only a later library calls them.
foreach(call _ZNK7testing8internal12AssertHelperaSERKNS_7MessageE
             _ZN7testing11ScopedTrace9PushTraceEPKciNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
  target_link_options(tw_engine INTERFACE LINKER:--wrap=${call} LINKER:--undefined=__wrap_${call})
endforeach()
