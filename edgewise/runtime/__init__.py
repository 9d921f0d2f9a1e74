"""How work runs: threads, workers, progress and the cache in memory."""
