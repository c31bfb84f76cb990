"""`lifts_deny`: a request is no longer denied, other than through one new exception that names someone."""

from __future__ import annotations

from collections.abc import Iterator

from .._access import principals
from .._access.clauses import Clause, Rule
from .._access.moves import not_among, only_in
from .._access.rows import operator_of
from .._access.search import Search
from .._access.wording import condition_in_words, in_a_sentence, shown_value
from .._policy.finding import Finding
from .case import Case
from .codes import undecided
from .named_values import names_one
from .real_requests import reaching_the_policy

# More new exceptions than this are not tried one by one, since all but one would have to be without effect.
_MOST_TRIED = 10


def lifts_deny(case: Case) -> Iterator[Finding]:
    for sides in case.readings:
        before, after = sides.denies_before, sides.denies_after
        if not before:
            continue
        not_denied, real = case.search(after), reaching_the_policy(case)
        parts_by_sid: dict[str, list[Rule]] = {}
        for part in only_in(before, after):
            parts_by_sid.setdefault(part.sid, []).append(part)
        for sid, parts in parts_by_sid.items():
            answers = [not_denied.find(part, real) for part in parts]
            if not any(each.possible for each in answers):
                continue
            exceptions = _new_exceptions([each for each in before if each.sid == sid], before, after)
            named = [each for each in exceptions if names_one(case, each, each.values[0])]
            if any(_explains_all(each, parts, real, not_denied) for each in named[:_MOST_TRIED]):
                continue
            if any(each.example for each in answers):
                yield Finding("lifts_deny", "lifts_deny", sid, _message(sid, before, after, exceptions))
            else:
                yield undecided("lifts_deny", sid, f"The Deny {sid!r} may no longer stop all that it did.")


def _explains_all(exception: Clause, parts: list[Rule], real: Rule, not_denied: Search) -> bool:
    """Whether every request that the Deny no longer stops falls under this one exception."""
    beyond_it = not_denied.avoiding([Rule((exception,))])
    return not any(beyond_it.find(part, real).possible for part in parts)


def _new_exceptions(versions: list[Rule], before: list[Rule], after: list[Rule]) -> list[Clause]:
    """For each value that a negated test of the Deny has gained, the requests that it exempts."""
    had = {(each.name, value) for rule in versions for each in rule.clauses if each.negated for value in each.values}
    successors = not_among(after, before)
    # Under another Sid, if the statement was renamed.
    successors = [rule for rule in successors if rule.sid == versions[0].sid] or successors
    negated = (each for rule in successors for each in rule.clauses if each.negated)
    return [each.asking_for([value]) for each in negated for value in each.values if (each.name, value) not in had]


def _message(sid: str, before: list[Rule], after: list[Rule], exceptions: list[Clause]) -> str:
    advice = "Check that the protection is meant to go."
    if any(each.sid == sid for each in after):
        values = [shown_value(each.key, principals.shown(each.values[0])) for each in exceptions]
        exempt = f" It now makes an exception for {in_a_sentence(values)}." if values else ""
        return f"The Deny {sid!r} is weakened, and no longer stops all that it did.{exempt} {advice}"
    deny = next(each for each in before if each.sid == sid)
    tests = " and ".join(condition_in_words(operator_of(each), each.key, each.values) for each in deny.conditions)
    stopped = f", which stopped a request if {tests}" if tests else ""
    return f"This removes the Deny {sid!r}{stopped}. {advice}"
