"""Decides formulas. The only package that knows an SMT solver."""
