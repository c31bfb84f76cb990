"""The text of `--diff`: only the statements that a plan changes."""

from __future__ import annotations

from .._errors import escaped
from .canonical import Canon
from .diff import DiffText, render, render_changed_values
from .document import IMPLIED_VERSION
from .plan import Plan


def describe(plan: Plan, canon: Canon, *, only_changed_values: bool = False) -> DiffText:
    """A shared statement shows only the values that change. `all_shared` shows every edited statement in that way."""
    parts = []
    if plan.before and plan.after and plan.before.get("Version") != plan.after.get("Version"):
        old, new = (escaped(str(side.get("Version", IMPLIED_VERSION))) for side in (plan.before, plan.after))
        parts.append(DiffText(f"Version: {old}\n", f"Version: {new}\n"))
    # Edited statements come first, or the line diff would pair them with ones that only come or go.
    for change in sorted(plan.changes, key=lambda change: None in (change.before, change.after)):
        if (change.lists or only_changed_values) and change.before and change.after:
            parts.append(render_changed_values(change.before, change.after, canon))
        else:
            before = [change.before] if change.before else []
            after = [change.after] if change.after else []
            parts.append(render(before, after, canon))
    return DiffText("".join(part.before for part in parts), "".join(part.after for part in parts))
