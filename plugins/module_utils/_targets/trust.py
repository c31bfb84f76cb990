"""The trust policy of an IAM role."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

from .._aws.api import Aws
from .._aws.errors import AwsError
from .._aws.iam import Entity, iam_name
from .._errors import TaskError
from .._policy.document import Statement
from .._policy.grammar import PLAIN_SIDS, Dialect
from .._policy.size import Usage
from .events import WriteEvent, in_any_case
from .target import Listed, Target, iam_key, iam_place, known, writing

SERVICE_LINKED = {"UnmodifiableEntity": "Only its service can change a service-linked role. Use another role."}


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
        has_resource=False,
        can_be_empty=False,
        limit_is_fixed=False,
        sids=PLAIN_SIDS,
        check=_check,
        counts_spaces=False,
        governs="sts",
    )
    size_limit = 2048

    def __init__(self, aws: Aws, role: str) -> None:
        self._role = Entity("role", iam_name(aws, "role", role))
        self._aws = aws
        self._api = aws.api("iam", str(self._role))
        arn = self._role.describe(self._aws)["Arn"]
        self.place = iam_place(aws, f"the trust policy of {self._role}", arn, self.lock_key(aws, role))

    @staticmethod
    def lock_key(aws: Aws, role: str) -> str:
        return iam_key(aws, f"role/{iam_name(aws, 'role', role)}#trust")

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        roles = aws.api("iam", "the roles", region).pages("ListRoles", "Roles", MaxItems=1000)
        return (known(each["Arn"], unquote(each["AssumeRolePolicyDocument"])) for each in roles)

    def read(self) -> str:
        return unquote(self._role.describe(self._aws)["AssumeRolePolicyDocument"])

    def write_events(self) -> list[WriteEvent]:
        about = {"roleName": in_any_case(self._role.name)}
        return [
            WriteEvent("UpdateAssumeRolePolicy", about, "policyDocument"),
            WriteEvent("CreateRole", about, "assumeRolePolicyDocument", creates=True),
        ]

    def write(self, text: str | None, timeout: float) -> None:
        with writing(read_again={"NoSuchEntity"}, hints=SERVICE_LINKED):
            self._api.send("UpdateAssumeRolePolicy", timeout, PolicyDocument=text, **self._role.param)

    def usage(self, size: int) -> Usage:
        usage = Usage(size, self.size_limit, limit_is_assumed=True)
        return Usage(size, self._quota) if usage.nearly_full and self._quota else usage

    @cached_property
    def _quota(self) -> int | None:
        """None for a caller who may not ask."""
        try:
            quota: int | None = self._api.call("GetAccountSummary")["SummaryMap"].get("AssumeRolePolicySizeQuota")
        except AwsError:
            return None
        return quota
