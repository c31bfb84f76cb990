"""The resource policy of a Secrets Manager secret. The secret's value is never read."""

from __future__ import annotations

from typing import Any

from .._aws.api import Aws
from .._aws.arn import Arn
from .._aws.errors import AwsError
from .._errors import TaskError, WriteFailed
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import creation
from .target import Snapshot


class SecretPolicy(DeclaredKind):
    kind = noun = "secret"
    arn_pattern = r"secret:\S+"
    arn_form = "arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME"
    works_across_accounts = True
    calls = Calls(
        get=Call("GetResourcePolicy", SecretId="{arn}"),
        text_at="ResourcePolicy",
        may_lack_the_text=True,
        put=Call("PutResourcePolicy", SecretId="{arn}", ResourcePolicy="{text}"),
        delete=Call("DeleteResourcePolicy", SecretId="{arn}"),
    )
    dialect = Dialect(
        "secretsmanager",
        "a secret's policy",
        Grammar(can_be_empty=True),
        Limits(20480),
        Meaning(**calls.as_actions("secretsmanager")),
    )
    errors = Errors(no_resource={"ResourceNotFoundException"})
    # Secrets that are pending deletion are listed too, as they can be restored with their policy. The search reports
    # them as unreadable.
    listing = ListCall(Call("ListSecrets", IncludePlannedDeletion=True, MaxResults=100), "SecretList", arn="ARN")
    events = (
        *calls.as_events({"secretId": "{arn}|{without_suffix}|{name}"}),
        *creation("CreateSecret", {"name": "{name}"}),
    )

    def _more_names(self) -> dict[str, str]:
        # Only AWS can tell a random suffix from the end of a name, so the full ARN comes from its reply.
        arn = self._call(self.calls.get)["ARN"]
        without_suffix = arn.rpartition("-")[0]
        return {"arn": arn, "without_suffix": without_suffix, "name": without_suffix.partition(":secret:")[2]}

    @classmethod
    def lock_key(cls, _aws: Aws, _arn: Arn) -> str:
        return ""

    def _call(self, call: Call) -> dict[str, Any]:
        try:
            return super()._call(call)
        except AwsError as error:
            if error.code == "InvalidRequestException" and "deletion" in error.detail:
                raise TaskError(
                    f"The {self._resource} is pending deletion, so AWS does not show its policy. Restoring the "
                    "secret brings the policy back. To read or edit it, run aws secretsmanager restore-secret."
                ) from None
            raise

    def write(self, text: str | None, replacing: Snapshot, timeout: float) -> None:
        try:
            super().write(text, replacing, timeout)
        except WriteFailed as failure:
            # Secrets Manager has been reported to store a policy and still answer with an error.
            failure.may_have_landed = True
            raise
