"""Prints the time from a play's start to its end. It leaves out ansible-playbook's own start-up."""

import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "stopwatch"

    def v2_playbook_on_play_start(self, play: object) -> None:  # noqa: ARG002
        self._started = time.perf_counter()

    def v2_playbook_on_stats(self, stats: object) -> None:  # noqa: ARG002
        self._display.display(f"SECONDS {time.perf_counter() - self._started}")
