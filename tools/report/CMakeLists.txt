tw_add_python_tool(tw-report jinja2 matplotlib scipy)
