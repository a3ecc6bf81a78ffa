tw_add_subfolders()
