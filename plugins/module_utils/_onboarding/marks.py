"""What a run of the role puts into its footprint before it writes, and takes out once it is done."""

from __future__ import annotations

from collections.abc import Iterator

from .._review.changes import Attachment
from .._run.footprint import Mark
from .inside import Inside
from .members import AccountRequest
from .memory import ATTACHED, KNOWN, ROLE, TRUSTS, UNSURE, role_marks
from .profiles import name_in_lower_case
from .state import AccountWork


def marks_before_writing(inside: Inside, accounts: list[AccountWork]) -> Iterator[Mark]:
    """All that the accounts have or may get from this run, and all that it is about to take from them."""
    failed = {each.account for each in accounts if each.progress.error}
    for account in inside.roster.listed:
        # Otherwise a later run would take whatever is attached for the work of release 1.2.0.
        if inside.who_attached(account) is None:
            yield Mark(KNOWN, (), account)
    for each in accounts:
        account, request = each.account, each.request
        if request.stays and account in failed:
            continue
        yield Mark(KNOWN, (), account)
        for work in request.roles:
            yield from role_marks(ROLE, account, work.role, request.visit.access_roles[:1])
            yield from role_marks(TRUSTS, account, work.role, [*work.trust, *work.distrust])
            yield from role_marks(ATTACHED, account, work.role, work.take_back)
            yield from role_marks(UNSURE, account, work.role, work.unsure)
        for role, attaching in request.attachments.items() if request.stays else ():
            for pair in (pair for pair in attaching.pairs if pair.attaches):
                if kind := inside.who_attached(account) if pair.listed else ATTACHED:
                    yield from role_marks(kind, account, role, [pair.policy_arn])


def marks_taken_back(request: AccountRequest, marks: set[Mark], *, forgets_what_is_left: bool) -> set[Mark]:
    """Those of an account's `marks` that no longer hold once its request is through."""
    account, gone = request.visit.account, set[Mark]()
    for work in request.roles:
        pairs = request.attachments[work.role].pairs if work.role in request.attachments else []
        staying = [each.policy_arn for each in pairs if each.attaches]
        if not forgets_what_is_left:
            staying += request.left_attached.get(work.role, [])
        names = set(map(name_in_lower_case, staying))
        detached = [each.policy_arn for each in pairs if not each.attaches]
        for kind, policies in ((ATTACHED, work.take_back), (UNSURE, work.unsure)):
            # A mark has a policy's ARN, or the name that the variables gave it.
            going = [each for each in policies if each not in staying and (":" in each or each.lower() not in names)]
            gone.update(role_marks(kind, account, work.role, [*going, *detached]))
        gone.update(role_marks(TRUSTS, account, work.role, work.distrust))
        own = {each for each in marks if each.what[:1] == (name_in_lower_case(work.role),)}
        ways_in = {each for each in own if each.kind == ROLE}
        if own - gone == ways_in:
            gone |= ways_in
        else:
            gone |= ways_in.difference(role_marks(ROLE, account, work.role, request.visit.access_roles[:1]))
    return gone


def marks_never_written(account: AccountWork) -> Iterator[Mark]:
    """Those of the attachments that were planned and not made. Someone else may attach these policies later."""
    if not account.progress.is_in_doubt:
        for change in account.progress.not_done:
            if isinstance(change, Attachment) and change.attaches:
                yield from role_marks(ATTACHED, account.account, change.entity.name, [change.policy_arn])
