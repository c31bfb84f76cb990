"""A task's target options to the kind of policy that they name. Nothing here talks to AWS."""

from __future__ import annotations

from collections.abc import Callable

from .._aws.api import Aws
from .._aws.arn import Arn, is_arn, parse_arn
from .._frozen import frozen
from .._policy.dialect import Dialect
from .target import Target
from .unborn import UnbornPolicy


@frozen
class Address:
    dialect: Dialect
    # The resource, as the task names it.
    name: str
    open: Callable[[Aws], Target]
    # The lock key, of which change ids are made, without a look at the resource. Empty if that cannot tell it.
    key_before_creation: Callable[[Aws], str]

    @property
    def arn(self) -> Arn | None:
        return parse_arn(self.name, "The target") if is_arn(self.name.strip()) else None

    def unborn(self, aws: Aws) -> Target:
        label = f"{self.dialect.noun} of the new {self.name.strip()}"
        return UnbornPolicy(self.dialect, label, self.key_before_creation(aws), aws.caller.partition)
