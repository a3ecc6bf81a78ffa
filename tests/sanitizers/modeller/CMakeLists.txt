# A modeller's project, on an installed engine that has no sanitizer.
cmake_minimum_required(VERSION 3.25)
project(Careless LANGUAGES CXX)

find_package(TimeWarp REQUIRED)
tw_add_model(careless careless.cpp)
