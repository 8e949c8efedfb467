"""Resolves an annotation into the launches that a proof must cover."""
