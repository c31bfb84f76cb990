"""The role's variables as a survey or an inventory delivers them, made clean."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from .._accounts.entry import one_account
from .._accounts.reader import AccountList, read_accounts
from .._aws.organizations import organization_units
from .._errors import TaskError
from .._policy.accounts import account_id
from .._policy.adoption import MODES
from .._review.guards import OPTIONS as GUARD_OPTIONS
from . import profiles, values
from .grants import Template
from .layouts import LAYOUTS, PARTS
from .profiles import AccountSettings, CentralResource, Profile, parse_profiles
from .values import VARIABLE

T = TypeVar("T")
_FLAGS = ("exclusive", "own_prefix", "lock_centrally", "enter_account", "create_account_role")
# They are not always among the answers.
_OPTIONAL = (*GUARD_OPTIONS, "max_removals", "external_id")
# The role sets these. A second run sees them, and AWX hands them to the later jobs of a workflow.
_RESULTS = ("result", "summary", "plan", "approval", "change_ids")


@dataclass(frozen=True)
class Answers:
    # Sorted. Empty if they come from AWS Organizations.
    accounts: list[str]
    # What the variable `accounts` says: also their names, those that are not active, and warnings.
    account_list: AccountList
    # Whether the run is for the one account in account_id.
    single: bool
    # None unless the accounts come from AWS Organizations. Empty for all of them.
    units: list[str] | None
    present: bool
    exclusive: bool
    max_removals: int | None
    # If these two are empty or None, each policy keeps what it has.
    layout: str
    own_prefix: bool | None
    organization_id: str
    partition: str
    adopt: str
    # For accounts that no profile names.
    usual: AccountSettings
    profiles: list[Profile]
    create_account_role: bool
    parallel: int
    lock_centrally: bool
    central_account: str
    central_assume_role: str

    @property
    def all_settings(self) -> list[AccountSettings]:
        return [self.usual, *(each.settings for each in self.profiles if each.settings)]

    @property
    def resources(self) -> list[CentralResource]:
        """Those of the role's variables and of all profiles, in the order of PARTS."""
        named = dict.fromkeys(each for settings in self.all_settings for each in settings.resources)
        return sorted(named, key=lambda each: PARTS.index(each.part))

    @property
    def grants(self) -> list[Template]:
        return list(dict.fromkeys(each for settings in self.all_settings for each in settings.grants))


def clean(given: Mapping[str, Any], region: str, variable_names: Iterable[str]) -> Answers:
    """The role's variables as Answers. Raises one error that names all that is wrong with them."""
    form = _Form(given)
    for message in _unknown_variables(variable_names, given):
        form.complain(message)
    one: list[str] = form.read("account_id", lambda value: [one_account(value)], [])
    usual = AccountSettings()
    for name in dict.fromkeys([*PARTS, *profiles.VARIABLES]):
        usual = form.read(name, functools.partial(usual.with_variable, name), usual)
    needs_role = form.present and bool(usual.central_roles)
    answers = Answers(
        accounts=one or form.listed.ids,
        account_list=form.listed,
        single=bool(one),
        units=form.read("organization", organization_units, None),
        present=form.present,
        exclusive=form.read("exclusive", values.flag, False),
        max_removals=form.read("max_removals", lambda value: values.number(value, 0, 1_000_000), None),
        layout=form.read("layout", lambda value: values.choice(value, LAYOUTS), ""),
        own_prefix=form.read("own_prefix", values.flag, None),
        organization_id=form.read("organization_id", values.organization_id, ""),
        partition=_partition(form, region),
        adopt=form.read("adopt", lambda value: values.choice(value, MODES), ""),
        usual=usual,
        profiles=form.read("profiles", lambda value: parse_profiles(value, usual, needs_role=needs_role), []),
        create_account_role=form.read("create_account_role", values.flag, False),
        parallel=form.read("parallel", lambda value: values.number(value, 1, 64), 8),
        lock_centrally=form.read("lock_centrally", values.flag, False),
        central_account=form.read("central_account", lambda value: account_id(value, "It"), ""),
        central_assume_role=form.read("central_assume_role", values.role_to_assume, ""),
    )
    form.check_who(answers)
    form.check_what(answers, needs_role=needs_role)
    if form.problems:
        raise TaskError(" ".join(form.problems.values()))
    return answers


