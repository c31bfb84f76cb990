"""Which claim one statement becomes, under the options of its task or its item of `edits`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._errors import TaskError, errors_start_with
from .accounts import unquoted_warning
from .claims import AddValues, Claim, Put, PutKeepingExceptions, Remove, RemoveEquals, RemoveExpired, RemoveValues
from .dialect import Dialect
from .document import ELEMENTS, Statement
from .expiry import Expiry, parse_expiry
from .finding import Finding, caution
from .given import NumericSid, has_body
from .lists import all_paths
from .owner import owned_sid
from .shared import is_exception_list, merged_lists
from .validate import check_names, check_printable, checked, content_of, doubts

EXPORT_HINT = (
    "For statements that are in a policy already, use the result export of policy_statement_info, which has Sids."
)


@dataclass(frozen=True)
class ClaimOptions:
    """The options of a task, or of one item of its `edits`, that decide which claim a statement becomes."""

    dialect: Dialect
    owner: str
    state: str
    # None unless the task says.
    on_conflict: str | None
    merge: Sequence[str] | None
    # The playbook set merge to null, which usually means a variable with no value.
    merge_is_null: bool
    expiry: Expiry | None
    # The time that `expires` is compared with.
    now: float
    # A task and its items all add to these two lists.
    findings: list[Finding] = field(default_factory=list)
    replacing_sids: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.merge is not None and not self.merge:
            # Taking it for "no merge" would replace everyone's values.
            raise TaskError("merge is empty. Name the shared lists, or leave merge out to own the whole statement.")

    def claim(self, given: Statement, where: str = "The statement") -> Claim:
        expiry = self.expiry
        if "expires" in given:
            with errors_start_with(f"{where}: "):
                expiry = parse_expiry(given["expires"], self.now)
            given = {name: value for name, value in given.items() if name != "expires"}
        _refuse_options_inside(given, where)
        check_printable(given["Sid"], "The Sid")
        if not given["Sid"]:
            if self.state == "present" or self.merge or not has_body(given):
                check_names(given, ELEMENTS, "a statement element")
                hint = f" {EXPORT_HINT}" if has_body(given) else ""
                raise TaskError(
                    f"{where} has no Sid. Give it one: the Sid is how the task finds its statement again.{hint}"
                )
            return self.removal_by_content(given, where)
        if isinstance(given["Sid"], NumericSid):
            self.findings.append(caution("spelling", given["Sid"], unquoted_warning(f"The Sid {given['Sid']}")))
        given = {**given, "Sid": owned_sid(given["Sid"], self.owner)}
        if self.on_conflict == "replace":
            self.replacing_sids.append(given["Sid"])
        return self._with_expiry(given, expiry) if expiry and has_body(given) else self._claim_by_sid(given)

    def _claim_by_sid(self, given: Statement) -> Claim:
        present = self.state == "present"
        if self.merge:
            if not has_body(given):
                raise TaskError(
                    f"Statement {given['Sid']!r}: merge needs the statement, to know which values are this task's. "
                    "Give it, or leave out merge to remove the whole statement."
                )
            ours = self._checked(given)
            lists = merged_lists(ours, self.merge)
            update = self.on_conflict == "update"
            return AddValues(ours, lists, update) if present else RemoveValues(ours, lists, update)
        if self.on_conflict == "update":
            ours = self._checked(given) if present else {}
            if not any(is_exception_list(ours, path) for path in all_paths(ours)):
                raise TaskError(
                    f"Statement {given['Sid']!r}: on_conflict: update needs merge, to know which lists keep their "
                    "members. Add merge, or leave on_conflict out to own the whole statement."
                )
            return PutKeepingExceptions(ours)
        fail = self.on_conflict == "fail"
        if present:
            return Put(self._checked(given), fail, self.merge_is_null)
        if not has_body(given):
            return Remove(given, fail, self.merge_is_null)
        # The body is validated only if it will be compared. A statement to remove need not be valid.
        ours = self._checked(given) if fail or self.merge_is_null else {"Sid": given["Sid"]}
        return Remove(ours, fail, self.merge_is_null, content_of(given, self.dialect))

    def _with_expiry(self, given: Statement, expiry: Expiry) -> Claim:
        sid = given["Sid"]
        if self.state == "absent":
            # To match the stored statement, ours needs the same end, if it could have been written with one.
            can_expire = not self.merge and given.get("Effect") == "Allow"
            return self._claim_by_sid(expiry.added_to(given) if can_expire else given)
        if self.merge:
            raise TaskError(
                f"Statement {sid!r}: expires cannot be combined with merge, as the values of a shared statement have "
                "no time of their own. Give this grant a statement of its own."
            )
        expiry.check(checked(given, self.dialect))
        claim = self._claim_by_sid(expiry.added_to(given))
        if not expiry.has_passed:
            return claim
        message = (
            f"Statement {sid!r} expired at {expiry.text}, so it is kept out of the policy. Take it out of the task, "
            "or move expires."
        )
        self.findings.append(caution("past_its_date", sid, message))
        return RemoveExpired(
            claim.statement,
            self.on_conflict == "fail",
            content=content_of(claim.statement, self.dialect),
            now=self.now,
            ended=expiry.text,
            until_then=claim,
        )

    def removal_by_content(self, given: Statement, where: str) -> Claim:
        check_names(given, ELEMENTS, "a statement element")
        if "Effect" not in given:
            raise TaskError(f"{where} is matched by its content, so give all of it, with its Effect.")
        return RemoveEquals(content_of(given, self.dialect))

    def _checked(self, given: Statement) -> Statement:
        ours = checked(given, self.dialect)
        for doubt in doubts(ours, self.dialect):
            self.findings.append(caution("spelling", ours["Sid"], f"Statement {ours['Sid']!r}: {doubt}"))
        return ours


def _refuse_options_inside(statement: Statement, where: str) -> None:
    """A statement to remove is not validated, so it would be removed whatever such a key says."""
    for key in statement:
        if key.lower() == "expires":
            raise TaskError(f"{where} has {key!r}. Did you mean 'expires'?")
        if key in ("state", "merge", "on_conflict", "owner"):
            edits = "" if key == "owner" else ", or to an item of edits"
            raise TaskError(f"{where} has {key}, which is no part of a statement. Give it to the task{edits}.")
