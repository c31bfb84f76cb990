"""What all steps of the role share: the answers, earlier steps' outcomes, and the ways into AWS."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from ..._aws.api import Aws
from ..._aws.arn import Arn
from ..._errors import TaskError
from ..._findings.guards import Guards
from ..._onboarding.answers import VARIABLE, Answers
from ..._onboarding.report import Outcome
from ..._runtime import Runtime
from ..options import wait_timeout
from ..task import Params

_USUAL_ACCESS_ROLE = (
    " OrganizationAccountAccessRole trusts only the management account, and invited accounts lack it. Start the run "
    f"in the management account and set {VARIABLE}central_assume_role, or name another {VARIABLE}access_role."
)


@dataclass
class Run:
    answers: Answers
    earlier: dict[str, Outcome]
    params: Params
    runtime: Runtime
    guards: Guards

    @property
    def central_guards(self) -> Guards:
        """Accounts that Organizations has listed are known to be in that organisation."""
        guards, answers = self.guards, self.answers
        if guards.trusted and answers.units is not None and answers.organization_id in guards.trusted:
            guards = replace(guards, trusted=guards.trusted.union(answers.accounts))
        return guards

    @property
    def wait_timeout(self) -> float | None:
        return wait_timeout(self.params)

    @cached_property
    def start(self) -> Aws:
        """With the credentials that the run was started with."""
        return self._connect({"assume_role": None, "expected_account": None})

    @cached_property
    def central(self) -> Aws:
        role = {"arn": self.answers.central_assume_role, "external_id": None, "session_name": None}
        return self._connect(
            {
                **({"assume_role": role} if role["arn"] else {}),
                "expected_account": self.answers.central_account or self.params["expected_account"],
            }
        )

    def enter(self, account: str, runtime: Runtime) -> Aws:
        arn = self.answers.role_arn(account, self.answers.access_role.lstrip("/"))
        role = {"arn": arn, "external_id": (self.params["external_id"] or "").strip(), "session_name": None}
        try:
            aws = self.start.entering(role, runtime)
        except TaskError as error:
            # The management account has no role for entering it.
            if self.start.caller.account == account:
                return self.start.entering(None, runtime)
            usual = arn.endswith("/OrganizationAccountAccessRole") and "AccessDenied" in str(error)
            raise TaskError(f"{error}{_USUAL_ACCESS_ROLE if usual else ''}") from None
        if aws.caller.account != account:
            raise TaskError(f"{VARIABLE}access_role is in account {aws.caller.account}, not in {account}.")
        return aws

    def _connect(self, options: Params) -> Aws:
        return Aws({**self.params, **options}, self.runtime, Arn(self.answers.partition, "iam", "", "", ""))
