"""How the role speaks of many accounts at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from .._errors import listing


def group_by_text(texts: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Takes pairs of an account and a text, and groups the accounts whose texts differ only in their own id."""
    groups, originals = defaultdict(list), {}
    for account, text in texts:
        general = text.replace(account, "ACCOUNT")
        groups[general].append(account)
        originals[general] = text
    return {text if len(accounts) > 1 else originals[text]: accounts for text, accounts in groups.items()}


def name_accounts(accounts: list[str], most: int = 5) -> str:
    return f"account {accounts[0]}" if len(accounts) == 1 else f"{len(accounts)} accounts ({listing(accounts, most)})"


def lines_by_text(texts: Iterable[tuple[str, str]], most: int = 100) -> list[str]:
    """One line for each distinct text, with the accounts that have it."""
    return [f"In {name_accounts(accounts, most)}: {text}" for text, accounts in group_by_text(texts).items()]


def problem_lines(problems: Mapping[str, str]) -> str:
    return "\n".join(lines_by_text(problems.items()))
