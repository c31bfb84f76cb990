"""Turns a task's options into claims."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._errors import TaskError, errors_start_with, listing
from .accounts import unquoted_warning
from .canonical import Canon
from .claim_options import EXPORT_HINT, ClaimOptions
from .claims import AddValues, Claim, Edit, Put, Remove, RemoveEquals, RemoveExpired, RemoveValues
from .dialect import Dialect
from .document import ELEMENTS, NO_SID, Statement, as_list, sid_of
from .expiry import parse_expiry
from .finding import caution
from .given import NumericSid, has_body, mapping, one_statement, several_statements
from .owner import checked_owner, owned_sid, with_owner_case
from .text import parse_input, trimmed
from .typed_lists import labels_in
from .undo import is_undo_item, undo_claim
from .validate import check_names, check_printable

STATES = ("present", "absent")
ON_CONFLICT = ("replace", "fail", "update")
# For `merge`: the playbook has set it to null, which is mostly a variable with no value.
NULL = object()
_ITEM_KEYS = ("sid", "statement", "state", "merge", "on_conflict", "expires")


def parse_edit(
    dialect: Dialect,
    *,
    sid: str | None = None,
    statement: object = None,
    statements: object = None,
    edits: object = None,
    state: str = "present",
    on_conflict: str | None = None,
    merge: object = None,
    owner: str | None = None,
    exclusive: bool = False,
    replaces: object = None,
    adopt: str | None = None,
    expires: object = None,
    now: float = 0,
) -> Edit:
    if statements is not None and (sid or statement is not None or edits is not None):
        raise TaskError("statements cannot be combined with sid, statement or edits. Give each statement its own Sid.")
    owner = "" if owner is None else checked_owner(owner)
    expiry = None if expires is None else parse_expiry(expires, now)
    lists = None if merge is None or merge is NULL else labels_in(merge, "merge")
    options = ClaimOptions(dialect, owner, state, on_conflict, lists, merge is NULL, expiry, now)
    if exclusive and not options.owner:
        raise TaskError("exclusive needs owner, to know whose statements to remove. Add it, as in owner: MyTeam.")

    if edits is not None:
        claims = list(_claims_of_edits(edits, options, sid, statement, exclusive=exclusive))
        _require_one_content_for_each_sid(claims, options)
    elif statements is not None:
        claims = _claims_of_statements(statements, options, may_be_empty=exclusive)
    elif exclusive:
        raise TaskError(
            "exclusive needs all of the owner's statements in one task, or the items of a loop would remove each "
            "other's. List them in statements or edits. If statements is null, check the variable that it comes from. "
            "For none, write statements: []."
        )
    elif statement is None and state == "present":
        raise TaskError("state: present needs statement, statements or edits.")
    elif replaces is not None and not sid and statement is None:
        claims = []  # The task only removes what replaces names.
    else:
        claims = [options.claim(one_statement(statement, sid))]
        if sid is not None and isinstance(claims[0], RemoveEquals):
            raise TaskError("sid is empty. Check its variable. To remove a statement that has no Sid, leave sid out.")
    if exclusive and state == "absent" and claims:
        raise TaskError(
            "exclusive with state: absent would also remove the owner's statements that are not listed. To remove "
            "them all, write statements: []. To remove only these, leave exclusive out."
        )
    replaced = [] if replaces is None else list(_claims_of_replaces(replaces, options, claims))
    # Not isinstance: an expired statement is a Remove too, and the task still lists it.
    keeps_nothing = all(type(claim) in (Remove, RemoveEquals, RemoveValues) for claim in claims)
    named_removals = [claim for claim in claims if not isinstance(claim, (Put, AddValues, RemoveExpired))]
    if state == "absent" or not claims:
        named_removals += replaced
    owners = (owner,) if owner else ()
    exclusive_owners = owners if exclusive else ()
    is_replacing = on_conflict == "replace"
    if is_replacing:
        options.replacing_sids.extend(sid_of(claim.statement) for claim in replaced)
    return Edit(
        [*replaced, *claims],
        options.findings,
        owners=owners,
        exclusive=exclusive_owners,
        adopting=[(adopt, claim) for claim in claims if isinstance(claim, (Put, AddValues))] if adopt else [],
        emptied=exclusive_owners if keeps_nothing else (),
        named_removals=named_removals,
        replacing_sids=tuple(options.replacing_sids),
        replacing_owners=exclusive_owners if is_replacing else (),
    )


def _claims_of_statements(value: object, options: ClaimOptions, *, may_be_empty: bool) -> list[Claim]:
    given = several_statements(value, "statements", bare_sids=options.state == "absent")
    if not given and not may_be_empty:
        raise TaskError(
            "statements is an empty list. Give at least one statement, or skip the task with when. "
            "To remove all that an owner has, add owner and exclusive: true."
        )
    sids = Counter(with_owner_case(owned_sid(each["Sid"], options.owner), options.owner) for each in given.values())
    if repeated := [sid for sid, count in sids.items() if sid and count > 1]:
        raise TaskError(
            f"statements has the Sid {listing(repeated)} more than once. Give each statement its own, or use edits "
            f"with merge. {EXPORT_HINT}"
        )
    return [options.claim(each, where) for where, each in given.items()]


def _claims_of_edits(
    value: object, task: ClaimOptions, sid: str | None, statement: object, *, exclusive: bool
) -> Iterator[Claim]:
    for number, item in enumerate(as_list(parse_input(value, "edits")), 1):
        where = f"Item {number} of edits"
        item = mapping(parse_input(item, where), where, "sid, statement")
        with errors_start_with(f"{where}: "):
            if not is_undo_item(item):
                yield _claim_of_item(item, task, sid, statement)
            elif exclusive:
                raise TaskError(
                    "It is part of an undo, which does not list all that the owner has. Leave exclusive out."
                )
            else:
                yield undo_claim(item)


def _require_one_content_for_each_sid(claims: list[Claim], options: ClaimOptions) -> None:
    """Only the last one would count."""
    canon = Canon(service=options.dialect.service)
    contents: dict[str, Statement] = {}
    for claim in claims:
        if isinstance(claim, (Put, RemoveExpired)):
            sid = with_owner_case(sid_of(claim.statement), options.owner)
            content = {**claim.statement, "Sid": sid}
            if not canon.same(contents.setdefault(sid, content), content):
                raise TaskError(
                    f"edits gives the Sid {sid!r} to statements that differ, so only the last would count. Give each "
                    "a Sid of its own, or use merge."
                )


def _claim_of_item(item: dict[str, Any], task: ClaimOptions, sid: str | None, statement: object) -> Claim:
    if misplaced := [key for key in item if key in ELEMENTS and key != "Sid"]:
        raise TaskError(f"{misplaced[0]!r} is part of a statement. Put it under the item's key statement.")
    check_names(item, _ITEM_KEYS, "a key of an edit")
    if null := [key for key in item if key != "merge" and item[key] in (None, "")]:
        raise TaskError(f"{null[0]} has no value. Check the variable that it comes from, or leave {null[0]} out.")
    options = _options_of_item(item, task)
    if isinstance(item.get("sid"), (list, dict)):
        raise TaskError("sid takes one Sid. Give each an item of its own.")
    statement = item.get("statement", statement)
    if options.state == "present" and statement is None:
        raise TaskError("state: present needs statement.")
    given = one_statement(statement, item.get("sid"))
    if sid and not given["Sid"]:
        given = {**given, "Sid": trimmed(sid)}
    return options.claim(given)


def _options_of_item(item: dict[str, Any], task: ClaimOptions) -> ClaimOptions:
    """The task's options, with those that the item overrides."""
    options = replace(
        task,
        state=_choice(item, "state", STATES) or task.state,
        on_conflict=_choice(item, "on_conflict", ON_CONFLICT) or task.on_conflict,
    )
    merge = item.get("merge", task.merge)
    if merge is False:
        options = replace(options, merge=None, merge_is_null=False)
    elif merge is None:
        # An item's null leaves the task's merge in force, if it has one.
        options = replace(options, merge_is_null=not task.merge and ("merge" in item or task.merge_is_null))
    else:
        options = replace(options, merge=labels_in(merge, "merge"))
    if "expires" in item:
        options = replace(options, expiry=parse_expiry(item["expires"], task.now))
    return options


