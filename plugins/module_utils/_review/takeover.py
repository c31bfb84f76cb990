"""`takeover`: the task would replace or remove what is probably someone else's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from .._access.wording import shown_value
from .._errors import TaskError, listing
from .._policy.canonical import Canon
from .._policy.claims import (
    AddValues,
    Claim,
    Edit,
    Put,
    PutKeepingExceptions,
    Remove,
    RemoveEquals,
    RemoveExpired,
    is_made_up,
)
from .._policy.document import PRINCIPAL_ELEMENTS, UNIQUE_ID, Statement, name_of, principals, sid_of, statements_of
from .._policy.finding import Finding
from .._policy.lists import Path, all_paths, member, members, values_at
from .._policy.owner import is_unowned
from .._policy.plan import Plan, StatementChange
from .._policy.shared import is_exception_list, merged_lists
from .._policy.text import scalar_text
from .likeness import Likeness

TAKEOVER, SHARED = "takeover", "shared"


@dataclass(frozen=True)
class Memory:
    """What the lock store knows of a policy. Each is asked only for a change that looks like a takeover."""

    # The Sids into which tasks have merged values, in lower case.
    shared_sids: Callable[[], Collection[str]]
    # By Sid, the digest of each statement as this collection last knew it, before any edit by another tool.
    last_written: Callable[[], Mapping[str, str]]


def takeovers(plan: Plan, edit: Edit, likeness: Likeness, memory: Memory) -> Iterator[Finding]:
    """All but the rule `same_run`, which `_policy/declared.py` finds."""
    claims: dict[str, list[Claim]] = {}
    for claim in edit.claims:
        claims.setdefault(edit.key(claim.statement), []).append(claim)
    successors = _successors(plan, edit)
    for change in plan.changes:
        if not change.before or change.lists or change.is_cleanup:
            continue
        its_claims = claims.get(edit.key(change.before), [])
        whole = [each for each in its_claims if isinstance(each, (Put, Remove, RemoveEquals))]
        # An undo, a revocation and the onboarding role have none of these, and check for themselves what they replace.
        if not whole and (its_claims or not edit.is_exclusive_for(change.before)):
            continue
        ours = change.after or next(filter(None, map(_statement_to_remove, whole)), None)
        # If the statement goes, a rename can carry its values over to another of the task's.
        keeping = [change.after] if change.after else [*filter(None, [ours]), *successors]
        finding = (
            _of_a_console_sid(change, likeness.canon)
            or _of_shared_values(change, keeping, edit, likeness.canon, memory)
            or _of_an_unlike_statement(change, ours, likeness, memory)
        )
        if not finding and ours and not change.after and not any(isinstance(each, RemoveExpired) for each in whole):
            finding = _of_other_members(change.before, ours, successors, likeness.canon)
        if finding:
            yield finding


def renames(plan: Plan, edit: Edit, canon: Canon) -> Iterator[tuple[str, str]]:
    """The Sid of each statement that goes whole, with that of each of the task's that has all of its values."""
    successors = _successors(plan, edit)
    for change in plan.changes:
        if change.before and not change.after and not change.lists:
            heirs = (each for each in successors if not _values_only_in(change.before, [each], canon))
            yield from ((change.sid, name_of(each)) for each in heirs)


def _successors(plan: Plan, edit: Edit) -> list[Statement]:
    """The statements that the task keeps in the policy, as they will be stored."""
    adding = {edit.key(claim.statement) for claim in edit.claims if claim.adds}
    return [each for each in statements_of(plan.after) if edit.key(each) in adding]


def _statement_to_remove(claim: Claim) -> Statement | None:
    """None if the task gives only a Sid."""
    return claim.content.statement if isinstance(claim, (Remove, RemoveEquals)) and claim.content else None


def _of_a_console_sid(change: StatementChange, canon: Canon) -> Finding | None:
    before, after = change.before, change.after
    if not (before and after and is_made_up(change.sid)) or canon.same(before, after):
        return None
    message = (
        f"Statement {change.sid!r} would be replaced, but AWS's console gives that Sid to anyone's statement. Give "
        "yours a Sid of its own. If the stored one is yours too, name it in replaces."
    )
    return Finding(TAKEOVER, "console_sid", change.sid, message)


