"""Looks up the policy that a task names, and makes the request for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._aws.api import Aws
from .._errors import TargetMissing, TaskError
from .._kinds.address import Address
from .._kinds.target import Target
from .._lock.backends import open_lock
from .._lock.job import Job
from .._policy.claims import Edit, EditFor, always
from .._report.outcome import Origin
from .._retry import once_visible
from .._review.changes import Change
from .._review.members import UsualMembers
from .._runtime import Runtime
from .gate import Gate
from .policy_request import PolicyRequest, nothing_to_remove
from .request import Request, Settings
from .review import id_of, overlap_test


@dataclass(frozen=True)
class FoundPolicy:
    """The policy that an address names, or why there is none."""

    address: Address
    aws: Aws
    target: Target | TargetMissing

    @classmethod
    def look_up(cls, address: Address, options: Mapping[str, Any], runtime: Runtime) -> FoundPolicy:
        return cls.open(address, Aws(options, runtime, address.arn))

    @classmethod
    def open(cls, address: Address, aws: Aws) -> FoundPolicy:
        try:
            return cls(address, aws, once_visible(aws.runtime, lambda: address.open(aws)))
        except TargetMissing as error:
            return cls(address, aws, error)

    @property
    def key(self) -> str:
        """The same for every way of naming one policy."""
        if isinstance(self.target, TargetMissing):
            return self.address.key_before_creation(self.aws) or self.address.name
        return self.target.place.key


def request_for(found: FoundPolicy, edit: Edit, settings: Settings, origin: Origin) -> Request:
    if isinstance(found.target, TargetMissing):
        return _WithoutResource(found, found.target, edit, settings, origin)

    def if_missing(error: TargetMissing) -> list[Change]:
        return _WithoutResource(found, error, edit, settings, origin).plan()

    return replace(policy_request(found.aws, found.target, always(edit), settings, origin), if_missing=if_missing)


def policy_request(aws: Aws, target: Target, edit_for: EditFor, settings: Settings, origin: Origin) -> PolicyRequest:
    aws.runtime.subject = target.place.label
    job = Job(edit_for, target, open_lock(settings.lock, aws, target), aws.runtime, overlap_test(target, aws))
    if (approved := settings.guards.approved) is not None:
        job = replace(job, is_approved=lambda plan: id_of(plan, target, UsualMembers()) in approved)
    return PolicyRequest(job, aws, settings, origin)


def empty_request(
    address: Address, settings: Settings, undo_options: Mapping[str, Any], runtime: Runtime
) -> PolicyRequest:
    """For a task that has to see the policy before it knows what to ask for. Raises if the resource does not exist."""
    found = FoundPolicy.look_up(address, settings.connection, runtime)
    if isinstance(found.target, TargetMissing):
        raise found.target
    origin = Origin(f"In {found.target.place.label}", undo_options)
    return policy_request(found.aws, found.target, always(Edit()), settings, origin)


@dataclass(frozen=True)
class _WithoutResource:
    """The request for a policy whose bucket, role or other resource does not exist."""

    found: FoundPolicy
    missing: TargetMissing
    edit: Edit
    settings: Settings
    origin: Origin

    is_one_write = False

    @property
    def runtime(self) -> Runtime:
        return self.found.aws.runtime

    def plan(self) -> list[Change]:
        address, aws, missing, runtime = self.found.address, self.found.aws, self.missing, self.runtime
        if not self.edit.adds:
            return nothing_to_remove(runtime, missing)
        if not (runtime.check_mode and self.settings.assume_created):
            raise TaskError(
                f"{missing} Check the name and the account, or create it first.{runtime.assume_created_hint}"
            )
        runtime.warn(
            f"{missing} This preview assumes that an earlier task creates it, and shows only this task's part."
        )
        target = address.before_creation(aws)
        runtime.subject = target.place.label
        if not target.place.key:
            runtime.warn(
                f"AWS chooses the full ARN of {address.name}, so the real run will have another change_id. "
                "For approved, preview again once it exists."
            )
        job = Job.without_a_lock(always(self.edit), target, runtime)
        return PolicyRequest(job, aws, self.settings, self.origin).plan()

    def apply(self, planned: list[Change], gate: Gate) -> Iterator[Change]:  # noqa: ARG002
        return iter(())
