# The C library has it, but conda and Spack put the header of another in front.
find_package(Iconv REQUIRED)

tw_add_part(tw_text)
target_include_directories(tw_text SYSTEM PRIVATE ${Iconv_INCLUDE_DIRS})
target_link_libraries(tw_text PRIVATE ${Iconv_LIBRARIES})
