"""How one kind of policy differs from the others: what it accepts, how much it holds, and what it means.

`ResourceFacts` is how one resource differs from the others of its kind.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SidRule:
    pattern: str
    words: str


PLAIN_SIDS = SidRule("[A-Za-z0-9]*", "the letters A-Z, a-z and digits")


@dataclass(frozen=True)
class Grammar:
    """What AWS accepts."""

    # It has no default, because deleting some kinds of policy opens their resource to everyone.
    can_be_empty: bool
    why_not_empty: str = ""
    has_principal: bool = True
    has_resource: bool = True
    # Whether AWS stores a statement whose Resource is missing, or is no ARN, although it may then grant nothing.
    stores_without_resource: bool = False
    stores_any_resource: bool = False
    sids: SidRule | None = None
    # If set, AWS takes only these actions, and refuses the service's others and wildcards for them.
    only_actions: tuple[str, ...] = ()
    # Actions of its own service that AWS refuses in it.
    never_actions: tuple[str, ...] = ()
    # Whether AWS refuses another service's action, or a name that is no action. Otherwise these have no effect.
    checks_actions: bool = False
    # Whether AWS refuses a Resource that the policy does not govern.
    checks_resources: bool = False
    # IAM refuses a Resource of another partition, and an ARN of its own that has a region.
    is_checked_by_iam: bool = False
    # Raises TaskError for a statement that this kind refuses, beyond the above.
    check: Callable[[dict[str, Any]], None] = lambda _statement: None
    # Warnings about a statement that AWS is only reported to refuse. It is still sent.
    cautions: Callable[[dict[str, Any]], Iterable[str]] = lambda _statement: ()


@dataclass(frozen=True)
class Limits:
    """How much a policy holds, and how AWS measures that."""

    size: int
    # False if the real limit may be higher than `size`. Then only AWS can refuse a policy.
    is_fixed: bool = True
    # Limits on counts, such as ("statements", 20).
    most: tuple[tuple[str, int], ...] = ()
    # Turns a policy's JSON into the text that is sent to AWS.
    as_sent: Callable[[str], str] = str
    counts_spaces: bool = True
    # Whether AWS may respell it before it measures it.
    is_rebuilt: bool = True
    # Whether AWS measures an account id under Principal as the ARN that it makes of it.
    counts_root_arns: bool = False


@dataclass(frozen=True)
class Meaning:
    """What the statements decide."""

    # The service whose actions it governs, if that is not its own. Empty for any.
    governs: str | None = None
    # Whether each Resource is the resource that has the policy, or lies below it.
    is_about_its_resource: bool = True
    # Prefixes of other resources, in the same account and region, that it governs as well.
    also_about: tuple[str, ...] = ()
    # Whether it is a bucket's, where some actions apply to the resource and the others to the objects in it.
    holds_objects: bool = False
    # Whether an Allow only limits what other policies can grant.
    is_ceiling: bool = False
    # For a ceiling: whether it is the only one in its place, so that nothing passes unless it allows that.
    stands_alone: bool = False
    # For a ceiling: whether what it applies to serves one service each, so that to deny a service shuts it down.
    is_shut_by_service: bool = False
    # The actions with which a caller writes and reads the policy, where the policy itself can deny them.
    policy_actions: tuple[str, ...] = ()
    # The action that removing the last statement takes, where the policy itself can deny it.
    delete_action: str = ""
    # Whether the owner's root user can manage the policy, whatever it denies.
    spares_the_root_user: bool = False
    # Whether the policy also has to allow them.
    needs_own_grant: bool = False
    # What AWS itself does about a public statement, as a sentence for the finding.
    if_public: str = ""
    # Whether AWS takes a grant for public if only a variable, or an aws:SourceArn with any wildcard, limits it.
    needs_fixed_values: bool = False

    @property
    def write_action(self) -> str:
        """Empty if the policy can deny only reading it, or nothing."""
        return self.policy_actions[0] if len(self.policy_actions) > 1 else ""

    @property
    def read_action(self) -> str:
        return self.policy_actions[-1]


@dataclass(frozen=True)
class Dialect:
    service: str
    # As in "a bucket policy".
    noun: str
    grammar: Grammar
    limits: Limits
    meaning: Meaning

    @property
    def action_service(self) -> str:
        return self.service if self.meaning.governs is None else self.meaning.governs


def identity_dialect(
    service: str, noun: str, *, size: int, can_be_empty: bool, policy_actions: tuple[str, ...] = ()
) -> Dialect:
    """IAM's policies that say what a principal may do."""
    return Dialect(
        service,
        noun,
        Grammar(can_be_empty, has_principal=False, sids=PLAIN_SIDS, is_checked_by_iam=True),
        Limits(size, counts_spaces=False, is_rebuilt=False),
        Meaning(governs="", is_about_its_resource=False, policy_actions=policy_actions),
    )


@dataclass(frozen=True)
class ResourceFacts:
    """What a read of a policy tells about its resource, beside the policy."""

    # The KMS key of a topic.
    encrypted_with: str = ""
    # On a gateway endpoint, an account as a principal means only its root user.
    is_gateway: bool = False


NO_FACTS = ResourceFacts()
