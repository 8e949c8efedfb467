"""Untrusted guesses for the core. It checks each, so a fault here can only cost a proof."""

from theformalera.core.chunks.proof import Guess
from theformalera.core.guesses import Guesses
from theformalera.guess import addresses, blocks, chunks, inverses, recurrences, searches

GUESSES = Guesses(
    inverses.solve_for,
    addresses.find_cell,
    recurrences.propose,
    searches.invariants,
    Guess(chunks.solved, blocks.joined, chunks.states),
)
