tw_add_pytests()