def _choice(item: dict[str, Any], key: str, choices: tuple[str, ...]) -> str | None:
    if key not in item:
        return None
    value = trimmed(item[key])
    check_names([value], choices, f"a value of {key}")
    return value


def _claims_of_replaces(value: object, options: ClaimOptions, claims: list[Claim]) -> Iterator[Claim]:
    is_json = isinstance(value, str) and trimmed(value).startswith(("{", "["))
    shared = {sid_of(claim.statement) for claim in claims if isinstance(claim, (AddValues, RemoveValues))}
    shared = {with_owner_case(sid, options.owner) for sid in shared}
    if isinstance(value, str) and not is_json:
        # Text with no Sid in it is refused below.
        value = labels_in(value, "replaces") or [""]
    given = several_statements(value, "replaces", bare_sids=True)
    for where, each in given.items():
        if has_body(each):
            yield options.removal_by_content(each, where)
        elif each["Sid"] in ("", NO_SID):
            raise TaskError(f"{where} names no Sid. Give one, or the whole statement if it has none.")
        elif with_owner_case(each["Sid"], options.owner) in shared:
            raise TaskError(
                f"{where} is {each['Sid']!r}, which the task also merges into, so each run would drop the other "
                "members. Take it out of replaces. To change the statement and keep them, use on_conflict: update."
            )
        else:
            check_printable(each["Sid"], where)
            if isinstance(each["Sid"], NumericSid):
                options.findings.append(caution("spelling", each["Sid"], unquoted_warning(where)))
            yield Remove(each)
