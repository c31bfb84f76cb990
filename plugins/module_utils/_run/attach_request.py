"""The request to attach and detach managed policies. One call changes one pair, so there is nothing to lock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._access.rows import unknown_row
from .._aws.api import Aws
from .._aws.errors import AwsError
from .._aws.iam import Entity
from .._errors import TargetMissing, TaskError, escaped, listing
from .._kinds.places import Reference
from .._policy.finding import Finding
from .._policy.removal import Removal
from .._report.outcome import Origin
from .._retry import Done, Retry, once_visible, pause_until, retry
from .._review.assess import Review
from .._review.changes import Attachment, Change
from .._review.codes import WIDER
from .._review.ids import attachment_id
from .._review.near_miss import NEAR_MISS
from .._runtime import Runtime
from . import recent_attachments
from .attach_findings import arn_of, lockouts_by_attachment, not_attachable, over_quota, protected, risks_of
from .gate import Gate
from .managed_policies import Attached, ManagedPolicies, lookalikes, matching
from .request import Settings

_HINTS = {
    "LimitExceeded": " Detach a policy, combine policies, or ask AWS for a higher quota.",
    "UnmodifiableEntity": " Only its service can change a service-linked role.",
    "PolicyNotAttachable": " That policy is for a service-linked role only.",
}
_ATTACHED = "attached"
# If a detach fails with one of these, the policy is not attached, or this collection cannot have attached it.
_NOT_OURS_TO_DETACH = {"UnmodifiableEntity", "InvalidInput", "ValidationError"}


@dataclass(frozen=True)
class Pair:
    """One managed policy, and one role, user or group to attach it to or detach it from."""

    entity: Entity
    policy_arn: str
    attaches: bool
    # Whether it seems to be attached. That rests on IAM's list, which can lag.
    listed: bool
    # For a detach of a policy that does not exist, the attached policies that have nearly its name.
    lookalikes: Sequence[str] = field(default=(), compare=False)
    # Whether it is detached only because it is no longer declared.
    is_taken_back: bool = False

    @property
    def is_needed(self) -> bool:
        return self.listed != self.attaches


@dataclass(frozen=True)
class _MissedDetach(Change):
    """A detach that changes nothing, because the policy's name is probably mistyped."""

    policy_arn: str

    @property
    def is_needed(self) -> bool:
        return False

    @property
    def description(self) -> str:
        return f"detach {self.policy_arn} from {self.label}"


