tw_add_python_tool(tw-scale)
