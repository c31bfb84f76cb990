"""What a principal in a policy stands for. The rows and every guard use this one model.

A *name* is what a policy writes under Principal. A *caller* is who makes one request.

| Name                  | Stands for these callers                                                     |
|-----------------------|------------------------------------------------------------------------------|
| an account (its root) | its root user, users, role sessions and federated users                      |
| a role                | every session of that role                                                   |
| a session             | that session. Its ARN does not tell the role's path, so any path is possible |
| a user                | that user, and the federated users that it has made                          |
| a federated user      | that one. Its ARN does not tell who made it, so any user may have            |

In the account that owns the resource, an Allow for the account only delegates: it applies to callers whose own IAM
policies allow the request. Every other Allow there grants by itself. Callers from other accounts always need their own
IAM policies too, so the difference does not arise for them.

Both are kept as text, so that wildcards can be matched against them: an ARN, "anonymous", or a type and a name, as in
Service:config.amazonaws.com. A role's ARN as a caller is any session of it that no policy names.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from .patterns import ANY, DIGIT, FIELD_ANY, FIELD_ONE, ONE, Patterns

ANONYMOUS = "anonymous"
STRANGER = "999999999999"
# These keys follow from the caller. As keys of their own they would give requests that cannot occur.
ARN, ACCOUNT, SERVICE, IS_SERVICE = DERIVED_KEYS = (
    "aws:principalarn",
    "aws:principalaccount",
    "aws:principalservicename",
    "aws:principalisawsservice",
)
# It follows from the caller too, but the search ties the two together only where a policy variable uses it.
USERNAME = "aws:username"
# Treated like a condition key, which no policy can name: whether the caller's own IAM policies allow the request.
IAM_ALLOWS = "(its own iam policies)"
IN_ONE_ACCOUNT = re.compile("arn:[^:]*:[^:]*:[^:]*:([0-9]{12}):")
_TYPES = ("Service:", "Federated:", "CanonicalUser:")
_ROOT = re.compile("arn:[^:]+:iam::[0-9]{12}:root")
_USER = re.compile("arn:[^:]+:iam::[^:]+:user/")
_SESSION = re.compile("arn:([^:]+):sts::([0-9]{12}):assumed-role/([^/]+)")
_FEDERATED_USER = re.compile("arn:[^:]+:sts::[0-9]{12}:federated-user/")
# Joins a temporary caller's ARN to that of its role or user. No policy that we can read holds this character.
_COMES_FROM = DIGIT


def principal_text(kind: str, name: str, partition: str) -> str:
    if kind != "AWS":
        return f"{kind}:{name}"
    return root_of(name, partition) if re.fullmatch("[0-9]{12}", name) else name


def shown(principal: str) -> str:
    """As a policy or a log would spell it."""
    if principal.startswith(_TYPES):
        return principal.partition(":")[2]
    return principal.partition(_COMES_FROM)[0]


def root_of(account: str, partition: str) -> str:
    return f"arn:{partition}:iam::{account}:root"


def is_root(name: str) -> bool:
    return bool(_ROOT.fullmatch(name))


def account_of(principal: str) -> str | None:
    fields = shown(principal).split(":")
    return fields[4] if fields[0] == "arn" and len(fields) > 5 else None


def username_of(principal: str) -> str | None:
    """None for all but IAM users."""
    return principal.rpartition("/")[2] if _USER.match(principal) else None


def is_temporary(name: str) -> bool:
    """A session or a federated user."""
    return ":sts::" in name


def role_of_session(name: str) -> str | None:
    """The role's ARN without its path, which a session's ARN does not tell. None for any other name."""
    found = _SESSION.match(name)
    if not found:
        return None
    partition, account, role = found.groups()
    return f"arn:{partition}:iam::{account}:role/{role}"


def without_path(arn: str) -> str:
    return re.sub("^([^/]*)/.*/", r"\1/", arn)


def with_any_path(role: str) -> Patterns:
    start, _slash, name = role.partition("/")
    return Patterns([role, f"{start}/{ONE}{ANY}/{name}"])


def is_federated_user(principal: str) -> bool:
    return bool(_FEDERATED_USER.match(principal))


def federated_users_of(user: str) -> str:
    """How their ARNs start."""
    return user.replace(":iam::", ":sts::", 1).partition(":user/")[0] + ":federated-user/"


def temporary_caller(arn: str, origin: str) -> str:
    """A session with its role, path included, or a federated user with the user who made it."""
    return arn + _COMES_FROM + origin


def origin_of(caller: str) -> str:
    """Empty unless it was made by `temporary_caller`."""
    return caller.partition(_COMES_FROM)[2]


def pattern_of(name: str) -> str:
    """What `aliases` must match for the name to stand for a caller."""
    start, star, _rest = name.partition("*")
    if name == "*" or (star and start in _TYPES):
        return start + ANY
    return name.removesuffix("root") + ANY if is_root(name) else name


def aliases(caller: str) -> list[str]:
    """The caller's own name and, for a temporary one, an IAM ARN by which its role, user or account is matched."""
    if not is_temporary(caller):
        return [caller]
    return [shown(caller), origin_of(caller) or caller.replace(":sts::", ":iam::", 1)]