@dataclass(frozen=True)
class AttachRequest:
    aws: Aws
    policies: ManagedPolicies
    entities: Sequence[Entity]
    # Names or ARNs. Attaching comes first, so that replacing a policy leaves no gap.
    attach: Sequence[str]
    detach: Sequence[str]
    settings: Settings
    origin: Origin
    # What a footprint says the owner has attached, by ARN or name. Each is detached unless it is in `attach`.
    take_back: Sequence[str] = ()
    # How taking one back counts for `mass_removal`.
    counts_as: Removal = field(default_factory=Removal)
    # Whether the run has yet to create the entities, which then have nothing attached.
    are_new: bool = False

    is_one_write = False

    @property
    def runtime(self) -> Runtime:
        return self.aws.runtime

    def plan(self) -> list[Change]:
        needed = [pair for pair in self.pairs if pair.is_needed]
        # First, as the records have to see what the earlier tasks have left.
        records = [self._record(pair) for pair in needed]
        for pair in needed:
            self.runtime.previews.note(self._key(pair.entity, pair.policy_arn), _ATTACHED if pair.attaches else None)
        missed = [self._missed(pair) for pair in self.pairs if pair.lookalikes]
        return [*records, *missed]

    def apply(self, planned: list[Change], gate: Gate) -> Iterator[Change]:  # noqa: ARG002
        done: list[Pair] = []
        all_are_remembered = True
        # A revocation must not rest on a list that may be seconds old, so a detach is sent even if it is not listed.
        to_send = [pair for pair in self.pairs if pair.is_needed or self._may_detach_unlisted(pair, gate)]
        for number, pair in enumerate(to_send):
            self.runtime.stop_if_abandoned()
            self.runtime.progress_now_and_then(f"Attaching and detaching: {number} of {len(to_send)} done.")
            try:
                has_changed = self._send(pair)
            except AwsError as error:
                if error.may_have_landed:
                    self._remember(pair)
                doubt = " That request may still have taken effect." if error.may_have_landed else ""
                unplanned = [each for each in (*done, pair) if not each.is_needed]
                total = sum(each.is_needed for each in to_send) + len(unplanned)
                raise TaskError(
                    f"Stopped at {pair.policy_arn}, after {len(done)} of {total} changes. "
                    f"{error}{_HINTS.get(error.code, '')}{doubt}",
                    changed=error.may_have_landed,
                ) from None
            if has_changed:
                done.append(pair)
                all_are_remembered &= self._remember(pair)
                yield self._record(pair)
        if self.settings.wait_timeout is not None:
            self._wait(done, self.settings.wait_timeout)
            if not all_are_remembered:
                # The next task would believe a stale list.
                settled = self.runtime.clock.monotonic() + recent_attachments.SETTLE_SECONDS
                pause_until(self.runtime, settled, "IAM's lists to settle")

    @cached_property
    def pairs(self) -> list[Pair]:
        """Resolves every name, so that a typo is found before the first write."""
        attached = self._attached
        in_use = {key: arn for each in attached.values() for key, arn in each.items()}
        to_attach, _ = self._arns(self.attach, in_use, to_attach=True)
        to_detach, missing = self._arns(self.detach, in_use, to_attach=False)
        if both := [arn for key, arn in to_attach.items() if key in to_detach]:
            raise TaskError(f"{listing(both)} is to be both attached and detached. Keep one of the two.")
        named = {**to_attach, **to_detach}
        taken_back = {key: arn for key, arn in matching(self.take_back, in_use).items() if key not in named}
        pairs = []
        for entity in self.entities:
            others = [arn for key, arn in attached[entity].items() if key not in named]
            for key, arn in named.items():
                listed = self._is_listed(entity, key, attached[entity])
                similar = lookalikes(arn, others) if key in missing else []
                pairs.append(Pair(entity, arn, attaches=key in to_attach, listed=listed, lookalikes=similar))
            for key, arn in taken_back.items():
                listed = self._is_listed(entity, key, attached[entity])
                pairs.append(Pair(entity, arn, attaches=False, listed=listed, is_taken_back=True))
        return self._despite_stale_lists(pairs)

    @cached_property
    def _attached(self) -> dict[Entity, Attached]:
        return {entity: self._attached_at_first(entity) for entity in self.entities}

    @cached_property
    def _refusals(self) -> dict[Pair, list[Finding]]:
        """What IAM will refuse. What holds for a whole role, user or group goes with its first change."""
        found: dict[Pair, list[Finding]] = {}
        for entity in self.entities:
            needed = [pair for pair in self.pairs if pair.entity == entity and pair.is_needed]
            new = [pair for pair in needed if pair.attaches]
            for pair in needed:
                found[pair] = list(not_attachable(pair.policy_arn)) if pair.attaches else []
            if needed and not self.are_new:
                found[needed[0]] += protected(self.aws, entity)
            if new:
                count = len(self._still_attached(entity) | {pair.policy_arn.lower() for pair in new})
                found[new[0]] += over_quota(self.aws, entity, count, also_detaches=new != needed)
        return found

    def _still_attached(self, entity: Entity) -> set[str]:
        """Without what an earlier task has detached, which IAM's list may still show."""
        attached = self._attached[entity]
        pairs = [
            Pair(entity, arn, attaches=True, listed=self._is_listed(entity, key, attached))
            for key, arn in attached.items()
        ]
        return {pair.policy_arn.lower() for pair in self._despite_stale_lists(pairs) if pair.listed}

    def _despite_stale_lists(self, pairs: list[Pair]) -> list[Pair]:
        """A pair needs its change if a task has just done the opposite, whatever the list shows."""
        if not (recent := recent_attachments.recent_ids(self.runtime.clock)):
            return pairs
        return [
            replace(each, listed=not each.attaches) if self._opposite_id(each) in recent else each for each in pairs
        ]

    def _remember(self, pair: Pair) -> bool:
        return recent_attachments.remember(self.runtime.clock, self._id(pair), self._opposite_id(pair))

    def _id(self, pair: Pair) -> str:
        return attachment_id(self.aws.caller.account, pair.entity, pair.policy_arn, attaches=pair.attaches)

    def _opposite_id(self, pair: Pair) -> str:
        return self._id(replace(pair, attaches=not pair.attaches))

    def _is_listed(self, entity: Entity, policy_arn: str, attached: Attached) -> bool:
        """Whether the policy is attached. While a plan is made, whether it will be after the earlier tasks."""
        state = _ATTACHED if policy_arn in attached else None
        if self.runtime.check_mode:
            state = self.runtime.previews.after_earlier_tasks(self._key(entity, policy_arn), state, str(state))
        return state is not None

    def _key(self, entity: Entity, policy_arn: str) -> str:
        return attachment_id(self.aws.caller.account, entity, policy_arn, attaches=True)

    def _arns(self, names: Sequence[str], in_use: Attached, *, to_attach: bool) -> tuple[Attached, set[str]]:
        """The policies, and the keys of those among them that do not exist."""
        arns, missing = {}, set()
        for name in names:
            found = self.policies.resolve(name, in_use, to_attach=to_attach)
            if not found:
                found = [self.policies.likely_arn(name)]
                missing.add(found[0].lower())
            arns.update({arn.lower(): arn for arn in found})
        return arns, missing

    def _attached_at_first(self, entity: Entity) -> Attached:
        if self.are_new:
            return {}
        self.runtime.progress_now_and_then(f"Reading what is attached to {entity}.")
        try:
            return once_visible(self.runtime, lambda: self.policies.attached_to(entity))
        except TargetMissing as error:
            if self.attach:
                self.policies.assume_or_fail(str(error))
            else:
                self.runtime.warn(f"{error} There is nothing to detach.")
            return {}

    def _may_detach_unlisted(self, pair: Pair, gate: Gate) -> bool:
        """Such a detach was not in the plan, so it is sent only if no guard would refuse it."""
        if pair.attaches:
            return False
        guards = self.settings.guards
        # The record can take requests, so it is made only for the guards that can object to a detach.
        is_guarded = guards.approved is not None or any(guards.refuses(code, code) for code in (WIDER, "lifts_deny"))
        return not is_guarded or not gate.objections(self._record(pair))

    def _record(self, pair: Pair) -> Attachment:
        """The managed policy's statements are not compared, so its effect on access is reported as unknown."""
        entity, arn = pair.entity, arn_of(self.aws, pair.entity)
        caveat, effects = "", ["allow", "deny"]
        if not pair.attaches and self.settings.guards.refuses(WIDER, WIDER):
            # A detach widens access only if the policy has a Deny, so this guard is worth reading it for.
            caveat = self.policies.reason_to_suspect_a_deny(pair.policy_arn) or ""
            effects = effects if caveat else ["allow"]
        moves = [("none", each) if pair.attaches else (each, "none") for each in effects]
        rows = [unknown_row(arn, pair.policy_arn, before, after) for before, after in moves]
        findings = risks_of(self.aws, self.policies, self.settings.guards, pair.policy_arn, attaches=pair.attaches)
        if pair.is_needed:
            findings += self._refusals[pair]
            findings += lockouts_by_attachment(self.aws, self.policies, entity, pair.policy_arn, attaches=pair.attaches)
        review = Review(self._id(pair), {"gained": [], "lost": [], "unknown": rows}, findings, caveat)
        label = self._label_of(entity)
        removal = self.counts_as if pair.is_taken_back else Removal()
        return Attachment(
            Reference(arn), label, review, self.settings.guards, [], entity, pair.policy_arn, pair.attaches, removal
        )

    def _missed(self, pair: Pair) -> _MissedDetach:
        message = (
            f"The managed policy {escaped(pair.policy_arn)} does not exist, and {listing(pair.lookalikes)} would stay "
            "attached. Check the name."
        )
        review = Review(findings=[Finding(NEAR_MISS, NEAR_MISS, "", message)])
        reference, label = Reference(arn_of(self.aws, pair.entity)), self._label_of(pair.entity)
        return _MissedDetach(reference, label, review, self.settings.guards, [], pair.policy_arn)

    def _label_of(self, entity: Entity) -> str:
        return f"{entity} in {self.aws.caller.account}"

    def _send(self, pair: Pair) -> bool:
        """Attaches or detaches, and returns whether that changed anything."""
        operation = pair.entity.operation("Attach{}Policy" if pair.attaches else "Detach{}Policy")
        try:
            self.aws.api("iam", str(pair.entity)).call(operation, PolicyArn=pair.policy_arn, **pair.entity.param)
        except AwsError as error:
            if pair.attaches:
                raise
            if error.code == "NoSuchEntity":
                # Not attached. If an earlier try got no reply, that try may be what detached it.
                return error.follows_a_lost_reply
            if pair.listed or not (error.denied or error.code in _NOT_OURS_TO_DETACH):
                raise
            if error.denied:
                self.runtime.warn(
                    f"The caller is not allowed iam:{operation}, so ok rests on IAM's list, which can lack a policy "
                    "that was attached seconds ago."
                )
            return False
        return True

    def _wait(self, pairs: list[Pair], timeout: float) -> None:
        """Waits until a read has shown each change. A later read can still be stale, which nothing here can detect."""
        unseen = list(pairs)

        def look() -> Done[None] | Retry:
            nonlocal unseen
            self.runtime.stop_if_abandoned()
            attached = {entity: self.policies.attached_to(entity) for entity in {pair.entity for pair in unseen}}
            unseen = [pair for pair in unseen if (pair.policy_arn.lower() in attached[pair.entity]) != pair.attaches]
            slow = (
                f"After {timeout:g} s, IAM does not show them all. Another tool may have undone one: stop that tool, "
                "and run the task again. If IAM is only slow, raise wait_timeout."
            )
            return Retry(slow, seconds=timeout) if unseen else Done(None)

        try:
            retry(self.runtime, look, waiting_for="IAM's lists to show the changes")
        except TaskError as error:
            arns = listing(pair.policy_arn for pair in unseen)
            raise TaskError(f"Made the changes to {arns}, but could not confirm that. {error}", changed=True) from None
