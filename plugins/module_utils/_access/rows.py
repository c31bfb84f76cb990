"""What a change does to access, as rows. The rows miss no change, but a row can be broader than the change."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from . import principals
from .budget import Budget, Spent
from .clauses import ACTION, ELEMENTS, OPAQUE, PRINCIPAL, RESOURCE, ApiRequest, Clause, Rule
from .moves import Move, upward
from .readings import Sides
from .samples import Hints
from .search import Search
from .wording import missing_tls

Row = dict[str, Any]
Access = dict[str, list[Row]]
STATES = ("deny", "none", "allow")
_FIELDS = {PRINCIPAL: "principals", ACTION: "actions", RESOURCE: "resources"}
# In a list that the change has not touched, values are looked at one by one only if they are few.
_FEW_VALUES = 20
_MOST_ROWS_FOR_A_DENY = 8
_MOST_LIMITS = 3
_MOST_CONDITIONS_TO_GROUP_BY = 10
_SOME_STATEMENT = {"sid": None, "effect": None}
_STEPS_FOR_WORDING = 60_000


def no_change() -> Access:
    return {"gained": [], "lost": [], "unknown": []}


def unknown_row(principal: str, cause: str, before: str, after: str) -> Row:
    """For a change whose statements cannot be seen: any of this principal's requests may move so."""
    lists = {"principals": [principal], "actions": ["*"], "resources": ["*"], "sids": [cause]}
    return {**lists, "condition": {}, "before": before, "after": after, "partly": True, "limited_by": []}


def row_of(rule: Rule) -> Row:
    """All that one statement allows or denies, as if there were no other."""
    moved = {"sids": [rule.sid], "before": "none", "after": rule.effect.lower(), "partly": False, "limited_by": []}
    return {**_described(list(rule.clauses)), **moved}


def rows_between(readings: list[Sides], hints: Hints) -> Access:
    """The rows of the usual reading, which comes first. What moves only in another reading is unknown."""
    access = _rows(readings[0], hints)
    for sides in readings[1:]:
        known = list(itertools.chain.from_iterable(access.values()))
        # A * that crosses colons makes far-fetched ARNs, so such rows are kept only where they change the verdict.
        left_out = set(map(is_gain, known)) if sides.reading.star_crosses_colons else set()
        for row in itertools.chain.from_iterable(_rows(sides, hints).values()):
            if is_gain(row) not in left_out and not any(_covers(each, row) for each in known):
                access["unknown"].append({field: value for field, value in row.items() if field != "example"})
    return access


def is_gain(row: Row) -> bool:
    return STATES.index(row["after"]) > STATES.index(row["before"])


def _covers(known: Row, row: Row) -> bool:
    if (known["before"], known["after"]) != (row["before"], row["after"]):
        return False
    return all(set(known[field]) >= set(row[field]) for field in (*_FIELDS.values(), "sids"))


def _rows(sides: Sides, hints: Hints) -> Access:
    old, new = sides.old, sides.new
    spellings = {name: key for rule in (*old, *new) for name, key in rule.variable_keys.items()}
    spellings.update({each.name: each.key for rule in (*old, *new) for each in rule.conditions})
    access, for_wording = no_change(), Budget(_STEPS_FOR_WORDING)
    for direction, low, high in (("gained", old, new), ("lost", new, old)):
        budget = Budget()
        # A Deny gives rows for each Allow that it overrides. They are kept by the Deny and the list that they go in.
        rows_of_denies: dict[tuple[Rule, str], list[Row]] = {}
        for move in upward(low, high, Search([], hints, budget)):
            before, after = (move.low, move.high) if direction == "gained" else (move.high, move.low)
            for clauses, example in _what_moves(move, budget):
                row = _described(clauses)
                row.update(sids=[each.sid for each in move.rules], before=before, after=after)
                row.update(_limits(Rule(tuple(clauses)), move, Search([], hints, for_wording)))
                if example:
                    example = example if budget.is_low else move.plausible(example)
                    row["example"] = _shown_request(example, spellings, sides.reading.own_accounts)
                kind = direction if example else "unknown"
                if move.allow:
                    rows_of_denies.setdefault((move.part, kind), []).append(row)
                else:
                    access[kind].append(row)
        for (deny, kind), rows in rows_of_denies.items():
            grouped = _grouped(rows)
            access[kind] += grouped if len(grouped) <= _MOST_ROWS_FOR_A_DENY else [_all_in_one(grouped, deny)]
    return {kind: _grouped(rows) for kind, rows in access.items()}


