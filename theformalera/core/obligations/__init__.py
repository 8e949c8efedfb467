"""One module for each thing that a proof must show of what a program does."""
