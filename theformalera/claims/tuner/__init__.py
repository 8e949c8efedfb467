"""What `triton.autotune` does around a launch: pruning, hooks, keys and timing runs."""
