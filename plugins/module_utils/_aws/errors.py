"""botocore's errors as ours."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .._errors import TaskError, escaped

_THROTTLED = {
    "Throttling", "ThrottlingException", "Throttled", "ThrottledException", "RequestThrottled",
    "RequestThrottledException", "TooManyRequestsException", "ProvisionedThroughputExceededException",
    "RequestLimitExceeded", "SlowDown",
}  # fmt: skip
_THROTTLED_BY_KINESIS = ("kinesis", "LimitExceededException")
# Codes for a resource that is busy, which are worth a retry. botocore itself retries none of them.
# LimitExceededException is left out: KMS means "too large" by it.
_CONTENDED = {
    "OperationAborted", "ConcurrentModification", "ConcurrentModificationException", "ConditionalRequestConflict",
    "TransactionConflictException", "RequestTimeout", "OperationAbortedException",
}  # fmt: skip
_DENIED = {"AccessDenied", "AccessDeniedException", "AuthorizationError", "UnauthorizedOperation", "403"}
_BAD_CREDENTIALS = {
    "ExpiredToken", "ExpiredTokenException", "InvalidAccessKeyId", "InvalidClientTokenId", "InvalidToken",
    "SignatureDoesNotMatch", "InvalidSignatureException", "UnrecognizedClientException",
}  # fmt: skip
# What an account answers in its first minutes, until its services are switched on.
_NOT_ACTIVATED = {"SubscriptionRequiredException", "OptInRequired", "NotSignedUp"}
# The calls that need a permission of another name.
_PERMISSIONS = {
    "s3:ListBuckets": "s3:ListAllMyBuckets",
    "s3:HeadBucket": "s3:ListBucket",
    "s3:GetBucketEncryption": "s3:GetEncryptionConfiguration",
}
NOT_CONNECTED = "NotConnected"
NO_REPLY = "NoReply"
NOT_SENT = "NotSent"


class AwsError(TaskError):
    """One request that failed."""

    def __init__(self, action: str, subject: str, response: Mapping[str, Any]) -> None:
        self.response = response
        error = response.get("Error", {})
        self.code: str = error.get("Code") or "Unknown"
        self.detail = escaped(without_secrets(error.get("Message") or "no reason given")).rstrip(".")
        self.status: int = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        service = action.partition(":")[0]
        is_throttled = self.code in _THROTTLED or (service, self.code) == _THROTTLED_BY_KINESIS
        is_passing = self.code in {*_CONTENDED, *_NOT_ACTIVATED, NOT_CONNECTED, NOT_SENT}
        # SQS words a denial as a queue that "does not exist or you do not have access to it".
        self.denied = self.code in _DENIED or "do not have access" in self.detail
        self.not_activated = self.code in _NOT_ACTIVATED
        self.may_have_landed = self.code == NO_REPLY or (self.status >= 500 and not is_throttled)
        self.transient = self.may_have_landed or is_throttled or is_passing
        # Whether an earlier try of the same request went unanswered, and so may have taken effect.
        self.follows_a_lost_reply = False
        super().__init__(f"{action} failed for {subject}: {self.detail} ({self.code}).{self._next_step(action)}")

    def with_advice(self, advice: str) -> AwsError:
        self.args = (f"{self} {advice}",)
        return self

    def _next_step(self, action: str) -> str:
        if self.denied:
            return f" Check that the caller is allowed {_PERMISSIONS.get(action, action)}."
        if self.not_activated:
            return (
                " A new account answers so until AWS has activated it, which takes minutes and at worst a day. "
                "Run the task again later. In an older account, check that the region is enabled."
            )
        if self.code in _BAD_CREDENTIALS:
            return " Check the credentials. Outside the aws partition, also set region."
        if self.code in (NOT_CONNECTED, NO_REPLY):
            return " Check the network, region and endpoint_url."
        return " Run the task again later." if self.transient else ""


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Like contextlib.suppress, for AWS's errors with these codes."""
    try:
        yield
    except AwsError as error:
        if error.code not in codes:
            raise


def without_secrets(message: str) -> str:
    """botocore quotes URLs with their passwords, and AWS quotes the signed request with its session token."""
    message = re.sub(r"(?<=://)[^/@\s]+@", "", message)
    message = re.sub(r"(?s)(Invalid header value).*", r"\1", message)
    return re.sub(r"(?i)(x-amz-security-token:)\S+", r"\1...", message)
