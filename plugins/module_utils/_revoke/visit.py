"""Visits each policy of a revocation, to find those that have to change and what would remain."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._access.parties import Party
from .._aws.api import Aws
from .._errors import TaskError
from .._kinds.target import Target
from .._lock.job import Job
from .._lock.loop import foresee
from .._policy.document import Policy, statements_of
from .._policy.lists import all_paths, values_at
from .._policy.plan import Plan, make_plan
from .._policy.text import scalar_text
from .._review.changes import PolicyEdit
from .._review.revoked import names_let_in
from .._run.memory import remember_revoked, was_overwritten
from .._run.policy_request import PolicyRequest, nothing_to_remove
from .remaining import Remaining, remaining
from .revocation import Revocation, revoking_edit

_THEIR_OWN = "The policy belongs to their own account, and was left alone so as not to lock that out of its resource."
_LOCK_TABLE = "It is in the policy of a lock table, which this collection never edits. Change it by hand."


@dataclass(frozen=True)
class Visit:
    """What a revocation has found in one policy."""

    job: Job
    revocation: Revocation
    # Those of the parties that are to be cut off from this policy.
    cut_off: tuple[Party, ...]
    # Before any change.
    policy: Policy
    # None if there is nothing to change.
    request: PolicyRequest | None
    # The party that owns the policy, if one does.
    owner: Party | None

    @property
    def target(self) -> Target:
        return self.job.target

    def names(self, party: Party) -> bool:
        return any(map(party.includes, _values_in(self.policy)))

    def remaining_in(self, policy: Policy) -> Iterator[Remaining]:
        """The statements that may still let the revoked principals in."""
        others = replace(self.revocation, parties=tuple(each for each in self.revocation.parties if each != self.owner))
        for each in remaining(policy, self.revocation, self.target.place.partition):
            if self.owner and not others.is_named_in(each.statement):
                yield each._replace(reason=_THEIR_OWN, is_left_behind=False)
            else:
                yield each._replace(reason=_LOCK_TABLE) if self.job.lock.is_for_a_lock_table else each

    def remember(self) -> None:
        """Notes who must not come back. After an overwrite that is everyone, as a restore may name any of them."""
        parties = [each for each in self.cut_off if not each.is_deleted]
        # A role beside its account would look like a revocation of its own, which needs its own undo.
        parties = [each for each in parties if not any(other.is_wider_than(each) for other in parties)]
        let_in = {name for each in statements_of(self.policy) for name in names_let_in(each, self.target.dialect)}
        names = [party.name for party in parties if any(map(party.includes, let_in))]
        if len(names) < len(parties) and was_overwritten(self.job, self.policy):
            names = [party.name for party in parties]
        if names:
            remember_revoked(self.job, names)


def visit(request: PolicyRequest, parties: tuple[Party, ...]) -> Visit:
    """A listing's text can be seconds old, so the policy is read as for a write. Raises if that fails."""
    target = request.job.target
    owner = Party(target.place.owner or request.aws.caller.account)
    others = () if request.job.lock.is_for_a_lock_table else tuple(each for each in parties if each != owner)
    request = replace(
        request.asking_for(functools.partial(revoking_edit, Revocation(others, target.dialect))),
        if_missing=functools.partial(nothing_to_remove, request.runtime),
        identify=functools.partial(_with_an_undo_that_aws_takes, others),
    )
    plan = foresee(request.job)
    if plan.changes:
        _refuse_to_revoke_the_caller(request, others)
    revocation = Revocation(_in_every_spelling(parties, plan.before), target.dialect)
    its_own = owner if owner in parties else None
    return Visit(request.job, revocation, others, plan.before, request if plan.changes else None, its_own)


def _refuse_to_revoke_the_caller(request: PolicyRequest, parties: tuple[Party, ...]) -> None:
    options, callers = request.settings.connection, [request.aws.caller]
    if options["assume_role"] and request.job.target.dialect.action_service == "sts":
        # The task's own credentials may need this role, for the rest of the run or to undo it.
        callers.append(Aws({**options, "assume_role": None, "expected_account": None}, request.runtime).caller)
    for each in callers:
        if any(party.includes(str(each)) for party in parties):
            raise TaskError(
                f"The task acts as {each}, who is being revoked, and could lock itself out of {request.job.label}. "
                "Run it as someone else."
            )


def _with_an_undo_that_aws_takes(parties: tuple[Party, ...], edit: PolicyEdit) -> PolicyEdit:
    """The id of a deleted role or user cannot be written back, so the undo leads to the policy without it."""
    deleted = tuple(each for each in parties if each.is_deleted)
    if not deleted:
        return edit

    def revoking(some: tuple[Party, ...], policy: Policy) -> Plan:
        its_edit = revoking_edit(Revocation(some, edit.dialect), statements_of(policy))
        return make_plan(policy, its_edit, edit.dialect, edit.canon)

    return replace(edit, plan_to_undo=revoking(parties, revoking(deleted, edit.plan.before).after))


def _values_in(policy: Policy) -> Iterator[str]:
    for statement in statements_of(policy):
        for path in all_paths(statement):
            yield from map(scalar_text, values_at(statement, path))


def _in_every_spelling(parties: tuple[Party, ...], policy: Policy) -> tuple[Party, ...]:
    """Adds the spellings that the policy uses for each role or user.

    The task may give another path or letter case, and a wildcard in the policy matches only the true ARN.
    """
    spellings = [party.name for party in parties]
    for party in parties:
        if party.is_account:
            continue
        spellings += [party.name.lower(), *filter(party.includes, _values_in(policy))]
    return tuple(map(Party, dict.fromkeys(spellings)))
