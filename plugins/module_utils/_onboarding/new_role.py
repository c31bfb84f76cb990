"""`create_account_role`: the request to create an account's role, which trusts only the central roles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .._aws.api import Aws
from .._aws.errors import AwsError
from .._errors import TargetMissing, TaskError
from .._kinds.address import NotCreatedPolicy
from .._kinds.places import iam_place
from .._kinds.trust import TrustPolicy
from .._lock.job import Job
from .._policy.finding import caution
from .._policy.text import minify
from .._report.outcome import Origin
from .._retry import Done, Retry, retry
from .._review.changes import Change, PolicyEdit
from .._review.ids import change_id
from .._run.gate import Gate
from .._run.policy_request import PolicyRequest
from .._run.request import Settings
from .._runtime import Runtime
from .trust import Trust, trusting_nobody

_SECONDS_TO_APPEAR = 60


@dataclass(frozen=True)
class RoleCreation:
    aws: Aws
    # Its path and name, without the first slash.
    role: str
    central_roles: list[str]
    settings: Settings
    origin: Origin

    is_one_write = False

    @property
    def runtime(self) -> Runtime:
        return self.aws.runtime

    @property
    def _name(self) -> str:
        return self.role.rpartition("/")[2]

    def plan(self) -> list[Change]:
        """It is reviewed as the first write of the role's trust policy."""
        aws, caller = self.aws, self.aws.caller
        arn = f"arn:{caller.partition}:iam::{caller.account}:role/{self.role}"
        place = iam_place(aws, f"the trust policy of role {self._name}", arn, TrustPolicy.lock_key(aws, self._name))
        target = NotCreatedPolicy(TrustPolicy.dialect, place)
        trust = Trust(self.central_roles, [], overwrites=True, canon=target.canon)
        job = Job.without_a_lock(trust.edit_for, target, self.runtime)
        notice = caution("new_role", "", f"The role {self.role} does not exist, and is created. It is never deleted.")
        request = PolicyRequest(job, aws, self.settings, self.origin, more_findings=lambda _plan: [notice])
        edit = request.reviewed(job.plan(None))
        # An approval to add this trust to a role that exists is not one to create the role.
        review = replace(edit.review, change_id=change_id("create", arn, edit.review.change_id))
        to_undo = job.plan({"Version": "2012-10-17", "Statement": [trusting_nobody(self.central_roles[0])]})
        return [replace(edit, review=review, plan_to_undo=to_undo)]

    def apply(self, planned: list[Change], gate: Gate) -> Iterator[Change]:
        for change in planned:
            if isinstance(change, PolicyEdit):
                gate.check(change)
                self._create(minify(change.plan.after))
                yield change
                self._wait_until_it_shows()

    def _create(self, trust_policy: str) -> None:
        path = "/" + self.role.removesuffix(self._name)
        try:
            api = self.aws.api("iam", f"role {self._name}")
            api.call("CreateRole", RoleName=self._name, Path=path, AssumeRolePolicyDocument=trust_policy)
        except AwsError as error:
            if error.code != "EntityAlreadyExists":
                raise TaskError(f"Cannot create the role {self.role}. {error}", changed=error.may_have_landed) from None
            # Even after a lost reply, the role could be someone else's, and must not get our policies unreviewed.
            raise TaskError(
                f"The role {self.role} has appeared since this run looked for it. Run it again.",
                changed=error.follows_a_lost_reply,
            ) from None

    def _wait_until_it_shows(self) -> None:
        """Until then, IAM could refuse to attach a policy to it."""

        def look() -> Done[None] | Retry:
            try:
                TrustPolicy(self.aws, self._name)
            except TargetMissing:
                return Retry(
                    f"IAM does not show the new role {self.role} yet. Run it again.", seconds=_SECONDS_TO_APPEAR
                )
            return Done(None)

        retry(self.runtime, look, waiting_for=f"IAM to show the role {self.role}")
