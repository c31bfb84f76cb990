"""The role's work inside one account: which roles trust the central ones, and what is attached to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._aws.api import Aws
from .._aws.iam import Entity
from .._errors import TargetMissing, TaskError
from .._kinds.trust import TrustPolicy
from .._lock.backends import open_lock
from .._lock.job import Job
from .._lock.store import Store
from .._policy.plan import Plan
from .._policy.removal import Removal
from .._report.outcome import Origin
from .._review.changes import Change
from .._review.members import UsualMembers
from .._run.attach_request import AttachRequest
from .._run.gate import Gate
from .._run.managed_policies import ListPolicies, ManagedPolicies, matching
from .._run.policy_request import PolicyRequest, nothing_to_remove
from .._run.request import Request, Settings
from .._runtime import Runtime
from .new_role import RoleCreation
from .trust import Trust, trust_that_stays
from .values import VARIABLE
from .visits import AccountVisit


@dataclass(frozen=True)
class Common:
    """What is the same for every account."""

    settings: Settings
    listing: ListPolicies
    # The connection to the lock store, with `lock_centrally`.
    store: Aws | None
    # Those that are listed or leaving.
    accounts: frozenset[str]


@dataclass(frozen=True)
class RoleWork:
    """What is to become of one role of an account."""

    role: str
    # False for a role that the account's settings do not name any more, and for those of an account that leaves.
    stays: bool
    # Central roles.
    trust: Sequence[str] = ()
    distrust: Sequence[str] = ()
    # Managed policies: those that the variables name, those that earlier runs attached, and those that they may have.
    attach: Sequence[str] = ()
    detach: Sequence[str] = ()
    take_back: Sequence[str] = ()
    unsure: Sequence[str] = ()
    # Whether taking back counts for `mass_removal`. Not if the central policies count the account already.
    is_counted: bool = False

    @property
    def has_managed_policies(self) -> bool:
        return bool(self.attach or self.detach or self.take_back)

    @property
    def is_empty(self) -> bool:
        return not (self.trust or self.distrust or self.has_managed_policies or self.unsure)


@dataclass(frozen=True)
class _AccountAsMember(UsualMembers):
    """When a trust statement goes, it is the account that counts, and not the central role."""

    counts_as: Removal

    def removal(self, plan: Plan, resource_arn: str, *, loses_access: bool) -> Removal:  # noqa: ARG002
        return self.counts_as if loses_access else Removal()


@dataclass(frozen=True)
class AccountRequest:
    visit: AccountVisit
    common: Common
    # False for an account that leaves.
    stays: bool
    # In order: a new role gets its trust and policies before an old one loses them.
    roles: Sequence[RoleWork]
    # For each central role, the roles that it may assume here once the run is through.
    assumable: Sequence[set[str]] = ()
    # The rest is filled in while it is planned. By role, the request for its managed policies:
    attachments: dict[str, AttachRequest] = field(default_factory=dict)
    # By role, those of `unsure` that are attached, and that no variable names:
    left_attached: dict[str, list[str]] = field(default_factory=dict)
    _planned: list[list[Change]] = field(default_factory=list)

    is_one_write = False

    @cached_property
    def origin(self) -> Origin:
        return self.visit.context.origin_inside(self.visit.account, self.visit.access_roles[0])

    @property
    def runtime(self) -> Runtime:
        return self.visit.runtime

    def plan(self) -> list[Change]:
        self._planned[:] = [piece.plan() for piece in self.pieces]
        return [change for changes in self._planned for change in changes]

    def apply(self, planned: list[Change], gate: Gate) -> Iterator[Change]:  # noqa: ARG002
        for piece, its_changes in zip(self.pieces, self._planned):
            # A leaving account is read again, not taken from the plan: no later run would find what this one misses.
            yield from piece.apply(its_changes if self.stays else [], gate)

    @cached_property
    def pieces(self) -> list[Request]:
        return [piece for work in self.roles for piece in self._pieces_for(work)]

    @property
    def stores_to_write(self) -> list[tuple[Store, Aws]]:
        """The lock stores that the planned changes need, each with its connection."""
        planned = zip(self.pieces, self._planned) if self._planned else ()
        changing = (piece for piece, changes in planned if any(each.is_needed for each in changes))
        return [
            (each.job.lock.store, self.common.store or each.aws) for each in changing if isinstance(each, PolicyRequest)
        ]

    def _pieces_for(self, work: RoleWork) -> Iterator[Request]:
        aws, target = self.visit.enter(), self.visit.role(work.role)
        if not isinstance(target, TargetMissing):
            if work.trust or work.distrust:
                yield self._trust_request(work, aws, target)
        elif not work.stays:
            nothing_to_remove(self.runtime, target)
            return
        elif self.visit.context.answers.create_account_role:
            self._require_assumable(work.role)
            yield RoleCreation(aws, work.role, list(work.trust), self.common.settings, self.origin)
        else:
            raise TaskError(f"{target} Create it first, or set {VARIABLE}create_account_role.")
        yield from self._attach_request(work, aws, is_new=isinstance(target, TargetMissing))

    def _trust_request(self, work: RoleWork, aws: Aws, target: TrustPolicy) -> PolicyRequest:
        common = self.common
        if work.trust:
            self._require_assumable(target.place.arn.partition(":role/")[2])
        store = common.store.for_thread(None, self.runtime) if common.store else aws
        lock = open_lock(common.settings.lock, store, target, foreign=bool(common.store))
        trust = Trust(list(work.trust), list(work.distrust), self.visit.context.answers.exclusive, target.canon)
        request = PolicyRequest(Job(trust.edit_for, target, lock, self.runtime), aws, common.settings, self.origin)
        request = replace(request, members=_AccountAsMember(self._removal(work)))
        return request if self.stays else replace(request, more_findings=trust_that_stays)

    def _attach_request(self, work: RoleWork, aws: Aws, *, is_new: bool) -> Iterator[AttachRequest]:
        policies, entity = ManagedPolicies(aws, self.common.listing), Entity("role", work.role.rpartition("/")[2])
        request = AttachRequest(
            aws,
            policies,
            [entity],
            work.attach,
            work.detach,
            self.common.settings,
            self.origin,
            take_back=work.take_back,
            counts_as=self._removal(work),
            are_new=is_new,
        )
        if work.has_managed_policies:
            self.attachments[work.role] = request
            yield request
        if work.unsure and not is_new:
            named = {each.policy_arn.lower() for each in request.pairs} if work.has_managed_policies else set()
            attached = policies.attached_to(entity)
            found = matching(work.unsure, attached)
            self.left_attached[work.role] = [arn for key, arn in found.items() if key in attached and key not in named]

    def _removal(self, work: RoleWork) -> Removal:
        account = frozenset([self.visit.account])
        return Removal(account, account, self.common.accounts) if work.is_counted else Removal()

    def _require_assumable(self, role: str) -> None:
        for allowed in self.assumable:
            if role not in allowed:
                raise TaskError(
                    f"Its role is {role}, but the central role may only assume {' or '.join(sorted(allowed))} there. "
                    f"Run the role once with {VARIABLE}account_id for it, which looks the role up."
                )
