"""`outside_account`: something is newly allowed to, or on behalf of, an account that is not in `trusted`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._access.clauses import PRINCIPAL, Clause, Rule
from .._access.principals import IN_ONE_ACCOUNT, account_of, root_of
from .._access.readings import Sides
from .._access.wording import account_in_words, in_a_sentence
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from . import services
from .case import Case
from .codes import undecided
from .exposure import KEYS_OF_ACCOUNTS, Exposure, exposures, tests_on_values

# Those whose values `trusted` can list.
_KEYS_OF_NETWORKS = keys.keys_about(keys.NETWORK, values=(keys.VPC, keys.ENDPOINT, keys.ADDRESS))


def outside_account(case: Case, trusted: frozenset[str]) -> Iterator[Finding]:
    owner = case.owner()
    inside = (trusted | {owner}) if owner else trusted
    for sides in case.readings:
        check = _Outsiders(case, sides, inside)
        yield from map(check.finding, exposures(case, sides, check.from_inside, check.presumably_inside))


@dataclass(frozen=True)
class _Outsiders:
    case: Case
    sides: Sides
    # Accounts, organisations, VPCs, endpoints and address ranges.
    inside: frozenset[str]

    def finding(self, exposure: Exposure) -> Finding:
        sid = exposure.allow.sid
        named = _accounts_named(self.sides.new, sid) - self.inside
        newcomers = named - _accounts_named(self.sides.old, sid)
        outsiders = sorted(newcomers or named)
        networks = [] if named else self._untrusted_networks(exposure.allow)
        who = in_a_sentence(list(map(account_in_words, outsiders))) or "callers of any account"
        if networks:
            who += f" in {in_a_sentence(networks, 'or')}"
        if not exposure.example:
            return undecided("outside_account", sid, f"Statement {sid!r} may let in {who}, outside trusted.")
        caller = str(exposure.example[PRINCIPAL])
        if named or networks:
            advice = "They are not in trusted. If that is meant, add them there."
        elif caller.startswith("Service:"):
            advice = (
                f"They can have {caller.removeprefix('Service:')} do it for them. Add a condition on "
                "aws:SourceAccount or aws:SourceOrgID, or if that is meant, name it in accept."
            )
        else:
            advice = "If that is meant, name it in accept, or add a condition on the account."
        message = f"Statement {sid!r} lets {who} do {exposure.request_in_words}, for example. {advice}"
        return Finding("outside_account", "outside_account", sid, message)

    def _untrusted_networks(self, allow: Rule) -> list[str]:
        tests = (each for each in allow.conditions if each.name in _KEYS_OF_NETWORKS)
        asked_for = (value for each in tests if each.asks_for_one_of_its_values for value in each.values)
        return [value for value in asked_for if value not in self.inside]

    def from_inside(self, allow: Rule, related: list[Rule]) -> list[Rule]:
        named = [name for rule in related for name in rule.principal_names if self._is_inside(name)]
        # A statement for anyone can single out accounts in more ways than by their names.
        names_its_callers = bool(allow.principal_names) and "*" not in allow.principal_names
        accounts = [] if names_its_callers else sorted(each for each in self.inside if each.isdigit())
        roots = [root_of(each, self.case.partition) for each in accounts]
        known = [Rule((Clause(PRINCIPAL, PRINCIPAL, tuple(dict.fromkeys([*named, *roots]))),))]

        # A named principal of another account is an outsider, even from a trusted network or access point.
        outsiders = tuple(each for each in allow.principal_names if each.startswith("arn:") and each not in named)
        not_an_outsider = [Clause(PRINCIPAL, PRINCIPAL, outsiders, negated=True)] if outsiders else []
        tests = tests_on_values(related)
        for key in sorted({each.name for each in tests}):
            if services.is_encryption_context(key):
                limit = [services.ANY_SERVICE]
            elif key == services.SOURCE_KEY_OF_SES:
                limit = [Clause(PRINCIPAL, PRINCIPAL, ("Service:ses.amazonaws.com",))]
            elif key in KEYS_OF_ACCOUNTS or key in _KEYS_OF_NETWORKS:
                limit = [] if key.startswith("aws:principal") else not_an_outsider
            else:
                continue
            its_tests = [each for each in tests if each.name == key]
            known += [Rule((clause, *limit)) for clause in self._naming_the_inside(key, its_tests)]
        return known

    def presumably_inside(self, allow: Rule, replaced: list[Rule]) -> list[Rule]:
        """Requests by services that get the benefit of the doubt, as the policy does not tell for whom they act.

        They lose it once the Allow, or a statement that it replaces, tests the account.
        """
        names = set(allow.principal_names)
        limits = [rule for rule in replaced if rule.effect == "Deny" or names.intersection(rule.principal_names)]
        tests = [each for each in tests_on_values([allow, *limits]) if each.name in services.SOURCE_KEYS]
        if not tests:
            callers = services.ALLOWED_WITHOUT_A_SOURCE.get(self.case.dialect.action_service, ())
            return [Rule((Clause(PRINCIPAL, PRINCIPAL, callers),))]
        if any(each.name != "aws:sourcearn" for each in tests):
            return []
        buckets = (each.asking_for(list(filter(services.ONE_BUCKET.fullmatch, each.values))) for each in tests)
        return [Rule((services.ANY_SERVICE, each)) for each in buckets]

    def _is_inside(self, name: str) -> bool:
        account = account_of(name)
        if name.startswith("Federated:") and account is None:
            return True  # AWS's built-in issuers belong to no account. `public` looks at those.
        # AWS stores CloudFront's identities with "cloudfront" in place of an account.
        return account in self.inside or account == "cloudfront"

    def _naming_the_inside(self, key: str, tests: list[Clause]) -> Iterator[Clause]:
        accounts = sorted(each for each in self.inside if each.isdigit())
        organizations = sorted(each for each in self.inside if each.startswith("o-"))
        kind = keys.condition_key(key).value
        if kind == keys.ADDRESS:
            yield Clause(key, "IpAddress", tuple(sorted(each for each in self.inside if "/" in each)))
        elif kind in (keys.VPC, keys.ENDPOINT):
            yield Clause(key, "StringEquals", tuple(sorted(each for each in self.inside if each.startswith("vpc"))))
        elif kind == keys.ACCOUNT or key == services.SOURCE_KEY_OF_SES:
            yield Clause(key, "StringEquals", tuple(accounts))
        elif kind == keys.ORGANIZATION:
            yield Clause(key, "StringEquals", tuple(organizations))
        elif kind == keys.PATH:
            yield Clause(key, "StringLike", tuple(f"{each}/*" for each in organizations), qualifier="ForAnyValue")
        else:
            yield Clause(key, "ArnLike", tuple(f"arn:*:*:*:{each}:*" for each in accounts))
            for test in tests:
                # AWS's guides use StringLike for an encryption context, which only the service itself can set.
                if test.operator.startswith("Arn") or services.is_encryption_context(key):
                    ours = [each for each in test.values if IN_ONE_ACCOUNT.match(each) and account_of(each) in accounts]
                    yield test.asking_for(ours)


def _accounts_named(rules: list[Rule], sid: str) -> set[str]:
    """The accounts and organisations that the statement names as callers, or as those for whom a service acts."""
    its_rules = [rule for rule in rules if rule.sid == sid]
    values = [name for rule in its_rules for name in rule.principal_names]
    for test in tests_on_values(its_rules):
        if test.name in KEYS_OF_ACCOUNTS and not test.negated:
            values += test.values
    found = (re.search("(?:^|:)([0-9]{12}|o-[a-z0-9]{10,32})(?:$|[:/])", value) for value in values)
    return {each[1] for each in found if each}
