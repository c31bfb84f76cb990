"""One change of one policy, as the checks see it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from .._access.budget import Budget
from .._access.clauses import Clause, Rule
from .._access.principals import account_of
from .._access.readings import Sides, every_reading
from .._access.rules import Reading
from .._access.samples import Hints
from .._access.search import Search
from .._policy import condition_keys as keys
from .._policy.dialect import Dialect
from .._policy.plan import Plan
from . import catalogue

_STEPS_FOR_A_CHECK = 100_000
# For examples, so that most of them need no catalogue.
_USUAL_ACTIONS = (
    "s3:GetObject", "s3:PutObject", "s3:ListBucket", "s3:DeleteObject", "s3:PutBucketPolicy", "sts:AssumeRole",
    "sts:TagSession", "kms:Decrypt", "kms:GenerateDataKey", "kms:ReEncryptFrom", "kms:PutKeyPolicy", "sqs:SendMessage",
    "sqs:PurgeQueue", "sns:Publish", "sns:Subscribe", "ecr:BatchGetImage", "ecr:PutImage",
    "secretsmanager:GetSecretValue", "secretsmanager:PutSecretValue", "iam:PassRole", "backup:CopyIntoBackupVault",
    "oam:CreateLink", "codeartifact:ReadFromRepository", "kinesis:PutRecord", "dynamodb:GetItem",
)  # fmt: skip


@dataclass(frozen=True)
class Case:
    plan: Plan
    dialect: Dialect
    partition: str
    # Of the resource. Empty for one that does not exist yet.
    arn: str
    # Asked only by a check that needs them, since that can take a request. None if they cannot be told.
    caller: Callable[[], str | None]
    owner: Callable[[], str | None]
    caller_id: Callable[[], str] = lambda: ""
    # For a caller that is a session: its role's ARN, with the path.
    caller_role: Callable[[], str | None] = lambda: None
    caller_organization: Callable[[], str | None] = lambda: None
    # For an identity policy: whether it is one of the caller's own. Raises TaskError if that cannot be told.
    applies_to_caller: Callable[[], bool] = lambda: False
    # Whether an Allow for any account admits only its root user, as on a gateway endpoint.
    accounts_mean_root: bool = False
    # Seconds since 1970.
    now: float = 0

    @cached_property
    def is_on_aws(self) -> bool:
        """Other servers, such as MinIO and Ceph, have buckets too. Their callers have no account id of AWS's."""
        if not self.dialect.meaning.holds_objects:
            return True
        return bool(re.fullmatch("[0-9]{12}", account_of(self.caller() or "") or ""))

    @cached_property
    def hints(self) -> Hints:
        own = [self.arn] if self.arn and self.dialect.meaning.is_about_its_resource else []
        objects = [f"{each}/example" for each in own if self.dialect.meaning.holds_objects]
        return hints_for(self.partition, self.dialect.action_service, (*objects, *own))

    @cached_property
    def sides(self) -> Sides:
        """In the usual reading."""
        sides = Sides.read(Reading(self.partition), self.plan.before, self.plan.after)
        candidates = sides.accounts_where_ownership_matters()
        # If accounts mean their root, each is like the owner's: naming it does not admit its roles.
        if candidates and not self.accounts_mean_root:
            if self.dialect.meaning.is_ceiling:
                return sides
            if owner := self.owner():
                candidates &= {owner}
        if not candidates:
            return sides
        return Sides.read(Reading(self.partition, frozenset(candidates)), self.plan.before, self.plan.after)

    @cached_property
    def readings(self) -> list[Sides]:
        """Each way in which AWS may read the change. To pass a guard, it has to pass in all of them."""
        return every_reading(self.sides, self.plan.before, self.plan.after)

    @cached_property
    def from_now_on(self) -> Rule:
        """The requests that are still to come. The rule has no clause if the policy does not test the time."""
        on_scales = {(each.name, each.scale) for each in self.sides.clauses() if each.scale}
        clocks = {(key, scale) for key, scale in on_scales if keys.condition_key(key).value == keys.TIME}
        now = (str(int(self.now)),)
        return Rule(tuple(Clause(key, f"{scale}GreaterThanEquals", now) for key, scale in sorted(clocks)))

    def search(self, avoided: Sequence[Rule] = ()) -> Search:
        """For requests that match none of `avoided`, with the budget of one check."""
        return Search(avoided, self.hints, budget())


def budget() -> Budget:
    return Budget(_STEPS_FOR_A_CHECK)


def hints_for(partition: str, service: str = "", resources: tuple[str, ...] = ()) -> Hints:
    usual = sorted(_USUAL_ACTIONS, key=lambda action: not action.startswith(f"{service}:"))

    def actions(pattern: str) -> Iterator[str]:
        start = pattern.lower().replace("?", "*").partition("*")[0]
        yield from (each for each in usual if each.lower().startswith(start))
        yield from itertools.islice(catalogue.matching(pattern), 30)

    return Hints(partition, resources, actions)
