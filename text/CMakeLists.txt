tw_add_part(tw_text)
