include(${PROJECT_SOURCE_DIR}/cmake/PythonTool.cmake)
tw_add_python_tool(tw-scale)
