"""Requests to AWS: who makes them, and which are tried again."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._errors import TaskError
from .._policy.accounts import account_id
from .._runtime import Runtime
from .arn import HOME_REGIONS, Arn, parse_arn
from .connection import HAS_BOTOCORE, LONGEST_REQUEST, connect
from .errors import NO_REPLY, NOT_CONNECTED, AwsError, without_secrets

if HAS_BOTOCORE:
    from botocore import exceptions, parsers, xform_name

_ATTEMPTS = 10
_ATTEMPTS_WITHOUT_A_REPLY = 4
_ROLE_SECONDS = 3600
_RENEW_EARLY_SECONDS = 600


class Aws:
    """One task's access to AWS. `near`, an ARN that the task names, tells the partition if no region is set."""

    def __init__(self, params: Mapping[str, Any], runtime: Runtime, near: Arn | None = None) -> None:
        self.runtime = runtime
        expected = (params["expected_account"] or "").strip()
        self.expected_account = account_id(expected, "expected_account") if expected else None
        self.connection = connect(params, runtime.clock.monotonic())
        role = params["assume_role"]
        self._role = parse_arn(role["arn"], "assume_role.arn") if role else None
        near = near or self._role
        nearby = near and (near.region or HOME_REGIONS.get(near.partition))
        self.region: str = self.connection.region or nearby or HOME_REGIONS["aws"]
        if self.expected_account and self.caller.account != self.expected_account:
            raise TaskError(
                f"The credentials are for account {self.caller.account}, but expected_account is "
                f"{self.expected_account}. Nothing was changed. Check the credentials, profile or assume_role."
            )

    @property
    def caller(self) -> Arn:
        self.renew_role()
        if not self.connection.caller_arn:
            self.connection.caller_arn = self.api("sts", "the caller").call("GetCallerIdentity")["Arn"]
        return parse_arn(self.connection.caller_arn, "The caller")

    def api(self, service: str, subject: str, region: str | None = None, endpoint_url: str | None = None) -> Api:
        return Api(self, service, subject, region or self.region, endpoint_url)

    def renew_role(self) -> None:
        connection, now = self.connection, self.runtime.clock.monotonic()
        if not self._role or (connection.role_keys and now < connection.renew_at):
            return
        role = connection.options["assume_role"]
        connection.role_keys, connection.clients = {}, {}
        try:
            reply = self.api("sts", str(self._role)).retrying(
                "AssumeRole",
                RoleArn=str(self._role),
                RoleSessionName=role["session_name"] or "sharedpolicy",
                DurationSeconds=_ROLE_SECONDS,
                **({"ExternalId": role["external_id"]} if role["external_id"] else {}),
            )
        except AwsError as error:
            # Not an AwsError, which the caller would take for the answer to its own request.
            raise TaskError(f"{error} The role's trust policy and external id must admit the caller too.") from None
        connection.clients = {}
        connection.role_keys = {
            "aws_access_key_id": reply["Credentials"]["AccessKeyId"],
            "aws_secret_access_key": reply["Credentials"]["SecretAccessKey"],
            "aws_session_token": reply["Credentials"]["SessionToken"],
        }
        connection.renew_at = now + _ROLE_SECONDS - _RENEW_EARLY_SECONDS
        connection.caller_arn = reply["AssumedRoleUser"]["Arn"]


@dataclass(frozen=True)
class Api:
    """One service in one region. `subject` is what its error messages say that a request was for."""

    aws: Aws
    service: str
    subject: str
    region: str
    endpoint_url: str | None

    def client(self, timeout: float = LONGEST_REQUEST) -> Any:
        try:
            return self.aws.connection.client(
                self.service, self.region, self.endpoint_url, min(timeout, LONGEST_REQUEST)
            )
        except (exceptions.BotoCoreError, ValueError, AttributeError) as error:
            raise TaskError(
                f"Cannot set up a client for {self.service}: {without_secrets(str(error))}. "
                "Check region, endpoint_url, aws_config and the credentials."
            ) from None

    def call(self, operation: str, **params: Any) -> dict[str, Any]:
        """A request that is safe to repeat."""
        self.aws.renew_role()
        return self.retrying(operation, **params)

    def pages(self, operation: str, key: str, **params: Any) -> Iterator[Any]:
        """Every item of an IAM listing. A short page can still be truncated."""
        while True:
            page = self.call(operation, MaxItems=1000, **params)
            yield from page[key]
            if not page.get("IsTruncated"):
                return
            params["Marker"] = page["Marker"]

    def retrying(self, operation: str, **params: Any) -> dict[str, Any]:
        attempts = itertools.count(1)
        while True:
            try:
                return self.send(operation, LONGEST_REQUEST, **params)
            except AwsError as error:
                attempt = next(attempts)
                if not error.transient or attempt >= (_ATTEMPTS if error.status else _ATTEMPTS_WITHOUT_A_REPLY):
                    raise
            self.aws.runtime.back_off(attempt, longest=5)

    def send(self, operation: str, timeout: float, **params: Any) -> dict[str, Any]:
        """Exactly one request."""
        action = f"{self.service}:{operation}"
        method = getattr(self.client(timeout), xform_name(operation))
        self.aws.runtime.actions.add(action)
        try:
            reply: dict[str, Any] = method(**params)
            if "Body" in reply:
                reply["Body"] = reply["Body"].read()
        except exceptions.ClientError as error:
            raise AwsError(action, self.subject, error.response) from None
        except (exceptions.BotoCoreError, parsers.ResponseParserError) as error:
            if isinstance(error, exceptions.NoCredentialsError):
                raise TaskError(
                    "No AWS credentials were found. Set access_key and secret_key, profile, or their AWS_ variables."
                ) from None
            raise AwsError(action, self.subject, {"Error": {"Code": _code(error), "Message": str(error)}}) from None
        return reply


def _code(error: Exception) -> str:
    if isinstance(error, (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError)):
        return NOT_CONNECTED
    on_the_wire = (
        exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError,
        parsers.ResponseParserError,
    )  # fmt: skip
    return NO_REPLY if isinstance(error, on_the_wire) else type(error).__name__
