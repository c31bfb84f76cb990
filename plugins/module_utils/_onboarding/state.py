"""What one run of the role has found out, beside its outcome. Its result is made from both."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from .._errors import RoleDenied, listing
from .._report.outcome import Outcome, Progress
from .central import Central
from .grouped import lines_by_text
from .members import AccountRequest
from .memory import Dropped
from .roster import Roster
from .values import VARIABLE


@dataclass(frozen=True)
class AccountWork:
    request: AccountRequest
    progress: Progress

    @property
    def account(self) -> str:
        return self.request.visit.account

    @property
    def is_out_of_reach(self) -> bool:
        """Whether it is leaving, and denies entry."""
        return not self.request.stays and isinstance(self.progress.error, RoleDenied)


@dataclass
class State:
    listed: list[str]
    # None until the accounts are known.
    roster: Roster | None = None
    # The accounts that an exclusive list no longer has.
    leavers: set[str] = field(default_factory=set)
    # Those of the accounts that are out of reach which are closed. Nothing is left behind in them.
    closed: set[str] = field(default_factory=set)
    # The policies that the variables name.
    named: list[Central] = field(default_factory=list)
    dropped: Dropped = field(default_factory=Dropped)
    inside: list[AccountRequest] = field(default_factory=list)
    # Why an exclusive run cannot tell what it has to take back. Empty if it can.
    unread: str = ""

    @property
    def central(self) -> list[Central]:
        return [*self.named, *self.dropped.central]

    def accounts(self, outcome: Outcome) -> list[AccountWork]:
        return [AccountWork(each, outcome.by_origin[each.origin]) for each in self.inside]

    def problems(self, outcome: Outcome) -> dict[str, str]:
        """By account. One that is out of reach is not here, but left behind."""
        failed = (each for each in self.accounts(outcome) if each.progress.error and not each.is_out_of_reach)
        return {each.account: str(each.progress.error) for each in failed}

    def unreachable_policies(self, outcome: Outcome) -> dict[str, str]:
        """By key, why a policy that is no longer named still has the role's statements."""
        errors = {each.anchor.key: each.progress_in(outcome).error for each in self.dropped.central}
        return {key: str(error) for key, error in {**errors, **self.dropped.unreachable}.items() if error}

    def left_behind(self, outcome: Outcome) -> Iterator[str]:
        for key, reason in self.unreachable_policies(outcome).items():
            yield f"{self.dropped.name_of(key)} is no longer named, and may still let the accounts in. {reason}"
        texts = []
        for each in self.accounts(outcome):
            if each.is_out_of_reach and each.account not in self.closed:
                text = "It has left the central policies, but may still have its trust statement and managed policies."
                texts.append((each.account, f"{text} {each.progress.error}"))
            for role, policies in each.request.left_attached.items():
                if policies:
                    text = (
                        f"The role {role} still has {listing(policies)}, and nothing records who attached that. To "
                        f"detach it, name it in {VARIABLE}detach_policies."
                    )
                    texts.append((each.account, text))
        yield from lines_by_text(texts)
