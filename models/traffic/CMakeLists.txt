find_package(fmt REQUIRED)

# All that runs before the first event. It is a library so that tests can call it.
file(GLOB readers CONFIGURE_DEPENDS input/*.cpp)
add_library(tw_roads STATIC ${readers} italy.cpp locality.cpp network.cpp overload.cpp road_map.cpp routes.cpp)
target_include_directories(tw_roads PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tw_roads PUBLIC TimeWarp::engine PRIVATE tw_text)
target_compile_definitions(tw_roads PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(tw_roads PRIVATE -ffp-contract=off)
tw_warnings(tw_roads)

tw_shipped_model(tw-traffic departures.cpp link_statistics.cpp queue_site.cpp rerouting.cpp site.cpp traffic.cpp)
target_link_libraries(tw-traffic PRIVATE tw_roads)