def _of_an_unlike_statement(
    change: StatementChange, ours: Statement | None, likeness: Likeness, memory: Memory
) -> Finding | None:
    if not (change.before and ours and is_unowned(sid_of(change.before))):
        return None
    if not (lacking := likeness.lacking(change.before, ours)):
        return None
    # If it was this task's statement until another tool edited it, the task only repairs it.
    if memory.last_written().get(change.sid) == likeness.canon.digest(ours):
        return None
    noun, values = lacking
    verb = "replaced" if change.after else "removed"
    message = (
        f"Statement {change.sid!r} would be {verb}, and is probably someone else's: this task's has none of its "
        f"{noun}, {listing(values, most=5)}. Use another Sid, or set owner."
    )
    return Finding(TAKEOVER, "unlike", change.sid, message)


def _of_shared_values(
    change: StatementChange, keeping: list[Statement], edit: Edit, canon: Canon, memory: Memory
) -> Finding | None:
    """`keeping` are the statements in which the task lists values."""
    stored = change.before or {}
    dropped = _values_only_in(stored, keeping, canon)
    if any(
        isinstance(each, PutKeepingExceptions) and edit.key(each.statement) == edit.key(stored) for each in edit.claims
    ):
        # It asks to replace all but the exceptions.
        dropped = {path: values for path, values in dropped.items() if is_exception_list(stored, path)}
    if not dropped:
        return None
    sid = name_of(stored)
    if not _is_renamed_by_a_merge(stored, edit, canon) and sid.lower() not in memory.shared_sids():
        return None
    if not change.after:
        advice = "To remove only this task's values, give its statement with merge. To rename it, list them all."
    elif all(is_exception_list(stored, path) for path in dropped):
        advice = "To keep the other tasks' exceptions, add on_conflict: update."
    else:
        names = dict.fromkeys(map(_list_name, dropped))
        advice = f"To change only this task's values, add merge: [{', '.join(names)}]."
    message = (
        f"Tasks share statement {sid!r} through merge, and this would drop values that it does not list: "
        f"{_in_words(dropped)}."
    )
    return Finding(TAKEOVER, SHARED, sid, f"{message} {advice}")


def _of_other_members(stored: Statement, ours: Statement, successors: list[Statement], canon: Canon) -> Finding | None:
    """For a removal whose statement looks like that of one member of `stored`, whatever the store knows."""
    dropped = {}
    for path, values in _values_only_in(stored, [ours, *successors], canon).items():
        # AWS shows a deleted role as its id, and stores a CanonicalUser as an ARN. Neither can match the task's value.
        is_respelled = path[0] in PRINCIPAL_ELEMENTS and principals(ours, "CanonicalUser")
        others = [each for each in values if not UNIQUE_ID.fullmatch(each)]
        if others and not is_respelled and _could_be_merged(stored, ours, path):
            dropped[path] = others

    def is_rewritten(path: Path) -> bool:
        return path in (("Action",), ("Resource",)) and not members(ours, path, canon) <= members(stored, path, canon)

    # With other actions and other resources, and nobody else in it, it is another version of the task's own statement.
    if not dropped or (len(dropped) > 1 and all(map(is_rewritten, dropped))):
        return None
    sid = name_of(stored)
    message = (
        f"Statement {sid!r} would be removed with values that this task does not list, and that may be other tasks': "
        f"{_in_words(dropped)}. To remove only this task's values, add merge. If all are yours, give only the Sid."
    )
    return Finding(TAKEOVER, SHARED, sid, message)


def _could_be_merged(stored: Statement, ours: Statement, path: Path) -> bool:
    """Whether `merge` may name this list, and the task's statement has it too."""
    try:
        merged_lists({"Sid": "", **stored}, [_list_name(path)])
    except TaskError:
        return False
    return bool(values_at(ours, path[:1] if path[0] in PRINCIPAL_ELEMENTS else path))


def _list_name(path: Path) -> str:
    """As `merge` names it."""
    return path[-1] if path[0] == "Condition" else path[0]


def _in_words(values: dict[Path, list[str]]) -> str:
    return listing((shown_value(path[-1], value) for path, each in values.items() for value in each), most=5)


def _is_renamed_by_a_merge(stored: Statement, edit: Edit, canon: Canon) -> bool:
    """Whether the task merges into a statement that is the same but for its Sid and its members."""
    merges = {edit.key(each.statement): each for each in edit.claims if isinstance(each, AddValues)}
    return any(each.is_for_a_statement_like(stored, canon) for each in merges.values())


def _values_only_in(stored: Statement, others: list[Statement], canon: Canon) -> dict[Path, list[str]]:
    found = {}
    for path in all_paths(stored):
        kept = {value for each in others for value in members(each, path, canon)}
        if values := [scalar_text(each) for each in values_at(stored, path) if member(path, each, canon) not in kept]:
            found[path] = values
    return found