def _limits(row: Rule, move: Move, anything: Search) -> Row:
    """Whether other statements keep some of the row from moving, and the first few that do more than demand TLS."""
    is_partial = False
    limited_by: list[dict[str, str | None]] = []
    # That the account delegates to IAM takes nothing away from a grant that needs no IAM policy.
    for obstacle in (each for each in move.obstacles if row.delegates or not each.delegates):
        answer = anything.find(row, obstacle)
        if not answer.possible:
            continue
        is_partial = True
        if not _demands_tls(obstacle):
            limited_by.append({"sid": obstacle.sid if answer.example else None, "effect": obstacle.effect})
        if len(limited_by) == _MOST_LIMITS:
            break
    return {"partly": is_partial, "limited_by": _union([limited_by])}


def _demands_tls(rule: Rule) -> bool:
    if rule.effect == "Allow":
        return False
    return any(missing_tls(operator_of(each), each.key, each.values) for each in rule.conditions)


def _shown_request(request: ApiRequest, spellings: dict[str, str], own_accounts: frozenset[str]) -> dict[str, Any]:
    caller = str(request[PRINCIPAL])
    values = {**request, **{key: principals.derived(key, caller) for key in principals.DERIVED_KEYS}}
    if principals.role_of_session(caller):
        spellings = {principals.ARN: "aws:PrincipalArn", **spellings}
    context = {
        spellings[name]: list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if name in spellings and value is not None
    }
    shown: dict[str, Any] = {
        "principal": principals.shown(caller),
        "action": request[ACTION],
        "resource": request[RESOURCE],
        "context": context,
    }
    if principals.account_of(caller) in own_accounts:
        shown["iam_allows"] = request.get(principals.IAM_ALLOWS) == "true"
    if principals.is_federated_user(caller) and principals.origin_of(caller):
        shown["made_by"] = principals.origin_of(caller)
    return shown


def _what_moves(move: Move, budget: Budget) -> Iterator[tuple[list[Clause], ApiRequest | None]]:
    """The clauses for what is sure to move, with an example, and for what may."""
    answer = move.find()
    if not answer.possible:
        return
    if move.allow:
        yield _overlap(move.part, move.allow, budget), answer.example
        return
    # A statement's lists may hold values that do not move, so each value is tried alone.
    possible: dict[Clause, list[str]] = {}
    sure: dict[Clause, list[str]] = {}
    undecided: dict[Clause, list[str]] = {}
    for clause in move.part.clauses:
        if not _is_worth_trying_by_value(clause, move.part):
            continue
        # Once the budget is low, a value stays in its row, which is only less exact.
        answers = {value: answer if budget.is_low else move.find_with_only(clause, value) for value in clause.values}
        possible[clause] = [value for value in answers if answers[value].possible]
        sure[clause] = [value for value in possible[clause] if answers[value].example]
        if in_doubt := [value for value in possible[clause] if not answers[value].example]:
            undecided[clause] = in_doubt

    def clauses_with(values: dict[Clause, list[str]]) -> list[Clause]:
        return [each.with_values(values[each]) if each in values else each for each in move.part.clauses]

    if not all(possible.values()):
        return
    if not answer.example:
        yield clauses_with(possible), None
    elif not all(sure.values()):
        # Some request changes, but it cannot be decided for which of the values.
        yield clauses_with(possible), answer.example
    else:
        yield clauses_with(sure), answer.example
        if len(undecided) == 1:
            yield clauses_with({**possible, **undecided}), None
        elif undecided:
            # A value in doubt can pair with a sure one from another list, so no list can be cut.
            yield clauses_with(possible), None


def _is_worth_trying_by_value(clause: Clause, part: Rule) -> bool:
    if not clause.asks_for_one_of_its_values or clause.operator == OPAQUE or clause.qualifier or clause.if_exists:
        return False
    is_changed = part.cut is None or part.cut is clause
    return len(clause.values) > 1 and (is_changed or len(clause.values) <= _FEW_VALUES)


def _overlap(deny: Rule, allow: Rule, budget: Budget) -> list[Clause]:
    """For each element the narrower of the two, as far as their text shows, so that the row says who is affected."""
    clauses = [each for each in (*allow.clauses, *deny.clauses) if each.name not in ELEMENTS or each.negated]
    for name in ELEMENTS:
        theirs, ours = allow.listed(name), deny.listed(name)
        if theirs and (not ours or _lies_within(theirs, ours, budget)):
            clauses.append(theirs)
        elif ours:
            clauses.append(ours)
    return clauses


