"""What the role's steps hand on to each other, and what is published in the end."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._errors import TaskError, listing
from .._policy.text import plain_data
from .answers import Answers
from .layouts import PARTS

_IDS_IN_A_LINE = 8


@dataclass
class Outcome:
    accounts: list[str] = field(default_factory=list)
    role: str = ""
    organization_id: str = ""
    # The steps that have work to do.
    steps: list[str] = field(default_factory=list)
    arn: str = ""
    layout: str = ""
    # By part, and by Sid or managed policy: the accounts for which it changed.
    changes: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)
    # By account: the roles that the central role may assume there, and those that it no longer may.
    roles: dict[str, list[str]] = field(default_factory=dict)
    left_roles: dict[str, list[str]] = field(default_factory=dict)
    failed: bool = False
    failed_accounts: list[str] = field(default_factory=list)
    change_ids: list[str] = field(default_factory=list)
    # The lines on access that follow the diff, and the findings.
    access: list[str] = field(default_factory=list)
    findings: list[dict[str, str]] = field(default_factory=list)

    def as_result(self) -> dict[str, Any]:
        return {"outcome": plain_data(vars(self))}

    @classmethod
    def read(cls, outcome: Any) -> Outcome:
        try:
            return cls(**outcome)
        except TypeError:
            raise TaskError("An earlier step's outcome is damaged. Use this module through its role.") from None


# The fields of an Outcome that hold only ids and names. The others quote policies, and so can hold a secret.
IDS_AND_NAMES = (
    "accounts", "role", "organization_id", "steps", "arn", "layout", "changes", "left", "roles", "left_roles",
    "failed_accounts", "change_ids",
)  # fmt: skip


def publish(answers: Answers, earlier: Mapping[str, Outcome], *, check_mode: bool) -> dict[str, Any]:
    plan = earlier.get("plan", Outcome(failed=True))
    finished = not plan.failed and all(step in earlier for step in plan.steps)
    listed, failed = set(plan.accounts), set(earlier.get("accounts", Outcome()).failed_accounts)
    left = {account for each in earlier.values() for account in each.left}
    # As release 1.0.0 published it, unless there is a bus.
    parts = (
        *(each for each in PARTS if each != "event_bus" or each in answers.holders),
        "account_role",
        "managed_policies",
    )
    changes: dict[str, dict[str, list[str]]] = {each: {part: [] for part in parts} for each in sorted(listed | left)}
    for outcome in earlier.values():
        for part, by_name in outcome.changes.items():
            for name, accounts in by_name.items():
                for account in changes.keys() & accounts:
                    changes[account][part].append(name)
    report = {
        account: {
            "state": "present" if answers.present and account in listed else "absent",
            "check_mode": check_mode,
            "failed": not finished or account in failed,
            "changed": any(its_changes.values()),
            "changes": its_changes,
        }
        for account, its_changes in changes.items()
    }
    summary = {
        "accounts": len(listed),
        "changed": any(any(each.changes.values()) for each in earlier.values()),
        "failed": not finished or bool(failed),
        "changed_accounts": [account for account, each in report.items() if each["changed"]],
        "removed_accounts": sorted(left),
        "failed_accounts": sorted(failed),
        "layouts": {step: each.layout for step, each in earlier.items() if each.layout},
        "access": {step: each.access for step, each in earlier.items() if each.access},
        "findings": {step: each.findings for step, each in earlier.items() if each.findings},
    }
    change_ids = [identity for each in earlier.values() for identity in each.change_ids]
    return {"accounts": report, "summary": summary, "change_ids": change_ids}


def with_ids_side_by_side(diff: str) -> str:
    """So that 600 new accounts do not take 600 lines in each list."""

    def rows(run: re.Match[str]) -> str:
        ids, indent = run[0].split(), run[1]
        starts = range(0, len(ids), _IDS_IN_A_LINE)
        return "".join(indent + " ".join(ids[start : start + _IDS_IN_A_LINE]) + "\n" for start in starts)

    return re.sub(rf"(?m)(?:^( +)[0-9]{{12}}\n){{{_IDS_IN_A_LINE + 1},}}", rows, diff)


def alike(texts: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """From each account's text, the accounts by what is said of them."""
    groups, originals = defaultdict(list), {}
    for account, text in texts:
        general = text.replace(account, "ACCOUNT")
        groups[general].append(account)
        originals[general] = text
    return {text if len(accounts) > 1 else originals[text]: accounts for text, accounts in groups.items()}


def some(accounts: list[str], most: int = 5) -> str:
    return f"account {accounts[0]}" if len(accounts) == 1 else f"{len(accounts)} accounts ({listing(accounts, most)})"
