"""The trusted core: it proves a `Program`, and knows nothing of annotations, files or workers.

A fault here can give a wrong PROVED. What it needs guessed, it is handed: see `guesses.py`.
"""
