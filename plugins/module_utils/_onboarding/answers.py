"""The role's variables as a survey or an inventory delivers them, made clean."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from .._aws.arn import parse_arn
from .._aws.organizations import organization_units
from .._errors import TaskError, listing, suggest
from .._policy.accounts import ORGANIZATION_ID, account_id
from .._policy.text import NO, YES, scalar_text
from .._targets.bucket import bucket_name
from .account_list import AccountList, one_account, read_accounts
from .layouts import LAYOUTS, PARTS, SOURCES

T = TypeVar("T")
VARIABLE = "account_onboarding_"


@dataclass(frozen=True)
class Answers:
    # Sorted. Empty if they come from AWS Organizations.
    accounts: list[str]
    # Whether account_id named it.
    single: bool
    # None unless the accounts come from AWS Organizations. Empty for all of them.
    units: list[str] | None
    present: bool
    exclusive: bool
    max_removals: int
    layout: str
    organization_id: str
    partition: str
    # The bucket, key, topic and central role that are set, by part.
    holders: dict[str, str]
    sources: list[str]
    # Empty, or with its last slash.
    prefix: str
    # The path and name of the role in each account, without the first slash.
    role: str
    role_has_path: bool
    policies: list[str]
    access_role: str
    enter: bool
    parallel: int
    lock_centrally: bool
    central_account: str
    central_assume_role: str
    # About the list of accounts.
    warnings: list[str]

    def role_arn(self, account: str, role: str) -> str:
        return role if role.startswith("arn:") else f"arn:{self.partition}:iam::{account}:role/{role}"


def clean(given: Mapping[str, Any], region: str) -> Answers:
    """Raises one error that names all that is wrong."""
    form = _Form(given)
    text = form.text
    one: list[str] = form.read("account_id", lambda value: [one_account(value)], [])
    units = form.read("organization", organization_units, None)
    holders = {part: text(part) for part in PARTS if text(part)}
    if "log_bucket" in holders:
        holders["log_bucket"] = form.read("log_bucket", lambda value: bucket_name(str(value), "It"), "")
    arns = re.findall("arn:([a-z-]+):", " ".join(map(text, (*PARTS, "access_role", "central_assume_role"))))
    by_region = "-".join(["aws", *re.findall("^(us-gov|cn)-", region)])
    answers = Answers(
        accounts=one or form.listed.ids,
        single=bool(one),
        units=units,
        present=form.present,
        exclusive=form.read("exclusive", _flag, False),
        max_removals=form.read("max_removals", lambda value: _number(value, 0, 1_000_000), 5),
        layout=form.read("layout", lambda value: _choice(value, LAYOUTS), ""),
        organization_id=form.read("organization_id", _organization_id, ""),
        partition=text("partition") or next(iter(arns), by_region),
        holders=holders,
        sources=form.read("log_sources", _sources, list(SOURCES)),
        prefix=form.read("log_prefix", _prefix, ""),
        role=re.sub("^(arn:.*?:role)?/", "", text("account_role")),
        role_has_path="/" in text("account_role"),
        policies=form.read("managed_policies", _policies, []),
        access_role=text("access_role") or "OrganizationAccountAccessRole",
        enter=form.read("enter_account", _flag, True),
        parallel=form.read("parallel", lambda value: _number(value, 1, 64), 8),
        lock_centrally=form.read("lock_centrally", _flag, False),
        central_account=form.read("central_account", lambda value: account_id(value, "It"), ""),
        central_assume_role=form.read("central_assume_role", lambda value: str(parse_arn(str(value), "It")), ""),
        warnings=form.listed.warnings,
    )
    form.check_who(answers)
    form.check_what(answers)
    if form.problems:
        raise TaskError(f"{' '.join(form.problems.values())} Nothing was changed.")
    return answers


class _Form:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self.problems: dict[str, str] = {}
        self.present = self.read("state", lambda value: _choice(value, ("present", "absent")), "present") == "present"
        self.listed = self.read(
            "accounts", lambda value: read_accounts(value, given, present=self.present), AccountList()
        )

    def text(self, name: str) -> str:
        value = self._given.get(name)
        return "" if value is None or value is False else scalar_text(value).strip().lstrip("\ufeff")

    def read(self, name: str, convert: Callable[[Any], T], blank: T) -> T:
        is_given = self.text(name) or (convert is _flag and self._given.get(name) is False)
        try:
            return convert(self._given[name]) if is_given else blank
        except TaskError as error:
            self.problems[name] = f"{VARIABLE}{name} is wrong. {error}"
            return blank

    def require(self, holds: object, message: str) -> None:
        if not holds:
            self.problems[message] = message.replace("$", VARIABLE)

    def check_who(self, answers: Answers) -> None:
        if {"account_id", "accounts", "organization"} & set(self.problems):
            return
        named = [self.text("account_id"), self.listed.ids, answers.units is not None]
        count = sum(map(bool, named))
        is_empty_list = self._given.get("accounts") == [] or bool(self.listed.skipped and not self.listed.ids)
        self.require(
            count == 1 or (is_empty_list and not count), "Set exactly one of $account_id, $accounts and $organization."
        )
        if answers.exclusive:
            self.require(not answers.single, "$exclusive would remove every account but $account_id. Use $accounts.")
            self.require(
                count or not is_empty_list, "$exclusive with an empty list would remove every account. Check $accounts."
            )
            self.require(
                answers.present, "$exclusive lists the accounts that stay, so leave it out with $state: absent."
            )
        self.require(
            answers.present or answers.units != [],
            "$organization: true with $state: absent would remove every account. Name accounts or units.",
        )

    def check_what(self, answers: Answers) -> None:
        holders = answers.holders
        self.require(
            re.match("$|arn:[^:]+:kms:", self.text("kms_key")), "$kms_key must be the ARN of a KMS key or alias."
        )
        self.require(
            re.match("$|arn:[^:]+:events:", self.text("event_bus")), "$event_bus must be the ARN of an event bus."
        )
        self.require(re.match("$|arn:[^:]+:sns:", self.text("topic")), "$topic must be the ARN of an SNS topic.")
        self.require(
            answers.role or not (answers.policies or (answers.present and "central_role" in holders)),
            "Set $account_role: it names the role in each account that trusts the central role and gets the "
            "managed policies.",
        )
        named_account = re.findall("^arn:[^:]+:iam::([^:]*):", self.text("account_role"))
        self.require(
            re.fullmatch(r"[\w+=,.@/-]*", answers.role, re.ASCII) and named_account in ([], answers.accounts),
            "$account_role must be the name of one role in the new account.",
        )
        self.require(
            not answers.access_role.startswith("arn:") or len(answers.accounts) == 1,
            "$access_role is an ARN, which names one account. For several, give the role's path and name.",
        )
        self.require(
            answers.layout != "organization"
            or not answers.present
            or answers.organization_id
            or answers.units is not None,
            "$layout: organization needs $organization_id, as in o-a1b2c3d4e5.",
        )


def _flag(value: object) -> bool:
    return _choice(value, (*YES, *NO)) in YES


def _choice(value: object, choices: tuple[str, ...]) -> str:
    word = scalar_text(value).strip().lower()
    if word not in choices:
        raise TaskError(f"It is {word!r}.{suggest(word, choices) or f' Use one of: {listing(choices)}.'}")
    return word


def _number(value: object, least: int, most: int) -> int:
    text = scalar_text(value).strip()
    if not (re.fullmatch("[0-9]{1,9}", text) and least <= int(text) <= most):
        raise TaskError(f"It is {text!r}. Give a whole number from {least} to {most}.")
    return int(text)


def _organization_id(value: object) -> str:
    text = scalar_text(value).strip().lower()
    if not ORGANIZATION_ID.fullmatch(text):
        raise TaskError(f"It is {text!r}. An organisation's id looks like o-a1b2c3d4e5.")
    return text


def _sources(value: object) -> list[str]:
    words = value if isinstance(value, list) else re.findall(r"\w[^,\r\n]*", scalar_text(value)) or SOURCES
    names = {re.sub(r"[^a-z]|^\s*(aws|vpc)", "", scalar_text(word).lower()) for word in words}
    chosen = [source for source in SOURCES if source.replace("_", "") in names]
    if not chosen or len(chosen) < len(names):
        raise TaskError(f"It is {value!r}. Choose from {', '.join(SOURCES)}, separated by commas or lines.")
    return chosen


def _prefix(value: object) -> str:
    text = scalar_text(value).strip().strip("/")
    if "AWSLogs" in text or "//" in text or not re.fullmatch(r"[\w!.'()=+@/-]*", text, re.ASCII):
        raise TaskError(
            f"It is {text!r}. Give only the folders before AWSLogs/, as in org/logs, with no wildcard or space."
        )
    return text and f"{text}/"


def _policies(value: object) -> list[str]:
    names = value if isinstance(value, list) else re.findall(r"[\w+=.@/:-]+", scalar_text(value))
    return [name for each in names if (name := scalar_text(each).strip())]
