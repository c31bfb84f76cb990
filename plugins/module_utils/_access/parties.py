"""An account, or one role, user or session, as someone to search for or to cut off."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._policy.accounts import account_of_root
from .._policy.document import UNIQUE_ID
from .principals import IN_ONE_ACCOUNT, account_of, role_of_session, without_path

_PRINCIPAL = re.compile(
    r"arn:[a-z-]+:(iam::[0-9]{12}:(role|user|oidc-provider|saml-provider)/"
    r"|sts::[0-9]{12}:(assumed-role/[^/*?]+|federated-user)/)[^*?\s]*[^*?\s/]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Party:
    # An account's id, or an ARN.
    name: str

    @classmethod
    def named(cls, text: str) -> Party | None:
        """None if the text is neither an account nor a principal's ARN, nor the id that a deleted one leaves."""
        text = account_of_root(text) or text
        is_one = re.fullmatch("[0-9]{12}", text) or _PRINCIPAL.fullmatch(text) or UNIQUE_ID.fullmatch(text)
        return cls(text) if is_one else None

    @property
    def is_deleted(self) -> bool:
        return bool(UNIQUE_ID.fullmatch(self.name))

    @property
    def is_account(self) -> bool:
        return self.name.isdigit()

    @property
    def account(self) -> str:
        return account_of(self.name) or self.name

    def is_wider_than(self, other: Party) -> bool:
        """As an account is than one of its roles, and a role than one of its sessions."""
        return self.includes(other.name) and not other.includes(self.name)

    def includes(self, value: str) -> bool:
        """Whether a value in a policy stands for no one but this party, or a part of it."""
        if self.is_account:
            in_an_account = IN_ONE_ACCOUNT.match(value)
            return self.name == (in_an_account[1] if in_an_account else value)
        if self.is_deleted:
            # A session of the role follows its id after a colon.
            return self.name in (value, value.partition(":")[0])
        return _comparable(self.name) in (_comparable(value), _comparable(role_of_session(value) or value))


def _comparable(arn: str) -> str:
    """The name of a role or user is unique in its account, whatever its path and letter case."""
    arn = arn.lower()
    return without_path(arn) if re.match("arn:[^:]*:iam::[0-9]+:(role|user)/", arn) else arn
