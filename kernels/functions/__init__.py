"""Claims about the launchers: each, with all that it launches, against its node."""
