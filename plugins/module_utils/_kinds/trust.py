"""The trust policy of an IAM role."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from .._aws.api import Aws
from .._aws.errors import AwsError
from .._aws.iam import Entity, iam_name
from .._errors import TaskError
from .._policy.dialect import PLAIN_SIDS, Dialect, Grammar, Limits, Meaning
from .._policy.document import Statement
from .._policy.size import Usage
from .declared import Errors
from .events import WriteEvent, in_any_case
from .places import iam_key, iam_place
from .target import Listed, Snapshot, Target, listed_with_text

ENTITY_ERRORS = Errors(
    no_resource={"NoSuchEntity"},
    hints={"UnmodifiableEntity": "Only its service can change a service-linked role. Use another role."},
)


def _check(statement: Statement) -> None:
    if "NotPrincipal" in statement:
        raise TaskError("A trust policy takes no NotPrincipal. Use Principal with a Condition.")
    if statement["Principal"] == "*":
        raise TaskError('A trust policy refuses Principal: "*". Name the principals under AWS or Service.')


class TrustPolicy(Target):
    kind = "trust"
    is_regional = False
    dialect = Dialect(
        "iam",
        "a trust policy",
        Grammar(can_be_empty=False, has_resource=False, sids=PLAIN_SIDS, checks_actions=True, check=_check),
        Limits(2048, is_fixed=False, counts_spaces=False),
        Meaning(governs="sts"),
    )

    def __init__(self, aws: Aws, role: str) -> None:
        self._role = Entity("role", iam_name(aws, "role", role))
        self._aws = aws
        self._api = aws.api("iam", str(self._role))
        arn = self._role.describe(self._aws)["Arn"]
        self.place = iam_place(aws, f"the trust policy of {self._role}", arn, self.lock_key(aws, role))

    @classmethod
    def lock_key(cls, aws: Aws, role: str) -> str:
        return iam_key(aws, f"role/{iam_name(aws, 'role', role)}#trust")

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        roles = aws.api("iam", "the roles", region).pages("ListRoles", "Roles", MaxItems=1000)
        return (listed_with_text(each["Arn"], unquote(each["AssumeRolePolicyDocument"])) for each in roles)

    def read(self) -> Snapshot:
        return Snapshot(unquote(self._role.describe(self._aws)["AssumeRolePolicyDocument"]))

    def write_events(self) -> list[WriteEvent]:
        about = {"roleName": in_any_case(self._role.name)}
        return [
            WriteEvent("UpdateAssumeRolePolicy", about, "policyDocument"),
            WriteEvent("CreateRole", about, "assumeRolePolicyDocument", creates=True),
        ]

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> None:
        with ENTITY_ERRORS.writing():
            self._api.send("UpdateAssumeRolePolicy", timeout, PolicyDocument=text, **self._role.param)

    def usage(self, size: int) -> Usage:
        usage = super().usage(size)
        return Usage(size, self._quota) if usage.nearly_full and self._quota else usage

    @cached_property
    def _quota(self) -> int | None:
        """The account's size limit for a trust policy. None if the caller may not ask."""
        try:
            quota: int | None = self._api.call("GetAccountSummary")["SummaryMap"].get("AssumeRolePolicySizeQuota")
        except AwsError:
            return None
        return quota
