target_sources(rankscope PRIVATE recover.c)
