"""Work is counted in steps and not in seconds, so that a preview and the real run come to the same answer."""

from __future__ import annotations

# A million steps take one to two seconds.
_FOR_ALL = 400_000
_FOR_ONE_QUESTION = 250_000


class Spent(Exception):
    """The budget has run out, so the question has no answer."""


class Budget:
    def __init__(self, steps: int = _FOR_ALL) -> None:
        self._left = steps
        self._low = steps // 3
        # The current question has to stop when only this many are left.
        self._floor = 0
        # The values of policy variables that the current question has tried in vain.
        self.failed_guesses = 0

    @property
    def is_low(self) -> bool:
        return self._left < self._low

    @property
    def is_spent(self) -> bool:
        return self._left <= 0

    def next_question(self) -> None:
        """Limits the steps of the next question, so that a hard one does not use up those of the others."""
        self._floor = max(0, self._left - _FOR_ONE_QUESTION)
        self.failed_guesses = 0
        self.spend(5)

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < self._floor:
            raise Spent
