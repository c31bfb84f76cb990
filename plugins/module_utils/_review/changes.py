"""What a task changes, as records. Diffs, summaries and results are all rendered from these."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._aws.iam import Entity
from .._kinds.places import Reference
from .._policy.canonical import Canon
from .._policy.dialect import Dialect
from .._policy.plan import Plan
from .._policy.removal import Removal
from .._policy.size import Usage
from .assess import Review
from .guards import Guards


@dataclass(frozen=True)
class Change:
    # The policy. For an attachment, the role, user or group.
    reference: Reference
    # What messages call it.
    label: str
    review: Review
    # The guards of the task, or the item of a set, that asks for the change.
    guards: Guards
    warnings: list[str]
    # Whom it takes out. A change that can take someone out has this as a field.
    removal = Removal()

    @property
    def is_needed(self) -> bool:
        """False for the record of a policy that is already as asked."""
        return True

    @property
    def description(self) -> str:
        """Completes "Refused to ...". No two changes of one task have the same."""
        raise NotImplementedError


@dataclass(frozen=True)
class PolicyEdit(Change):
    """One write of one policy."""

    plan: Plan
    dialect: Dialect
    canon: Canon
    # After the write.
    usage: Usage
    removal: Removal = field(default_factory=Removal)
    # Where the write cannot be taken back whole, as when it creates a role: the plan whose undo is given instead.
    plan_to_undo: Plan | None = None

    @property
    def is_needed(self) -> bool:
        return bool(self.plan.changes)

    @property
    def description(self) -> str:
        return f"change {self.label}"


@dataclass(frozen=True)
class Attachment(Change):
    """One managed policy that is attached to, or detached from, one role, user or group."""

    entity: Entity
    policy_arn: str
    attaches: bool
    removal: Removal = field(default_factory=Removal)

    @property
    def description(self) -> str:
        if self.attaches:
            return f"attach {self.policy_arn} to {self.label}"
        return f"detach {self.policy_arn} from {self.label}"


@dataclass(frozen=True)
class Provisioning(Change):
    """A permission set whose stored policy is rolled out to the accounts that are behind."""

    accounts: list[str]

    @property
    def description(self) -> str:
        return f"provision {self.label}"
