"""Finding IAM roles, users, groups and managed policies by name or ARN."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._errors import TargetMissing, TaskError
from .._groups import grouped
from .api import Api, Aws
from .arn import is_arn, parse_arn
from .errors import ignoring

ENTITY_KINDS = ("role", "user", "group")
# Managed policies by lower-case name. A name can be both AWS's and the account's.
Catalogue = dict[str, list[dict[str, Any]]]
_NAME = re.compile(r"[A-Za-z0-9_+=,.@-]{1,128}")


def iam_name(aws: Aws, kind: str, given: str) -> str:
    """The bare name, which is all that IAM looks at. So an ARN of another account has to be refused here."""
    given = given.strip()
    if is_arn(given):
        arn = parse_arn(given, kind)
        if arn.service != "iam" or not arn.resource.startswith(f"{kind}/"):
            raise TaskError(f"{given} is not the ARN of an IAM {kind}. Give its name or its ARN.")
        if (arn.partition, arn.account) != (aws.caller.partition, aws.caller.account):
            raise TaskError(
                f"{given} is not in the caller's account, {aws.caller.account} in partition {aws.caller.partition}. "
                "Use assume_role to act in its account."
            )
    elif ":" in given:
        # A mistyped ARN would pass for a name with a path, and its account would not be checked.
        raise TaskError(f"{given!r} is neither a name nor an ARN. An ARN starts with arn:, in lower case.")
    return checked_name(given.rpartition("/")[2], kind)


def checked_name(name: str, kind: str) -> str:
    if not _NAME.fullmatch(name):
        raise TaskError(f"{name!r} is not a valid IAM {kind} name. Names hold letters, digits and _+=,.@- only.")
    return name


def is_aws_managed(policy_arn: str) -> bool:
    """Such an ARN has "aws" in place of an account. False for a bare name."""
    parts = policy_arn.split(":")
    return len(parts) > 4 and parts[4] == "aws"


@dataclass(frozen=True)
class Entity:
    """A role, user or group. IAM's calls for the three differ only in that word."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def operation(self, pattern: str) -> str:
        return pattern.format(self.kind.title())

    @property
    def param(self) -> dict[str, Any]:
        return {f"{self.kind.title()}Name": self.name}

    def describe(self, aws: Aws) -> dict[str, Any]:
        with ignoring("NoSuchEntity"):
            return dict(aws.api("iam", str(self)).call(self.operation("Get{}"), **self.param)[self.kind.title()])
        raise TargetMissing(self.missing(aws))

    def missing(self, aws: Aws) -> str:
        return f"The {self} does not exist in account {aws.caller.account}."


def entity_of_caller(aws: Aws) -> Entity | None:
    """The caller's role or user. None for a root user or a federated user."""
    kind, *names = aws.caller.resource.split("/")
    if kind == "assumed-role":
        return Entity("role", names[0])
    return Entity("user", names[-1]) if kind == "user" else None


def includes_caller(aws: Aws, entities: Iterable[Entity]) -> bool:
    """Whether one of them is the caller's role or user, or a group of that user. Only groups take a request."""
    caller = entity_of_caller(aws)
    if caller is None:
        return False
    given = {str(each).lower() for each in entities}
    if str(caller).lower() in given:
        return True
    if caller.kind != "user" or not any(each.startswith("group ") for each in given):
        return False
    groups = aws.api("iam", str(caller)).pages("ListGroupsForUser", "Groups", **caller.param)
    return any(str(Entity("group", each["GroupName"])).lower() in given for each in groups)


def role_of_caller(aws: Aws) -> str | None:
    """For a caller that is a session: the ARN of its role, with the path. None if the caller may not ask."""
    if not aws.connection.caller_role:
        try:
            aws.connection.caller_role = Entity("role", aws.caller.resource.split("/")[1]).describe(aws)["Arn"]
        except TaskError:
            return None
    return aws.connection.caller_role


def find_policy(api: Api, arn: str) -> dict[str, Any] | None:
    with ignoring("NoSuchEntity"):
        return dict(api.call("GetPolicy", PolicyArn=arn)["Policy"])
    return None


def list_policies(api: Api, scope: str) -> Catalogue:
    policies = api.pages("ListPolicies", "Policies", Scope=scope, MaxItems=1000)
    return grouped(policies, lambda policy: policy["PolicyName"].lower())
