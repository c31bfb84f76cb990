"""What each account gets: the role's own variables, or those of the first profile that names it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._accounts.reader import read_accounts
from .._aws.organizations import units_in
from .._errors import TaskError, errors_start_with, listing
from .._kinds.bucket import bucket_name
from .._policy.typed_lists import identities_in, words_in
from . import values
from .grants import Template, parse_grants
from .layouts import PARTS
from .sources import USUAL_SOURCES

_SERVICES = {
    "kms_key": ("kms", "a KMS key or alias"),
    "event_bus": ("events", "an event bus"),
    "topic": ("sns", "an SNS topic"),
}


@dataclass(frozen=True)
class CentralResource:
    # The role's variable that names it.
    part: str
    # An ARN, or the name of a bucket or role.
    name: str
    # Empty for one that the central credentials reach.
    assume_role: str = ""


@dataclass(frozen=True)
class AccountSettings:
    sources: tuple[str, ...] = USUAL_SOURCES
    # Empty, or with its last slash.
    prefix: str = ""
    # The path and name of the role in the account, without the first slash.
    role: str = ""
    role_has_path: bool = False
    attach: tuple[str, ...] = ()
    detach: tuple[str, ...] = ()
    enter: bool = True
    # The role through which the account is entered.
    access_role: str = "OrganizationAccountAccessRole"
    resources: tuple[CentralResource, ...] = ()
    grants: tuple[Template, ...] = ()
    # What the plan calls the profile. Empty for the role's own variables.
    profile: str = field(default="", compare=False)

    @property
    def central_roles(self) -> list[str]:
        """As the variables name them. No profile has its own."""
        return [each.name for each in dict.fromkeys(self.resources) if each.part == "central_role"]

    def with_variable(self, name: str, value: Any) -> AccountSettings:
        if name == "account_role":
            given = values.text_of(value)
            return replace(self, role=re.sub("^(arn:.*?:role)?/", "", given), role_has_path="/" in given)
        if name in PARTS:
            others = [each for each in self.resources if each.part != name]
            own = _resources(name, value) if values.text_of(value) else []
            return replace(self, resources=(*others, *own))
        attribute, convert = _CONVERTERS[name]
        return replace(self, **{attribute: convert(value)})

    def problem(self, *, needs_role: bool) -> str | None:
        """What is wrong with the settings, if anything. In it, $ marks where the variables' prefix goes."""
        if not self.role and (self.attach or self.detach or needs_role):
            return (
                "Set $account_role: it names the role in each account that trusts the central role and gets the "
                "managed policies."
            )
        if not re.fullmatch(r"[\w+=,.@/-]*", self.role, re.ASCII):
            return "$account_role must be the name of one role in the new account."
        if both := set(map(name_in_lower_case, self.attach)) & set(map(name_in_lower_case, self.detach)):
            return f"{listing(both)} is in both $managed_policies and $detach_policies. Keep one of the two."
        return None


_CONVERTERS: dict[str, tuple[str, Any]] = {
    "log_sources": ("sources", values.sources),
    "log_prefix": ("prefix", values.prefix),
    "managed_policies": ("attach", values.policies),
    "detach_policies": ("detach", values.policies),
    "enter_account": ("enter", values.flag),
    "access_role": ("access_role", values.text_of),
    "grants": ("grants", parse_grants),
}
VARIABLES = ("account_role", "log_bucket", "kms_key", *_CONVERTERS)
# A blank one of these is more likely a variable with no value than a wish for none.
_NEVER_BLANK = {
    "log_sources": "Name the sources",
    "access_role": "Name the role",
    **dict.fromkeys(("log_bucket", "kms_key", "grants"), "For none, give an empty list"),
}


@dataclass(frozen=True)
class Profile:
    units: list[str]
    accounts: frozenset[str]
    # None if its accounts are skipped.
    settings: AccountSettings | None


def name_in_lower_case(role_or_policy: str) -> str:
    """The name without its path. In an account, IAM keeps it unique whatever the path or letter case."""
    return role_or_policy.rpartition("/")[2].lower()


def parse_profiles(value: object, usual: AccountSettings, *, needs_role: bool) -> list[Profile]:
    profiles = []
    for number, item in enumerate(values.items(value), 1):
        with errors_start_with(f"Profile {number}: "):
            given = values.mapping(item, ("name", "units", "accounts", "skip", *VARIABLES))
            name = (
                values.text_of(given.get("name")) or ", ".join(units_in(given.get("units", []))) or f"profile {number}"
            )
            profiles.append(_profile(given, replace(usual, profile=name), needs_role=needs_role))
    return profiles


def _profile(given: Mapping[str, Any], usual: AccountSettings, *, needs_role: bool) -> Profile:
    if ("units" in given) == ("accounts" in given):
        raise TaskError("Give it either units or accounts.")
    units = units_in(given.get("units", []))
    # Closed accounts count too, as a profile also says how they leave.
    accounts = read_accounts(given.get("accounts", []), given, present=False, any_state=True).ids
    if not (units or accounts or given.get("accounts") == []):
        raise TaskError("It names no unit or account. Check the variable that they come from.")
    own = [name for name in VARIABLES if name in given]
    if given.get("skip") == "":
        raise TaskError("skip is blank. Give true or false.")
    if values.flag(given.get("skip", False)):
        if own:
            raise TaskError(f"It skips its accounts, so {own[0]} has no meaning. Remove one of the two.")
        return Profile(units, frozenset(accounts), None)
    settings = usual
    for name in own:
        with errors_start_with(f"{name} is wrong. "):
            means_none = given[name] == [] and name not in ("log_sources", "access_role")
            if name in _NEVER_BLANK and not means_none and not values.text_of(given[name]):
                raise TaskError(f"It is blank. {_NEVER_BLANK[name]}, or leave it out for the role's own.")
            settings = settings.with_variable(name, given[name])
    for name in ("account_role", "access_role"):
        if re.match("arn:[^:]+:iam::[^:]", values.text_of(given.get(name))):
            raise TaskError(f"{name} is an ARN, which names one account. Give the role's path and name.")
    if problem := settings.problem(needs_role=needs_role):
        raise TaskError(problem.replace("$", ""))
    return Profile(units, frozenset(accounts), settings)


def _resources(part: str, value: object) -> Iterator[CentralResource]:
    for item in values.items(value):
        if isinstance(item, Mapping):
            given = values.mapping(item, ("arn", "assume_role"))
            role = values.role_to_assume(given["assume_role"]) if "assume_role" in given else ""
            yield CentralResource(part, _checked(part, values.text_of(given.get("arn"))), role)
        elif isinstance(item, (str, int)):
            text = values.text_of(item)
            # As an item of a list, a role's name can hold a comma.
            names = identities_in([text], "It") if part == "central_role" else words_in(text, "It")
            # A blank text gives one empty name, which is then refused.
            yield from (CentralResource(part, _checked(part, name)) for name in names or [""])
        else:
            raise TaskError("Each item must be a name, an ARN, or a mapping with arn and assume_role.")


def _checked(part: str, name: str) -> str:
    if not name:
        raise TaskError("An item has no name or arn. Check the variable that it comes from.")
    if part == "log_bucket":
        return bucket_name(name, "It")
    if part in _SERVICES:
        service, noun = _SERVICES[part]
        if not re.match(f"arn:[^:]+:{service}:", name):
            raise TaskError(f"It must be the ARN of {noun}.")
    return name
