"""Where accesses land, what they read, and whether they collide."""
