"""`lockout` and `possible_lockout`: could the caller still read and write this policy?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from .._access import principals
from .._access.clauses import ELEMENTS, PRINCIPAL, Clause, Rule
from .._access.keys import global_type, is_private_source_ip
from .._access.moves import only_in, upward, with_effect
from .._access.readings import Sides
from .._access.rules import Exemption
from .._access.search import Answer
from .._errors import TaskError
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from .case import Case
from .codes import UNDECIDED
from .named_values import compares_with_the_resource
from .real_requests import from_a_public_address

# What holds for every request that reads or writes a policy, whatever network it comes from.
_ALWAYS = {
    "Bool": {"aws:SecureTransport": "true", "aws:ViaAWSService": "false"},
    "NumericEquals": {"s3:TlsVersion": "1.3"},
    # It is signed in its header just before it is sent, so a Deny for presigned URLs does not stop it.
    "StringEquals": {"s3:authType": "REST-HEADER", "s3:signatureversion": "AWS4-HMAC-SHA256"},
    "NumericLessThan": {"s3:signatureAge": "1000"},
}
_OWNERS_KEYS = keys.keys_about(keys.RESOURCE, values=(keys.ACCOUNT,))
_ORGANIZATION_KEYS = keys.keys_about(keys.CALLER, keys.RESOURCE, values=(keys.ORGANIZATION,))
_TYPES = {"root": "Account", "user": "User", "assumed-role": "AssumedRole", "federated-user": "FederatedUser"}
# Outside us-east-1, the region follows as one more part of the path.
_IDENTITY_CENTER_PATH = "aws-reserved/sso.amazonaws.com/"
_WORST_FIRST = ("lockout", UNDECIDED, "possible_lockout")


def lockouts(case: Case) -> Iterator[Finding]:
    """For each statement, the worst that it does to any of the policy's own actions, in any reading."""
    grants_matter = case.dialect.meaning.needs_own_grant or not case.dialect.grammar.has_principal
    if not grants_matter and not case.sides.denies_after:
        return iter(())
    checks = (_Check(case, sides, action) for sides in case.readings for action in case.dialect.meaning.policy_actions)
    found = [finding for check in checks for finding in check.findings()]
    worst: dict[str, Finding] = {}
    for finding in sorted(found, key=lambda each: _WORST_FIRST.index(each.rule)):
        worst.setdefault(finding.sid, finding)
    return iter(worst.values())


def denied_write(case: Case) -> Iterator[Finding]:
    """Where the stored policy already denies the caller this very write. Only what is sure, in every reading."""
    meaning, deletes = case.dialect.meaning, case.plan.after is None
    action = meaning.delete_action if deletes else meaning.write_action
    if not action or not case.sides.denies_before:
        return
    sids = [_Check(case, sides, action).stored_deny() for sides in case.readings]
    if not all(sids) or not _is_bound_by_the_policy(case):
        return
    if deletes:
        what = f"Removing the last statement deletes the policy, and {sids[0]!r} denies {case.caller()} {action}"
        advice = "Take that action out of the Deny first, or run the task as a principal that it exempts."
    else:
        what = f"Statement {sids[0]!r} denies {case.caller()} {action}"
        advice = "Run the task as a principal that the Deny exempts."
    yield Finding("lockout", "lockout", sids[0], f"{what}, so AWS will refuse this change. {advice}")


def _is_bound_by_the_policy(case: Case) -> bool:
    meaning = case.dialect.meaning
    if meaning.spares_the_root_user and principals.is_root(case.caller() or ""):
        return False
    # The caller has just read the policy. If that is denied too, it is exempt in a way that a task cannot see.
    if _Check(case, case.sides, meaning.read_action).stored_deny():
        return False
    return case.dialect.grammar.has_principal or _surely_applies_to_caller(case)


def _surely_applies_to_caller(case: Case) -> bool:
    try:
        return case.applies_to_caller()
    except TaskError:
        return False


def _is_a_deny_for_strangers(rule: Rule) -> bool:
    """Whether it is for callers outside the resource's own account or organisation."""
    tests = (each for each in rule.conditions if each.negated and each.operator.startswith("String"))
    return rule.effect == "Deny" and any(
        compares_with_the_resource(keys.CALLER, test, value) for test in tests for value in test.variable_values
    )


def _is_never_sent(key: str) -> bool:
    is_mistyped = key.startswith("aws:") and not global_type(key)
    return is_mistyped or keys.is_never_in(keys.FOR_A_POLICY, key)


