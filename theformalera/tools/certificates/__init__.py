"""Release certificates: what was proved of which sources, as an in-toto Statement."""