def for_federated_users(patterns: Patterns) -> Patterns:
    """The patterns of a Principal element, made to match a federated user's own ARN."""
    return Patterns([*(each.replace(":iam::", ":sts::", 1) for each in patterns.globs), *patterns.literals])


def named_at_every_level(names: Collection[str]) -> list[str]:
    """The callers whose account, role and session are all listed. A role alone is no caller: it acts in sessions."""
    accounts = {account_of(name) for name in names if is_root(name)}
    roles = {without_path(name) for name in names if ":role/" in name}

    def is_complete(name: str) -> bool:
        if not name.startswith("arn:"):
            return True
        role = role_of_session(name)
        return account_of(name) in accounts and ":role/" not in name and (role is None or role in roles)

    return [name for name in names if is_complete(name)]


def derived(key: str, caller: str) -> str | None:
    """The value that one of DERIVED_KEYS has in this caller's requests."""
    is_arn, is_service = caller.startswith("arn:"), caller.startswith("Service:")
    if key == ARN:
        # For a session it is the role's ARN. A federated user has its own.
        if role_of_session(caller):
            return origin_of(caller)
        return shown(caller) if is_arn else None
    if key == ACCOUNT:
        if caller == ANONYMOUS:
            return ANONYMOUS
        return account_of(caller) if is_arn else None
    if key == SERVICE:
        return shown(caller) if is_service else None
    return None if caller == ANONYMOUS else str(is_service).lower()


def as_principals(key: str, patterns: Patterns) -> Patterns:
    """The callers for which a derived key matches."""
    values = [*patterns.globs, *patterns.literals]
    if key == ACCOUNT:
        in_field = (each.replace(ANY, FIELD_ANY).replace(ONE, FIELD_ONE) for each in values if ":" not in each)
        values = [f"arn:{FIELD_ANY}:{FIELD_ANY}::{each}:{ANY}" for each in in_field]
    elif key == SERVICE:
        values = [f"Service:{each}" for each in values]
    elif key == IS_SERVICE:
        values = []  # The kinds of caller are told apart anyway.
    return Patterns(values, fold=patterns.fold)


def lasting_callers(partitions: Iterable[str]) -> tuple[Patterns, list[Patterns]]:
    """Every caller but named sessions and federated users, and the same by kind."""
    names = ("root", f"role/{ONE}{ANY}", f"user/{ONE}{ANY}")
    arns = [f"arn:{partition}:iam::{DIGIT * 12}:{name}" for partition in sorted(partitions) for name in names]
    kinds = [arns, [ANONYMOUS]]
    kinds += [[prefix + ONE + ANY] for prefix in _TYPES]
    return Patterns(each for kind in kinds for each in kind), [Patterns(kind) for kind in kinds]


def federated_users(partitions: Iterable[str]) -> Patterns:
    name = FIELD_ONE + FIELD_ANY
    return Patterns(f"arn:{partition}:sts::{DIGIT * 12}:federated-user/{name}" for partition in sorted(partitions))
