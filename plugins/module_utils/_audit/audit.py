"""The audit of the policies that a search reads: who has access to what, by whose statement, and at what risk."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from .._access.principals import account_of, role_of_session, without_path
from .._aws.api import Aws
from .._kinds.trust import TrustPolicy
from .._policy.dialect import Dialect
from .._policy.document import UNIQUE_ID, Document, statements_of
from .._policy.expiry import has_ended
from .._policy.owner import ROLES_OWNER
from .._policy.plan import Plan
from .._review.any_source import any_source
from .._review.case import Case
from .._review.outside_account import outside_account
from .._review.public import public
from .._run.coverage import Coverage
from .._run.scope import PolicyInScope, ScopeContents
from .grants import FoundGrant, Risk, Where, grants_in
from .members import members_of
from .page import Page
from .table import table


class Audit:
    def __init__(self, aws: Aws, contents: ScopeContents, coverage: Coverage, trusted: frozenset[str]) -> None:
        self._coverage = coverage
        self._members = members_of(aws, coverage.accounts, trusted)
        self._partition, self._now = aws.caller.partition, aws.runtime.clock.time()
        failed = [listing for listing, _error in contents.failed]
        of_roles = [each for each in contents.listings if each.kind is TrustPolicy and each not in failed]
        # The accounts whose roles were all listed, and the ARNs of the roles.
        self._with_known_roles = {each.account for each in of_roles}
        roles = (each.listed.arn for each in contents.policies if each.listing.kind is TrustPolicy)
        self._roles = {without_path(str(arn)).lower() for arn in roles}

    def grants_in(self, policy: PolicyInScope, document: Document, positions: Collection[int]) -> list[FoundGrant]:
        """Those of the statements at `positions`, with the risks that the policy alone shows.

        An SCP, an RCP or an endpoint's policy grants nothing. Denies count for who is let in from outside.
        """
        listing, dialect = policy.listing, policy.listing.kind.dialect
        where = Where(listing.account, listing.kind.kind, listing.region, policy.listed.arn, policy.listed.name)
        allows = {} if dialect.meaning.is_ceiling else dict(enumerate(statements_of(document)))
        allows = {position: each for position, each in allows.items() if each.get("Effect") == "Allow"}
        grants = [grant for position, each in allows.items() for grant in grants_in(each, position, where, dialect)]
        case = self._as_a_change(document, where, dialect)
        is_public = {each.sid for each in public(case)} if any(each.who.is_open for each in grants) else set()
        is_for_any = {each.sid for each in any_source(case)} if any(each.who.is_a_service for each in grants) else set()
        for_anyone = {str(each.position) for each in grants if each.who.is_open and not each.who.party}
        is_outside = {each.sid for each in outside_account(case, self._members.known)} if for_anyone - is_public else ()

        def risks_of(grant: FoundGrant) -> Iterator[Risk]:
            who, number = grant.who, str(grant.position)
            is_named_beside_anyone = bool(who.name) and number in for_anyone
            if has_ended(allows[grant.position], self._now):
                yield Risk.EXPIRED
            elif who.is_open and number in is_public and not is_named_beside_anyone:
                yield Risk.PUBLIC
            elif who.is_open and not who.party and number in is_outside:
                yield Risk.OUTSIDE
            elif who.is_a_service and number in is_for_any:
                yield Risk.ANY_SOURCE
            if not grant.owner:
                yield Risk.NO_OWNER

        return [replace(each, risks=frozenset(risks_of(each))) for each in grants if each.position in positions]

    def _as_a_change(self, document: Document, where: Where, dialect: Dialect) -> Case:
        """The checks look at what a change adds, and tell statements by Sid. So this adds all, with numbers as Sids."""
        numbered = [{**each, "Sid": str(position)} for position, each in enumerate(statements_of(document))]
        plan = Plan(None, {**document, "Statement": numbered})
        return Case(plan, dialect, self._partition, where.arn or "", lambda: None, lambda: where.account, now=self._now)

    def report(self, grants: list[FoundGrant], narrowed_to: str) -> dict[str, str]:
        """The result `report`. It adds the risks that only the whole organisation shows."""
        members = self._members
        onboarded = {each.who.party for each in grants if each.owner == ROLES_OWNER and not members.unlisted}

        def risks_of(grant: FoundGrant) -> Iterator[Risk]:
            party = grant.who.party
            if self._is_deleted(grant.who.name):
                yield Risk.DELETED
            elif party in members.closed:
                yield Risk.CLOSED
            elif grant.who.can_be_an_outsider and party not in members.known and Risk.EXPIRED not in grant.risks:
                yield Risk.LEFT if party in onboarded else Risk.OUTSIDE

        grants = [replace(each, risks=each.risks.union(risks_of(each))) for each in grants]
        page = Page(grants, members, self._coverage, narrowed_to, self._now)
        return {"markdown": page.as_markdown(), "csv": table(grants, members)}

    def _is_deleted(self, name: str) -> bool:
        """In a principal, AWS puts an id in place of the ARN. In a condition the ARN stays."""
        role = without_path(role_of_session(name) or name).lower()
        is_one_role = ":role/" in role and not set("*?$").intersection(name)
        is_gone = is_one_role and account_of(role) in self._with_known_roles and role not in self._roles
        return is_gone or bool(UNIQUE_ID.fullmatch(name))
