"""`still_granted`: a grant goes, and a statement that the task does not touch gives the same."""

from __future__ import annotations

from collections.abc import Iterator

from .._access.clauses import ACTION, ELEMENTS, PRINCIPAL, RESOURCE, Rule, lacking
from .._access.moves import only_in
from .._access.principals import shown
from .._policy.finding import Finding
from .case import Case
from .codes import undecided


def still_granted(case: Case) -> Iterator[Finding]:
    if case.dialect.meaning.is_ceiling:
        return
    for sides in case.readings:
        old, new = sides.allows_before, sides.allows_after
        earlier = {(each.sid, each.signature) for each in old}
        untouched = [each for each in new if (each.sid, each.signature) in earlier]
        ours = [each for each in new if each not in untouched]
        now = {(each.sid, each.signature) for each in new}
        # What the task's own statements still give has not been removed.
        search = case.search([*sides.denies_after, *ours])
        for part in only_in([each for each in old if (each.sid, each.signature) not in now], ours):
            for other in untouched:
                answer = search.find(part, other, _without_further_keys(part, other))
                if example := answer.example:
                    who = f"{shown(str(example[PRINCIPAL]))} " if case.dialect.grammar.has_principal else ""
                    message = (
                        f"Statement {other.sid!r} still gives what {part.sid!r} no longer does, such as "
                        f"{who}{example[ACTION]} on {example[RESOURCE]}. If that access should end, narrow it too."
                    )
                    yield Finding("still_granted", "still_granted", part.sid, message)
                    break
                if answer.possible:
                    doubt = f"Statement {other.sid!r} may still give what {part.sid!r} no longer does."
                    yield undecided("still_granted", part.sid, doubt)
                    break


def _without_further_keys(part: Rule, other: Rule) -> Rule:
    """A grant to an organisation or a network may or may not include the same callers, so it does not count.

    Nor does the statement in which every key policy delegates to IAM.
    """
    known = {*ELEMENTS, "aws:securetransport", *(each.dimension for each in part.clauses)}
    return Rule(lacking(each.key for each in other.clauses if each.dimension not in known))
