target_sources(rankscope PRIVATE run.c)
