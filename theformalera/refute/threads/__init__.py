"""Shows that a result depends on the order of one program's threads."""
