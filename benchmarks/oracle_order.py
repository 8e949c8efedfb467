"""Which accesses of a run are ordered before the running program's, by release and acquire."""

import numpy as np

NOBODY, _SEVERAL = -1, -2


class Order:
    """An element's owner is the stretch of a program, between two releases, that last used it."""

    def __init__(self):
        self._stretches, self._released = [], {}

    def begin(self):
        self._known = set()
        self._advance()

    def _advance(self):
        self._now = self._name({len(self._stretches)})
        self._known.add(self._now)

    def _name(self, stretches):
        self._stretches.append(stretches)
        return len(self._stretches) - 1

    def acquire(self, cell):
        self._known |= self._released.get(cell, set())

    def release(self, cell):
        self._released.setdefault(cell, set()).update(self._known)
        self._advance()

    def _unordered(self, owner):
        return {_SEVERAL} if owner == _SEVERAL else self._stretches[owner] - self._known

    def others(self, owners):
        """Where some owner's access is not ordered before this one."""
        if not self._released:
            return (owners != NOBODY) & (owners != self._now)
        return np.isin(owners, [n for n in np.unique(owners) if n != NOBODY and self._unordered(n)])

    def claimed(self, owners):
        """The owners after this access. They are told apart only once something is released."""
        shared = self.others(owners)
        new = np.where(shared, _SEVERAL, self._now)
        for owner in np.unique(owners[shared]) if self._released else ():
            new[owners == owner] = self._name(self._unordered(owner) | {self._now})
        return new