class _Check:
    """Whether the change takes one of the policy's own actions from the caller, in one reading."""

    def __init__(self, case: Case, sides: Sides, action: str) -> None:
        # Whoever manages a policy is no stranger to it. The search cannot know that, and would put the caller outside.
        old, new = ([each for each in rules if not _is_a_deny_for_strangers(each)] for rules in (sides.old, sides.new))
        sides = replace(sides, old=old, new=new)
        self._case, self._sides, self._action, self._anything = case, sides, action, case.search()
        used = {name: key for each in sides.clauses() for name, key in each.variable_keys.items()}
        used.update({each.name: each.key for each in sides.clauses()})
        absent = {key: "true" for name, key in used.items() if _is_never_sent(name)}
        resource = {"Resource": case.arn} if case.arn else {}
        condition = {**_ALWAYS, **from_a_public_address(sides), "Null": absent}
        self._by_anyone = sides.rule(Action=action, **resource, Condition=condition)

    def findings(self) -> Iterator[Finding]:
        if self._case.dialect.grammar.has_principal:
            # Most changes lock no one out, and then no request is spent on asking who the caller is.
            if self._newly_shutting_out(self._by_anyone):
                yield from self._for_the_caller()
        elif self._newly_shutting_out(self._by_anyone):
            yield from self._if_the_caller_has_the_policy()
        else:
            yield from self._loss_of_an_own_grant()

    def stored_deny(self) -> str:
        """The Sid of a stored Deny that is sure to stop the caller. Empty if there is none."""
        denies = [each for each in self._sides.denies_before if self._anything.find(self._by_anyone, each).example]
        if not denies or not self._case.caller():
            return ""
        if self._anything.avoiding(denies).find(self._by_the_caller).possible:
            return ""
        return next((each.sid for each in denies if self._anything.find(self._by_the_caller, each).example), "")

    def _if_the_caller_has_the_policy(self) -> Iterator[Finding]:
        try:
            if self._case.applies_to_caller():
                yield from self._for_the_caller()
        except TaskError as error:
            for each in self._for_the_caller():
                message = (
                    f"Statement {each.sid!r} denies {self._action} on this policy, and whether the policy applies to "
                    f"the caller cannot be decided. {error}"
                )
                yield Finding("lockout", UNDECIDED, each.sid, message)

    def _loss_of_an_own_grant(self) -> Iterator[Finding]:
        """In an identity policy. The caller may have the same from another policy, which is not read."""
        allows = self._sides.allows_after
        gone = list(only_in(self._sides.allows_before, allows))
        lost = next((each for each in gone if self._anything.find(self._by_anyone, each).example), None)
        if not lost or any(self._anything.find(self._by_anyone, each).possible for each in allows):
            return
        # A policy that lets someone administer IAM would have let the caller ask.
        if not _surely_applies_to_caller(self._case):
            return
        message = (
            f"Statement {lost.sid!r} no longer gives {self._case.caller()} {self._action}. That caller runs this "
            "task, and could not take the change back unless another of its policies allows that. Keep it allowed."
        )
        yield Finding("possible_lockout", "possible_lockout", lost.sid, message)

    def _for_the_caller(self) -> Iterator[Finding]:
        shutting_out = self._newly_shutting_out(self._by_the_caller)
        if not shutting_out:
            return
        ways_in = self._ways_in(self._sides.new)
        if not ways_in:
            # If one statement locks the caller out by itself, only that one is reported.
            enough = {rule: answer for rule, answer in shutting_out.items() if self._is_enough(rule)}
            shutting_out = enough or shutting_out
        for rule, answer in shutting_out.items():
            yield self._finding(rule, answer, ways_in)

    def _finding(self, rule: Rule, answer: Answer, ways_in: list[Answer]) -> Finding:
        caller = self._case.caller()
        name, left = f"Statement {rule.sid!r}", f"{caller or 'the caller'} without {self._action} on this policy"
        has_not_principal = any(each.operator == PRINCIPAL and each.negated for each in rule.clauses)
        if has_not_principal and self._sides.reading.exemption is Exemption.EVERY_LEVEL:
            code = kind = "possible_lockout"
            what = f"{name} can leave {left}: AWS may want the account, the role and the session under NotPrincipal."
        elif answer.example and not ways_in:
            code = kind = "lockout"
            what = f"{name} leaves {left}, so it could not take the change back."
        elif caller and any(way.example for way in ways_in):
            code = kind = "possible_lockout"
            what = f"{name} can leave {left}, depending on {self._open_points(rule)}."
            what += " That caller runs this task, and could then not take the change back."
        else:
            code, kind = "lockout", UNDECIDED
            what = f"{name} may leave {left}. That cannot be decided."
        return Finding(code, kind, rule.sid, f"{what} {self._advice(rule)}")

    def _open_points(self, rule: Rule) -> str:
        """In words, the facts about the caller's requests on which the lock-out depends, and that a task cannot see."""
        known = {each.name for each in self._by_the_caller.clauses if not each.negated}
        known.update((principals.ACCOUNT, principals.SERVICE, principals.IS_SERVICE))
        if rule.effect == "Allow":
            # The Allow is being removed, so what counts is what the remaining grants ask for.
            remaining = self._sides.allows_after
            clauses = [each for allow in remaining if self._is_a_way_in(allow) for each in allow.clauses]
        else:
            clauses = list(rule.clauses)
        words = {principals.IAM_ALLOWS: "its own IAM policies", principals.ARN: "its role's path"}
        points = []
        for clause in clauses:
            for name, key in [(clause.name, clause.key), *clause.variable_keys.items()]:
                if name not in ELEMENTS and name not in known:
                    points.append(words.get(name, key))
        return ", ".join(dict.fromkeys(points)) or "its role's path"

    def _advice(self, rule: Rule) -> str:
        if rule.effect == "Allow":
            return "Keep a statement that allows it."
        if any(is_private_source_ip(each.key, value) for each in rule.conditions for value in each.values):
            return "aws:SourceIp never holds a private address. For callers in a VPC, test aws:VpcSourceIp."
        if any(each.name in _ORGANIZATION_KEYS for each in rule.conditions) and not self._case.caller_organization():
            return "If the caller is in that organisation, allow it organizations:DescribeOrganization to show that."
        if not self._case.dialect.grammar.has_principal:
            return "Leave that action or resource out of the Deny."
        if self._role and self._role != principals.without_path(self._role):
            return f"Exempt {self._role}, with its path, by ArnNotLike on aws:PrincipalArn, or leave that action out."
        return "Exempt it from the Deny with ArnNotLike on aws:PrincipalArn, or leave that action out."

    def _newly_shutting_out(self, request: Rule) -> dict[Rule, Answer]:
        """The new Denies, and the Allows that go, which take such a request away."""
        found: dict[Rule, Answer] = {}
        for move in upward(self._sides.new, self._sides.old, self._anything):
            matters = move.high == "allow" if self._case.dialect.meaning.needs_own_grant else move.low == "deny"
            is_proven = move.part in found and found[move.part].example
            if matters and not is_proven and (answer := move.find(request)).possible:
                found[move.part] = answer
        return found

    def _ways_in(self, rules: list[Rule]) -> list[Answer]:
        search = self._anything.avoiding(with_effect(rules, "Deny"))
        if self._case.dialect.meaning.needs_own_grant:
            answers = [search.find(self._by_the_caller, allow) for allow in with_effect(rules, "Allow")]
        else:
            answers = [search.find(self._by_the_caller)]
        return [each for each in answers if each.possible]

    def _is_a_way_in(self, allow: Rule) -> bool:
        return bool(self._ways_in([allow, *self._sides.denies_after]))

    def _is_enough(self, rule: Rule) -> bool:
        """Whether it leaves no way in, even if the change adds no other Deny."""
        if rule.effect == "Allow":
            return not self._ways_in(self._sides.allows_after)
        return not self._ways_in([*self._sides.old, rule])

    @cached_property
    def _role(self) -> str | None:
        """The caller's role with its path. It is looked up only if a statement could depend on that."""
        caller = self._case.caller()
        names_arns = any(
            each.name == principals.ARN or (each.name == PRINCIPAL and any(":role/" in name for name in each.values))
            for each in self._sides.clauses()
        )
        return self._case.caller_role() if caller and names_arns and principals.role_of_session(caller) else None

    @cached_property
    def _by_the_caller(self) -> Rule:
        if not (caller := self._case.caller()):
            return self._by_anyone
        # Such as `assumed-role` in arn:aws:sts::111122223333:assumed-role/Deployer/ci.
        kind = caller.partition("/")[0].rpartition(":")[2]
        known: dict[str, Any] = {"kms:CallerAccount": principals.account_of(caller), "aws:PrincipalType": _TYPES[kind]}
        if owner := self._case.owner():
            known.update(dict.fromkeys(_OWNERS_KEYS, owner))
        tests_organizations = any(key in self._sides.tested for key in _ORGANIZATION_KEYS)
        if tests_organizations and (organization := self._case.caller_organization()):
            known["aws:PrincipalOrgID"] = organization
            if owner == principals.account_of(caller):
                known["aws:ResourceOrgID"] = organization
        if user_id := self._case.caller_id():
            known["aws:userid"] = user_id
        condition = {"StringEquals": known}
        if kind == "user":
            known["aws:username"] = caller.rpartition("/")[2]
        else:
            condition["Null"] = {"aws:username": "true"}
        role = principals.role_of_session(caller)
        if self._role or not role:
            known["aws:PrincipalArn"] = self._role or caller
        elif ":role/AWSReservedSSO_" in role:
            paths = [_IDENTITY_CENTER_PATH, f"{_IDENTITY_CENTER_PATH}*/"]
            condition["ArnLike"] = {"aws:PrincipalArn": [role.replace(":role/", f":role/{path}") for path in paths]}
        facts = self._sides.rule(Condition=condition).clauses
        return Rule((*self._by_anyone.clauses, *facts, Clause(PRINCIPAL, PRINCIPAL, (caller,), exactly=True)))
