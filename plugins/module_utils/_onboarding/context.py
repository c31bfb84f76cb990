"""What all parts of one run of the role share: its answers, its options, and the ways into AWS."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

from .._aws.api import Aws
from .._aws.arn import Arn
from .._aws.organizations import all_accounts, organization_of
from .._errors import RoleDenied, TaskError
from .._kinds.address import Address
from .._options.arguments import validate
from .._options.layers import laid_over
from .._options.resolve import refuse_nulls, settings_in
from .._options.specs import ITEM, Params
from .._options.undo import undo_options_for_item
from .._report.outcome import Origin
from .._review.guards import OPTIONS as GUARD_OPTIONS
from .._run.lookup import FoundPolicy
from .._run.request import Settings
from .._run.runner import Runner
from .._runtime import Runtime
from .answers import Answers
from .values import VARIABLE

_USUAL_ACCESS_ROLE = (
    " OrganizationAccountAccessRole trusts only the management account, and invited accounts lack it. Start the run "
    f"in the management account and set {VARIABLE}central_assume_role, or name another {VARIABLE}access_role."
)


class Context:
    def __init__(self, answers: Answers, params: Params, runtime: Runtime) -> None:
        self.answers, self.params, self.runtime = answers, params, runtime
        self.runner = Runner(runtime, answers.parallel)
        # So that a bad option fails before any request.
        self._central, self.inside = self._settings("lock"), self._settings("account_lock")

    def central(self, assume_role: str = "") -> Settings:
        """`assume_role` is that of one central resource, which can be in any account."""
        connection = dict(self._central.connection)
        if role := assume_role or self.answers.central_assume_role:
            connection["assume_role"] = {"arn": role, "external_id": None, "session_name": None}
        if assume_role:
            connection["expected_account"] = None
        elif self.answers.central_account:
            connection["expected_account"] = self.answers.central_account
        return replace(self._central, connection=connection)

    def origin(self, connection: Params, lock_variable: str) -> Origin:
        """With what policy_set needs beside the play's defaults, to reach a policy through this connection."""
        names = ("assume_role", "expected_account")
        own = {name: connection[name] for name in names if connection[name] != self.params[name]}
        if lock := self._lock_in(lock_variable):
            own["lock"] = lock
        return Origin(undo_options=undo_options_for_item(own, connection))

    def origin_inside(self, account: str, access_role: str) -> Origin:
        role = None if account == self.start.caller.account else self._role_to_assume(account, access_role)
        return self.origin({**self.inside.connection, "assume_role": role, "expected_account": account}, "account_lock")

    def _role_to_assume(self, account: str, access_role: str) -> dict[str, Any]:
        role = access_role.lstrip("/")
        arn = role if role.startswith("arn:") else f"arn:{self.answers.partition}:iam::{account}:role/{role}"
        return {"arn": arn, "external_id": (self.params["external_id"] or "").strip(), "session_name": None}

    def connect(self, options: Params, runtime: Runtime) -> Aws:
        return Aws(options, runtime, Arn(self.answers.partition, "iam", "", "", ""))

    def look_up(self, address: Address, settings: Settings) -> FoundPolicy:
        return FoundPolicy.open(address, self.connect(settings.connection, self.runner.own_runtime()))

    @cached_property
    def start(self) -> Aws:
        """The connection from which the accounts are entered, with the credentials that the run was started with."""
        return self.connect({**self.inside.connection, "assume_role": None, "expected_account": None}, self.runtime)

    @cached_property
    def organization_members(self) -> tuple[str, frozenset[str]]:
        """The id of the organisation in which the run starts, and its accounts. Empty if they cannot be listed."""
        try:
            accounts = all_accounts(self.start, [])
        except TaskError:
            return "", frozenset()
        return organization_of(accounts) or "", frozenset(each["Id"] for each in accounts)

    def enter(self, account: str, access_role: str, runtime: Runtime) -> Aws:
        role = self._role_to_assume(account, access_role)
        try:
            aws = self.start.for_thread(role, runtime)
        except RoleDenied as error:
            # The management account has no role for entering it.
            if self.start.caller.account == account:
                return self.start.for_thread(None, runtime)
            advice = _USUAL_ACCESS_ROLE if role["arn"].endswith("/OrganizationAccountAccessRole") else ""
            raise RoleDenied(f"{error}{advice}") from None
        if aws.caller.account != account:
            raise TaskError(f"{VARIABLE}access_role is in account {aws.caller.account}, not in {account}.")
        return aws

    def _settings(self, lock_variable: str) -> Settings:
        """The task's options, with the role's variables laid over them."""
        variables = self.params["answers"]
        own = {name: variables[name] for name in GUARD_OPTIONS if name in variables}
        refuse_nulls(own)
        settings = settings_in(laid_over(self.params, {**own, "lock": self._lock_in(lock_variable)}))
        max_removals = self.answers.max_removals if self.answers.exclusive else None
        return replace(settings, guards=replace(settings.guards, max_removals=max_removals))

    def _lock_in(self, variable: str) -> dict[str, Any]:
        given = {"lock": self.params["answers"].get(variable) or {}}
        lock = validate({"lock": ITEM["lock"]}, given, f"{VARIABLE}{variable} is wrong")["lock"]
        return {name: value for name, value in lock.items() if value is not None}
