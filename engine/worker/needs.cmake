target_link_libraries(tw_engine PRIVATE ${CMAKE_DL_LIBS})
# Every call of a Context reads this variable, also in a library that is loaded with dlopen.
target_link_options(tw_engine INTERFACE LINKER:--export-dynamic-symbol=_ZN2tw6detail14running_fieldsE)
