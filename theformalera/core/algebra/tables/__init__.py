"""Integers that are counted, summed, sorted or scattered from others, as routing tables are.

The solver cannot look inside a sum or a sort. So each becomes a function with a name, of which it
is told the facts that hold of every such function. `naming.py` finds them in a term.
"""
