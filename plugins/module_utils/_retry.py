"""The one loop for all that is tried again."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Generic, TypeVar

from ._errors import TargetMissing, TaskError
from ._frozen import frozen
from ._runtime import PROGRESS_EVERY_SECONDS, Runtime

T = TypeVar("T")


@frozen
class Done(Generic[T]):
    value: T


@frozen
class Retry:
    """Not yet. The loop fails with `reason` once it has made `tries` tries, or has run for `seconds`."""

    reason: str | TaskError
    tries: float = math.inf
    seconds: float = math.inf


def retry(
    runtime: Runtime,
    step: Callable[[], Done[T] | Retry],
    *,
    longest_pause: float = 2.0,
    before_pause: Callable[[Retry], None] = lambda _retry: None,
    waiting_for: str = "",
) -> T:
    """Repeat `step` until it is done. The pauses grow and are random, so that rivals drift apart.

    `waiting_for` is for a wait that can be long enough to need a word to the user.
    """
    started = runtime.clock.monotonic()
    tries = 0
    while isinstance(outcome := step(), Retry):
        tries += 1
        if tries >= outcome.tries or runtime.clock.monotonic() - started >= outcome.seconds:
            raise outcome.reason if isinstance(outcome.reason, TaskError) else TaskError(outcome.reason)
        before_pause(outcome)
        if waiting_for and runtime.clock.monotonic() - started >= PROGRESS_EVERY_SECONDS:
            runtime.progress_now_and_then(f"Waiting for {waiting_for}.")
        ceiling = min(longest_pause, 0.1 * 2 ** min(tries, 10))
        runtime.clock.sleep(runtime.rng.uniform(ceiling / 2, ceiling))
    return outcome.value


def once_visible(runtime: Runtime, find: Callable[[], T]) -> T:
    """A role or bucket that the previous task made can be missing from a read for a moment."""

    def step() -> Done[T] | Retry:
        try:
            return Done(find())
        except TargetMissing as error:
            return Retry(error, tries=1 if runtime.check_mode else 6)

    return retry(runtime, step)