def _partition(form: _Form, region: str) -> str:
    """The one that is given, or else that of the first ARN in the variables, or else the region's."""
    if given := form.text("partition"):
        return given
    for name in (*PARTS, "grants", "profiles", "access_role", "central_assume_role"):
        if found := re.search("arn:([a-z-]+):", form.text(name)):
            return found[1]
    if region.startswith("us-gov-"):
        return "aws-us-gov"
    return "aws-cn" if region.startswith("cn-") else "aws"


class _Form:
    """Reads the variables, and collects their problems in place of raising the first."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self.problems: dict[str, str] = {}
        state = self.read("state", lambda value: values.choice(value, ("present", "absent")), "present")
        self.present = state == "present"
        self.listed = self.read(
            "accounts", lambda value: read_accounts(value, given, present=self.present), AccountList()
        )

    def text(self, name: str) -> str:
        return values.text_of(self._given.get(name))

    def read(self, name: str, convert: Callable[[Any], T], blank: T) -> T:
        is_given = self.text(name) or (name in _FLAGS and self._given.get(name) is False)
        try:
            return convert(self._given[name]) if is_given else blank
        except TaskError as error:
            self.problems[name] = f"{VARIABLE}{name} is wrong. {error}"
            return blank

    def complain(self, message: str) -> None:
        """In `message`, $ marks where the variables' prefix goes."""
        self.problems[message] = message.replace("$", VARIABLE)

    def check_who(self, answers: Answers) -> None:
        if {"account_id", "accounts", "organization"} & set(self.problems):
            return
        sources = [self.text("account_id"), self.listed.ids, answers.units is not None]
        count = len([each for each in sources if each])
        is_empty_list = self._given.get("accounts") == [] or bool(self.listed.skipped and not self.listed.ids)
        if count > 1 or (count == 0 and not is_empty_list):
            self.complain("Set exactly one of $account_id, $accounts and $organization.")
        if answers.exclusive:
            if answers.single:
                self.complain("$exclusive would remove every account but $account_id. Use $accounts.")
            if count == 0 and is_empty_list:
                self.complain("$exclusive with an empty list would remove every account. Check $accounts.")
            if not answers.present:
                self.complain("$exclusive lists the accounts that stay, so leave it out with $state: absent.")
        if not answers.present and answers.units == []:
            self.complain("$organization: true with $state: absent would remove every account. Name accounts or units.")

    def check_what(self, answers: Answers, *, needs_role: bool) -> None:
        if problem := answers.usual.problem(needs_role=needs_role):
            self.complain(problem)
        role_arn = re.match("arn:[^:]+:iam::([^:]*):", self.text("account_role"))
        if role_arn and answers.accounts != [role_arn[1]]:
            self.complain("$account_role must be the name of one role in the new account.")
        if answers.create_account_role and answers.present and not needs_role and "central_role" not in self.problems:
            self.complain("$create_account_role needs $central_role, which the new role is to trust.")
        if answers.usual.access_role.startswith("arn:") and len(answers.accounts) != 1:
            self.complain(
                "$access_role is an ARN, which names one account. For several, give the role's path and name."
            )
        knows_the_organization = answers.organization_id or answers.units is not None
        if answers.layout == "organization" and answers.present and not knows_the_organization:
            self.complain("$layout: organization needs $organization_id, as in o-a1b2c3d4e5.")
        if "state" in self._given and not self.text("state"):
            self.complain("$state is blank. Check the variable that it comes from, or leave it out for present.")
        for name in ("profiles", "grants"):
            if name in self._given and self._given[name] is None:
                self.complain(f"${name} is null. Check the variable that it comes from. For none, give an empty list.")


def _unknown_variables(names: Iterable[str], answered: Collection[str]) -> Iterator[str]:
    """A message for each of the play's variables that is misspelt, as Ansible ignores those in silence.

    `answered` are the role's, without the prefix.
    """
    known = {*answered, *_OPTIONAL}
    for name in sorted(set(names) - {VARIABLE + each for each in (*known, *_RESULTS)}):
        if name.lower().startswith(VARIABLE):
            meant = difflib.get_close_matches(name.lower().removeprefix(VARIABLE), known, n=1)
        else:
            meant = [each for each in known if name.endswith(each) and _is_nearly_the_prefix(name.removesuffix(each))]
            if not meant:
                continue
        hint = f" Did you mean {VARIABLE}{meant[0]}?" if meant else ""
        yield f"The role has no variable {name}.{hint} If it is your own, give it another prefix."


def _is_nearly_the_prefix(text: str) -> bool:
    """One letter off, as in account_onbaording_. Not account_offboarding_."""
    return difflib.SequenceMatcher(None, text.lower(), VARIABLE).ratio() >= 0.94
