tw_use_library(tw_engine SCOTCH scotch.h scotch scotcherr)