def _lies_within(inner: Clause, outer: Clause, budget: Budget) -> bool:
    try:
        return all(outer.holds(value, budget) for value in inner.values)
    except Spent:
        return False


def _described(clauses: list[Clause]) -> Row:
    row: Row = {**{field: ["*"] for field in _FIELDS.values()}, "condition": {}}
    narrowed = {each.name for each in clauses if each.asks_for_one_of_its_values and not each.qualifier}
    for clause in clauses:
        values = list(map(principals.shown, clause.values) if clause.operator == PRINCIPAL else clause.values)
        if clause.negated and clause.name in narrowed and (clause.exactly or len(values) > _FEW_VALUES):
            continue
        if clause.key == principals.IAM_ALLOWS or (clause.operator == PRINCIPAL and not values):
            continue
        if clause.operator in ELEMENTS:
            field = _FIELDS[clause.name]
            row[f"not_{field}" if clause.negated else field] = values
        else:
            row["condition"].setdefault(operator_of(clause), {})[clause.key] = values
    return row


def operator_of(clause: Clause) -> str:
    """As a policy spells it."""
    if clause.operator == OPAQUE:
        return clause.qualifier
    name = clause.operator
    if clause.negated:
        family = next((each for each in ("String", "Arn", "Numeric", "Date") if name.startswith(each)), "")
        name = f"{family}Not{name.removeprefix(family)}"
    if clause.qualifier:
        name = f"{clause.qualifier}:{name}"
    return f"{name}IfExists" if clause.if_exists else name


def _grouped(rows: list[Row]) -> list[Row]:
    """Rows that differ in only one list become one."""
    if len(rows) < 2:
        return rows
    for path in _paths_of_lists(rows):
        groups: dict[str, list[Row]] = {}
        for row in rows:
            rest = {**_replaced_at(row, path, None), "sids": None, "example": None, "limited_by": None}
            groups.setdefault(json.dumps(rest, sort_keys=True), []).append(row)
        rows = [
            {
                **_replaced_at(group[0], path, _union(_list_at(row, path) for row in group)),
                "sids": _union(row["sids"] for row in group),
                "limited_by": _union(row["limited_by"] for row in group),
            }
            for group in groups.values()
        ]
    return rows


def _paths_of_lists(rows: list[Row]) -> list[tuple[str, ...]]:
    """Where rows have lists that can be joined. Those of negated tests and of tests on sets cannot."""
    tests = {(operator, key) for row in rows for operator, keys in row["condition"].items() for key in keys}
    conditions = [
        ("condition", operator, key) for operator, key in sorted(tests) if "Not" not in operator and ":" not in operator
    ]
    elements = [(field,) for field in _FIELDS.values()]
    return [*elements, *conditions[:_MOST_CONDITIONS_TO_GROUP_BY]]


def _all_in_one(rows: list[Row], deny: Rule) -> Row:
    lists = {field: _union(row[field] for row in rows) for field in (*_FIELDS.values(), "sids")}
    first = {field: value for field, value in rows[0].items() if not field.startswith("not_")}
    return {**first, **_described(list(deny.clauses)), **lists, "partly": True, "limited_by": [_SOME_STATEMENT]}


def _list_at(row: Row, path: tuple[str, ...]) -> Any:
    return _list_at(row.get(path[0], {}), path[1:]) if len(path) > 1 else row.get(path[0], [])


def _replaced_at(row: Row, path: tuple[str, ...], value: object) -> Row:
    if path[0] not in row:
        return row
    return {**row, path[0]: _replaced_at(row[path[0]], path[1:], value) if len(path) > 1 else value}


def _union(lists: Iterable[list[Any]]) -> list[Any]:
    """In order, and without duplicates. Values are compared as text, since some are dicts."""
    return list({str(value): value for each in lists for value in each}.values())


def verdict(access: Access) -> str:
    """Completes "Access is ..."."""
    words = [word for word, kind in (("wider", "gained"), ("narrower", "lost")) if access[kind]]
    in_doubt = {"wider" if is_gain(row) else "narrower" for row in access["unknown"]}
    words += [f"possibly {word}" for word in ("wider", "narrower") if word in in_doubt and word not in words]
    return " and ".join(words) or "unchanged"
