"""A central policy that runs out of room. With `layout` unset, it moves from `detailed` to `compact`.

Hosts that each onboard one account reach the policy in any order, so no plan can tell which of them will move it, or
which will come after the move. An approval is therefore for who gains and loses what, in either layout.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from .._policy.document import Policy
from .._policy.finding import Finding, caution
from .._policy.plan import Plan, StatementChange
from .._policy.text import minify
from .._review.changes import PolicyEdit
from .desired import DesiredGrants
from .layouts import ANY_LAYOUT, Grant, layout_of, statements_for
from .stored import (
    BySid,
    accounts_in,
    has_own_prefix,
    layouts_in,
    onboarding_statements,
    without_the_trail,
    working_grants,
)
from .values import VARIABLE


def once_full(desired: DesiredGrants, current: BySid) -> DesiredGrants | None:
    """The same in `compact`, if the policy is to move there when it has no more room."""
    answers = desired.answers
    if answers.layout or not answers.present or desired.layout(current) != "detailed":
        return None
    return replace(desired, roster=replace(desired.roster, answers=replace(answers, layout="compact")))


def ways_to_fit(desired: DesiredGrants, policy: Policy, room: int) -> str:
    """Advice for a policy that is nearly full. `room` is the characters left, and negative over the limit."""
    current = onboarding_statements(policy)
    layout = desired.layout(current)
    if layout == "organization":
        return "Make room by removing other statements."
    if once_full(desired, current):
        return "When it is full, the role moves it to the layout compact, which holds more accounts."
    room += _size(without_the_trail(current))
    compact = f"compact holds {_capacity(desired, 'compact', current, room)}, and " if layout == "detailed" else ""
    return (
        f"With this run it has {len(accounts_in(current))} accounts in the layout {layout}, where "
        f"{_capacity(desired, layout, current, room)} fit. The layout {compact}organization holds any number: set "
        f"{VARIABLE}layout."
    )


def _capacity(desired: DesiredGrants, layout: str, current: BySid, room: int) -> int:
    """How many accounts fit in `room` characters, if all have the first one's sources, prefix and role."""
    settings = next(iter(desired.roster.listed.values()))

    def size_for(count: int) -> int:
        grants = {grant for number in range(count) for grant in desired.grants_of(f"{number:012}", settings)}
        return _size(desired.statements(layout, grants, own_prefix=has_own_prefix(current.values())))

    # Measured from two accounts on, since a list of one is written without brackets.
    per_account = max(1, size_for(3) - size_for(2))
    return max(0, 2 + (room - size_for(2)) // per_account)


def _size(statements: BySid) -> int:
    """In characters, with a comma after each."""
    return sum(len(minify(each)) + 1 for each in statements.values())


def about_the_move(desired: DesiredGrants, label: str, plan: Plan) -> Iterator[Finding]:
    if _moves(desired, plan):
        message = (
            f"In the layout detailed, {label} has no room for this, so the same write moves all its accounts to the "
            f"layout compact. To fail instead, set {VARIABLE}layout: detailed."
        )
        yield caution("layout_moves", "", message)


def with_id_in_either_layout(desired: DesiredGrants, id_of: Callable[[Plan], str], edit: PolicyEdit) -> PolicyEdit:
    """A move has the id that the change would have in `compact`. An approved id in the other layout comes first."""
    if not edit.is_needed or desired.answers.layout:
        return edit

    def id_in(layout: str) -> str | None:
        restated = _restated(desired, edit.plan, layout)
        return id_of(restated) if restated else None

    identity, approved = edit.review.change_id, edit.guards.approved
    if _moves(desired, edit.plan):
        identity = id_in("compact") or identity
    if approved is not None and identity not in approved:
        identity = next((each for each in map(id_in, ("detailed", "compact")) if each in approved), identity)
    return replace(edit, review=replace(edit.review, change_id=identity))


def _moves(desired: DesiredGrants, plan: Plan) -> bool:
    before, after = (layouts_in(each) - {ANY_LAYOUT} for each in (plan.before, plan.after))
    return not desired.answers.layout and before == {"detailed"} and after == {"compact"}


def _restated(desired: DesiredGrants, plan: Plan, layout: str) -> Plan | None:
    """The plan, if the policy were in this layout before and after. None if the grants do not tell all."""
    had, has = _all_grants(desired, plan.before), _all_grants(desired, plan.after)
    if had is None or has is None:
        return None
    before, after = statements_for(desired.central, layout, had), statements_for(desired.central, layout, has)
    changes = [each for each in plan.changes if layout_of(each.sid) in (None, ANY_LAYOUT)]
    for sid in {*before, *after}:
        if before.get(sid) != after.get(sid):
            changes.append(StatementChange(None, before.get(sid), after.get(sid)))
    return replace(plan, changes=changes)


def _all_grants(desired: DesiredGrants, policy: Policy) -> set[Grant] | None:
    """None unless the statements are exactly what `detailed` or `compact` writes for these grants."""
    stored = without_the_trail(onboarding_statements(policy))
    grants = working_grants(desired.central, stored)
    rebuilt = statements_for(desired.central, "compact" if "compact" in layouts_in(policy) else "detailed", grants)
    if rebuilt.keys() == stored.keys() and all(desired.canon.same(rebuilt[sid], stored[sid]) for sid in stored):
        return grants
    return None
