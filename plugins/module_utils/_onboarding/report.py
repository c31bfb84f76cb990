"""What the role publishes for later tasks and jobs: the changes of each account, and the summary."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .._errors import escaped
from .._policy.owner import belongs_to
from .._report.entries import entry_of, with_names
from .._report.outcome import Outcome
from .._report.outline import access_lines, equal_changes, where
from .._review.changes import Attachment, PolicyEdit
from . import reminder
from .central import Central
from .context import Context
from .cut_off import cut_off_sources
from .grants import GRANTS, OWNER
from .grouped import name_accounts
from .layouts import PARTS
from .state import AccountWork, State
from .stored import onboarding_statements

_PARTS = [*PARTS, "account_role", "managed_policies", GRANTS]
_MOST_FINDINGS = 20
_LISTS_OF_ACCOUNTS = ("changed_accounts", "removed_accounts", "failed_accounts")


class Report:
    """Collects the changes that were made, or in check mode would be."""

    def __init__(self, state: State, outcome: Outcome, context: Context) -> None:
        self._state, self._outcome, self._context = state, outcome, context
        self._failed = sorted(state.problems(outcome))
        self._removed: set[str] = set()
        self._change_ids: list[str] = []
        # By account and part: the Sids and managed policies that change.
        self._changes: dict[str, dict[str, list[str]]] = {}
        # By policy.
        self._layouts: dict[str, str] = {}
        self._access: dict[str, list[str]] = {}
        self._findings: dict[str, list[dict[str, str]]] = {}
        # A sentence for each log source that a Deny stops.
        self.cut_off: list[str] = []
        if outcome.passed_review and state.roster:
            for central in state.central:
                for edit in central.progress_in(outcome).in_effect:
                    if isinstance(edit, PolicyEdit):
                        self._add_central(central, edit, state.roster.names)
            self._add_accounts(state.accounts(outcome))

    def published(self, *, leaves_something: bool) -> dict[str, Any]:
        """`leaves_something` says whether the run fails with `left_behind`."""
        listed, has_stopped = set(self._state.listed), bool(self._outcome.stopped_by)
        accounts = {each: self._about(each, listed) for each in sorted({*listed, *self._removed, *self._failed})}
        summary = {
            "changed": bool(self._changes) or self._outcome.is_in_doubt,
            "stopped": has_stopped,
            "failed": has_stopped or leaves_something or bool(self._failed),
            "changed_accounts": [account for account, each in accounts.items() if each["changed"]],
            "removed_accounts": sorted(self._removed),
            "failed_accounts": self._failed,
            "cut_off": self.cut_off,
            "layouts": self._layouts,
            "access": self._access,
            "findings": {name: each for name, each in self._findings.items() if each},
        }
        change_ids = self._change_ids
        result = {"changed": summary["changed"], "accounts": accounts, "change_ids": change_ids, "stopped": has_stopped}
        # The `so_far` of the role's previous run in this playbook, if there was one.
        earlier, check_mode = self._context.params["earlier"], self._context.runtime.check_mode
        # What a preview foresaw must not pass for something that a real run did.
        if earlier.get("check_mode") == check_mode:
            summary = _added_up(earlier["summary"], summary)
            listed.update(earlier["listed"])
            change_ids = [*earlier["change_ids"], *change_ids]
        so_far = {"check_mode": check_mode, "listed": sorted(listed), "change_ids": change_ids}
        return {**result, "summary": {"accounts": len(listed), **summary}, "so_far": so_far}

    def _about(self, account: str, listed: set[str]) -> dict[str, Any]:
        changes = {part: self._changes.get(account, {}).get(part, []) for part in _PARTS}
        return {
            "state": "present" if self._context.answers.present and account in listed else "absent",
            "check_mode": self._context.runtime.check_mode,
            "failed": bool(self._outcome.stopped_by) or account in self._failed,
            "changed": any(changes.values()),
            "changes": changes,
        }

    def _add(self, part: str, name: str, accounts: Iterable[str]) -> None:
        for account in accounts:
            names = self._changes.setdefault(account, {}).setdefault(part, [])
            if name not in names:
                names.append(name)

    def _add_central(self, central: Central, edit: PolicyEdit, account_names: Mapping[str, str]) -> None:
        state, plan, ours, present = self._state, edit.plan, central.ours, self._context.answers.present
        is_the_only_one = sum(each.part == central.part for each in state.central) == 1
        name = central.part if is_the_only_one and central.part != GRANTS else f"{central.part} {central.policy.arn}"
        for change in plan.changes:
            part = GRANTS if belongs_to(change.sid, OWNER) else central.part
            self._add(part, change.sid, ours.accounts_that_differ(change) or state.listed)
        gone = ours.leavers(plan.before) - ours.members(plan.after)
        self._removed |= gone & state.leavers if present else gone
        if ours.desired and (held := onboarding_statements(plan.after)):
            self._layouts[name] = ours.desired.layout(held)
        noted = reminder.accounts_in_reminder(plan.before).intersection({*state.listed, *state.leavers})
        self._add(central.part, reminder.SID, noted.difference(self._failed))
        self._removed |= noted & state.leavers
        if present:
            for (source, sids), stopped in cut_off_sources(central.policy, plan.after, ours.roster).items():
                self.cut_off.append(f"In {edit.label}, the Deny {sids} stops {source} for {name_accounts(stopped)}.")
        if edit.is_needed:
            self._change_ids.append(str(edit.review.change_id))
            self._access[name] = access_lines([with_names(entry_of(edit), account_names)])
            self._findings[name] = [each.as_data() for each in edit.review.findings]

    def _add_accounts(self, accounts: list[AccountWork]) -> None:
        changes = [change for each in accounts for change in each.progress.made]
        for each in accounts:
            for change in each.progress.made:
                if isinstance(change, Attachment):
                    self._add("managed_policies", change.policy_arn, [each.account])
                elif isinstance(change, PolicyEdit):
                    for sid in change.plan.sids:
                        self._add("account_role", sid, [each.account])
        self._removed |= {each.account for each in accounts if each.progress.made} & self._state.leavers
        self._change_ids += [str(change.review.change_id) for change in changes]
        findings = [each for change in changes for each in change.review.findings]
        self._findings["accounts"] = [each.as_data() for each in findings[:_MOST_FINDINGS]]
        for group in equal_changes([replace(entry_of(each), joining=[], leaving=[]) for each in changes]):
            self._access.setdefault("accounts", []).extend([f"{escaped(where(group))}:", *access_lines(group)])


def _added_up(earlier: Mapping[str, Any], latest: Mapping[str, Any]) -> dict[str, Any]:
    summary = {name: earlier[name] or latest[name] for name in ("changed", "failed", "stopped")}
    summary.update({name: sorted({*earlier[name], *latest[name]}) for name in (*_LISTS_OF_ACCOUNTS, "cut_off")})
    summary["layouts"] = {**earlier["layouts"], **latest["layouts"]}
    for name in ("access", "findings"):
        summary[name] = {policy: list(items) for policy, items in earlier[name].items()}
        for policy, items in latest[name].items():
            summary[name].setdefault(policy, []).extend(items)
    return summary


def restore_ids_and_names(masked: dict[str, Any], plain: Mapping[str, Any]) -> None:
    """Unmasks the fields that hold only ids and names. The others quote policies, and so can hold a secret."""
    if "summary" in plain:
        masked.update({name: plain[name] for name in ("accounts", "change_ids", "approval", "so_far")})
        masked["summary"].update({name: plain["summary"][name] for name in ("accounts", *_LISTS_OF_ACCOUNTS)})
