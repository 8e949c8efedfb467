"""Puts a claim's reference in place of a call of its function, where the call is within the claim.

The function's Python still runs, so its results lie in memory as they really do. Only what its
launches do is taken from the claim.
"""
