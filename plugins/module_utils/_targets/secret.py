"""The resource policy of a Secrets Manager secret. The secret's value is never read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._aws.api import Aws
from .._aws.arn import Arn, parse_arn
from .._aws.errors import AwsError
from .._errors import TaskError, WriteFailed
from .._policy.grammar import Dialect
from .events import WriteEvent, one_of, put_and_delete
from .target import (
    Listed,
    ResourceTarget,
    reading,
    regional_place,
    writing,
)

_MISSING = {"ResourceNotFoundException"}


class SecretPolicy(ResourceTarget):
    kind = "secret"
    arn_pattern = ("secretsmanager", r"secret:\S+")
    arn_form = "arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME"
    dialect = Dialect(
        "secretsmanager",
        "a secret's policy",
        can_be_empty=True,
        policy_actions=("secretsmanager:PutResourcePolicy", "secretsmanager:GetResourcePolicy"),
    )
    size_limit = 20480

    def __init__(self, aws: Aws, arn: Arn) -> None:
        self._holder = f"secret {arn}"
        self._api = aws.api("secretsmanager", self._holder, arn.region)
        # Only AWS can tell a random suffix from the end of a name, so the full ARN comes from its reply.
        self.place = regional_place("secret", parse_arn(self._get(str(arn))["ARN"], "arn"))

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        # One that is pending deletion can be restored with its policy, so the search reports it as unreadable.
        api = aws.api("secretsmanager", "the secrets", region)
        secrets = api.pages("ListSecrets", "SecretList", IncludePlannedDeletion=True, MaxResults=100)
        return (cls.at(aws, each["ARN"]) for each in secrets)

    @classmethod
    def key_before_creation(cls, arn: Arn) -> str:  # noqa: ARG003
        return ""

    def read(self) -> str | None:
        return self._get(self.place.arn).get("ResourcePolicy") or None

    def write_events(self) -> list[WriteEvent]:
        without_suffix = self.place.arn.rpartition("-")[0]
        about = {"secretId": one_of(self.place.arn, without_suffix, without_suffix.partition(":secret:")[2])}
        return put_and_delete(about, "PutResourcePolicy", "resourcePolicy", "DeleteResourcePolicy")

    def write(self, text: str | None, timeout: float) -> None:
        try:
            with writing(read_again=_MISSING):
                if text is None:
                    self._api.send("DeleteResourcePolicy", timeout, SecretId=self.place.arn)
                else:
                    self._api.send("PutResourcePolicy", timeout, SecretId=self.place.arn, ResourcePolicy=text)
        except WriteFailed as failure:
            # Secrets Manager has been reported to store a policy and still answer with an error.
            failure.may_have_landed = True
            raise

    def _get(self, arn: str) -> dict[str, Any]:
        with reading(self._holder, _MISSING):
            try:
                return self._api.call("GetResourcePolicy", SecretId=arn)
            except AwsError as error:
                if error.code == "InvalidRequestException" and "deletion" in error.detail:
                    raise TaskError(
                        f"The {self._holder} is pending deletion, so AWS does not show its policy. Restoring the "
                        "secret brings the policy back. To read or edit it, run aws secretsmanager restore-secret."
                    ) from None
                raise
