"""Which policy a task means, and whether the caller can reach it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from .._aws.api import Aws
from .._aws.arn import HOME_REGIONS, Arn
from .._errors import TaskError


@dataclass(frozen=True)
class Place:
    """Which policy this is, however the task named it."""

    label: str
    # The ARN of the bucket, role or other resource. Empty if it has none.
    arn: str
    # The lock record's key. Releases must agree on it.
    key: str
    partition: str
    # Where the default lock table is; None if that cannot be told.
    region: str | None
    # The account that owns it. None if AWS does not say, as for a bucket.
    owner: str | None
    # The name of an inline policy or a Logs resource policy.
    name: str | None = None
    # Where CloudTrail has its writes, if that is not `region`.
    events_region: str | None = None


def own_arn(aws: Aws, service: str, region: str, resource: str) -> Arn:
    return Arn(aws.caller.partition, service, region, aws.caller.account, resource)


def place_without_arn(label: str, key: Arn, name: str | None = None) -> Place:
    """`key` is made up, and only names the lock record."""
    return Place(f"{label} in {key.account}, {key.region}", "", str(key), key.partition, key.region, key.account, name)


def iam_key(aws: Aws, name: str) -> str:
    """IAM names are unique in an account whatever their path and letter case, so the key has neither."""
    return f"arn:{aws.caller.partition}:iam::{aws.caller.account}:{name.lower()}"


def iam_place(aws: Aws, label: str, arn: str, key: str, name: str | None = None) -> Place:
    partition, account = aws.caller.partition, aws.caller.account
    return Place(f"{label} in {account}", arn, key, partition, HOME_REGIONS.get(partition), account, name)


def require_owner(aws: Aws, arn: Arn) -> None:
    """Raises unless the caller is in the resource's account.

    Some services would tell a caller from another account that the resource does not exist.
    """
    if aws.caller.account != arn.account:
        raise TaskError(
            f"The caller is in account {aws.caller.account}, and only {arn.account} can manage the policy of {arn}. "
            "Use assume_role to act in that account."
        )


def require_partition(arn: Arn, partition: str) -> None:
    """Raises for an ARN of another partition.

    Some services ignore an ARN's partition, and the same policy would then have two lock records.
    """
    if arn.partition != partition:
        raise TaskError(f"{arn} is not in the caller's partition, {partition}. Check the ARN and region.")


@dataclass(frozen=True)
class Reference:
    """Plain data that names any policy. A search returns it, and the modules take it as their options."""

    # The resource's ARN. A role's ARN alone means its trust policy.
    arn: str | None = None
    inline_policy: str | None = None
    logs_policy: str | None = None
    ecr_registry: bool = False
    # Set only if there is no ARN to tell the region.
    region: str | None = None

    def as_options(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}
