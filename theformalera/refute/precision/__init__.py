"""Looks for inputs on which a kernel that is right over the reals is wrong in its own types."""
