"""What policy_search_info does. What cannot be read is listed, and never taken for "no match"."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._aws.api import Aws
from .._aws.connection import require_botocore
from .._errors import TargetMissing, TaskError, listing, suggest
from .._pipeline.runner import Runner
from .._policy.accounts import account_id_or_other, account_of_root
from .._policy.document import as_list, parse_stored, sid_of, statements_of
from .._policy.text import plain_data, scalar_text
from .._runtime import Runtime
from .._targets.kinds import KINDS
from .._targets.target import Listed, Target
from .task import Params, Result

# As many as botocore keeps connections for.
_AT_A_TIME = 10
# A role's name can hold a comma, and other text a space, so those part a text only beside each other, an id or an ARN.
_APART = re.compile(
    r"""[\r\n;]+|,\s+|,(?=[0-9]{4}|arn:|o-|["']|$)|\s+(?=[0-9]{12}|arn:)|(?<=\b[0-9]{12})[\s,]+""", re.IGNORECASE
)


def search(params: Params, runtime: Runtime) -> Result:
    patterns = {text: _pattern(text) for text in _mentions(params["mentions"])}
    kinds = _kinds(params)
    aws = Aws(params, runtime)
    # Before any thread needs it, and so that bad credentials fail the task.
    _caller = aws.caller
    regions = _regions(params, aws) if any(each.is_regional for each in kinds) else []
    places = [(kind, region) for kind in kinds for region in (regions if kind.is_regional else [None])]
    found = _search(aws, places, patterns, Runner(runtime, _AT_A_TIME))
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
        "regions": regions,
    }


@dataclass
class _Found:
    matches: list[Result] = field(default_factory=list)
    unreadable: list[Result] = field(default_factory=list)
    searched: int = 0


def _search(
    aws: Aws, places: list[tuple[type[Target], str | None]], patterns: dict[str, re.Pattern[str]], runner: Runner
) -> _Found:
    def list_one(place: tuple[type[Target], str | None]) -> tuple[list[Listed], TaskError | None]:
        """What came before an error is still worth searching."""
        kind, region = place
        listed: list[Listed] = []
        try:
            require_botocore(kind.oldest_botocore, f"The kind {kind.kind}")
            listed.extend(kind.listed(aws, region or aws.region))
        except TaskError as error:
            return listed, error
        return listed, None

    found = _Found()
    policies: list[tuple[Result, Listed]] = []
    for (kind, region), outcome in zip(places, runner.run_all(list_one, places, "Listing policies")):
        listed, error = ([], outcome) if isinstance(outcome, TaskError) else outcome
        if error:
            found.unreadable.append(
                {"arn": None, "kind": kind.kind, "name": None, "region": region, "reason": str(error)}
            )
        policies += [
            ({"arn": each.arn, "kind": kind.kind, "name": each.name, "region": region}, each) for each in listed
        ]

    reads = runner.run_all(lambda each: _matches_in(each[1], patterns), policies, "Searching policies")
    for (where, _listed), matches in zip(policies, reads):
        if isinstance(matches, list):
            found.searched += 1
            found.matches += [{**where, **match} for match in matches]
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


def _chosen(params: Params, option: str) -> list[str] | None:
    words = [word for each in params[option] or [] if (word := each.strip().lower())]
    if not words and (params[option] is not None or option in params["nulls"]):
        raise TaskError(f"{option} is empty, so nothing would be searched. Check its variable, or leave it out.")
    return list(dict.fromkeys(words)) or None


def _kinds(params: Params) -> list[type[Target]]:
    names = [re.sub("[- ]", "_", each) for each in _chosen(params, "kinds") or KINDS]
    for name in (each for each in names if each not in KINDS):
        raise TaskError(f"kinds has {name!r}.{suggest(name, KINDS)} The kinds are {listing(KINDS)}.")
    _chosen(params, "regions")
    return [KINDS[name] for name in names]


def _regions(params: Params, aws: Aws) -> list[str]:
    regions = _chosen(params, "regions")
    if regions == ["all"]:
        return sorted(each["RegionName"] for each in aws.api("ec2", "the regions").call("DescribeRegions")["Regions"])
    for region in (each for each in regions or [] if not re.fullmatch("[a-z]+(-[a-z]+)+-[0-9]+", each)):
        raise TaskError(f"regions has {region!r}. Give names such as eu-west-1, or only all.")
    if not (regions or aws.connection.region):
        aws.runtime.warn(
            f"No region is set, so of the regions only {aws.region} was searched. Set regions, or regions: all."
        )
    return regions or [aws.region]
