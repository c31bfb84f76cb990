"""What policy_search_info does. What cannot be read is listed, and never taken for "no match"."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._errors import TargetMissing, TaskError, listing
from .._pipeline.runner import Runner
from .._pipeline.scope import ListingResult, list_scope
from .._policy.accounts import account_id_or_other, account_of_root
from .._policy.document import as_list, parse_stored, sid_of, statements_of
from .._policy.text import plain_data, scalar_text
from .._runtime import Runtime
from .._targets.target import Listed
from .scope import parse_scope
from .task import Params, Result

# As many as botocore keeps connections for.
_AT_A_TIME = 10
# A role's name can hold a comma, and other text a space, so those part a text only beside each other, an id or an ARN.
_APART = re.compile(
    r"""[\r\n;]+|,\s+|,(?=[0-9]{4}|arn:|o-|["']|$)|\s+(?=[0-9]{12}|arn:)|(?<=\b[0-9]{12})[\s,]+""", re.IGNORECASE
)


def search(params: Params, runtime: Runtime) -> Result:
    patterns = {text: _pattern(text) for text in _mentions(params["mentions"])}
    runner = Runner(runtime, _AT_A_TIME)
    results = list_scope(parse_scope(params, params["nulls"], runtime), params, runner)
    found = _search(results, patterns, runner)
    if found.unreadable:
        first = found.unreadable[0]
        runtime.warn(
            f"{len(found.unreadable)} policies or lists could not be read, of the kinds "
            f"{listing(each['kind'] for each in found.unreadable)}. They may hold matches, so look at unreadable. "
            f"The first: {first['reason']}"
        )
    return {
        "changed": False,
        "matches": found.matches,
        "unreadable": found.unreadable,
        "searched": found.searched,
        "regions": list(dict.fromkeys(each.listing.region for each in results if each.listing.region)),
    }


@dataclass
class _Found:
    matches: list[Result] = field(default_factory=list)
    unreadable: list[Result] = field(default_factory=list)
    searched: int = 0


def _search(results: list[ListingResult], patterns: dict[str, re.Pattern[str]], runner: Runner) -> _Found:
    found = _Found()
    policies: list[tuple[Result, Result, Listed]] = []
    for result in results:
        kind, region = result.listing.kind, result.listing.region
        whole_list = {"arn": None, "kind": kind.kind, "name": None, "region": region}
        if result.error:
            found.unreadable.append({**whole_list, "reason": str(result.error)})
        for each in result.policies:
            reference = kind.reference_to(each.arn, each.name, region).as_options()
            policies.append(({**whole_list, "arn": each.arn, "name": each.name}, reference, each))

    reads = runner.run_all(lambda each: _matches_in(each[2], patterns), policies, "Searching policies")
    for (where, reference, _listed), matches in zip(policies, reads):
        if isinstance(matches, list):
            found.searched += 1
            found.matches += [{**where, "policy": reference, **match} for match in matches]
        # One that is missing was deleted after it was listed.
        elif matches is not None and not isinstance(matches, TargetMissing):
            found.unreadable.append({**where, "reason": str(matches)})
    for rows in (found.matches, found.unreadable):
        rows.sort(key=lambda row: [row[name] or "" for name in ("kind", "region", "arn", "name")])
    return found


def _matches_in(listed: Listed, patterns: dict[str, re.Pattern[str]]) -> list[Result] | None:
    """None if the resource has no policy."""
    if (text := listed.read()) is None:
        return None
    matches = []
    for statement in statements_of(parse_stored(text, "the policy")):
        spelled = json.dumps(statement, ensure_ascii=False)
        if named := [mention for mention, pattern in patterns.items() if pattern.search(spelled)]:
            matches.append({"sid": sid_of(statement) or None, "statement": plain_data(statement), "mentions": named})
    return matches


def _mentions(given: object) -> Iterator[str]:
    texts = [scalar_text(each) for each in as_list(given) if each is not None]
    pieces = [piece.strip(" \t\ufeff[]\"'") for text in texts for piece in _APART.split(text)]
    if not any(pieces) or any(isinstance(each, (dict, list)) for each in as_list(given)):
        raise TaskError(
            "mentions needs at least one account id, ARN or other text. Check the variable that it comes from."
        )
    for piece in filter(None, pieces):
        is_address = re.fullmatch(r"[0-9]+(\.[0-9]*){2,3}", piece)
        yield piece if is_address else account_id_or_other(piece, "mentions")


def _pattern(text: str) -> re.Pattern[str]:
    """An account is no part of a longer number, and role/app does not mention role/app2."""
    text = account_of_root(text) or text
    literal = re.escape(json.dumps(text, ensure_ascii=False)[1:-1])
    if text.isdigit():
        return re.compile(f"(?<![0-9]){literal}(?![0-9])")
    return re.compile(
        literal + r"(?![\w+=,.@-])" * (text.lower().startswith("arn:") and text[-1].isalnum()), re.IGNORECASE
    )
