"""What has to hold for the guards whatever the policy, on seeded random changes."""

import copy
import random
from collections import Counter

import pytest

from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.bucket import BucketPolicy
from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.places import Reference
from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.trust import TrustPolicy
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.canonical import Canon
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.plan import Plan, StatementChange
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.size import Usage
from ansible_collections.sharedpolicy.aws.plugins.module_utils._report.entries import entry_of, review_fields
from ansible_collections.sharedpolicy.aws.plugins.module_utils._report.formats import as_text
from ansible_collections.sharedpolicy.aws.plugins.module_utils._review.assess import assess
from ansible_collections.sharedpolicy.aws.plugins.module_utils._review.case import Case
from ansible_collections.sharedpolicy.aws.plugins.module_utils._review.changes import PolicyEdit
from ansible_collections.sharedpolicy.aws.plugins.module_utils._review.codes import CODES
from ansible_collections.sharedpolicy.aws.plugins.module_utils._review.guards import Guards
from ansible_collections.sharedpolicy.aws.plugins.module_utils._run.gate import Gate
from tests.access import generate
from tests.access.generate import ONE, SESSIONS, TWO, USERS, B
from tests.support.evaluator import decision
from tests.support.marks import wide
from tests.support.world import document

RANK = {"deny": 0, "none": 1, "allow": 2}
TRUSTED = frozenset([ONE])
OWN_CALLERS = [USERS[0], *(each for each in SESSIONS if ONE in each)]
POLICY_ACTIONS = BucketPolicy.dialect.meaning.policy_actions
GITHUB = "token.actions.githubusercontent.com"
ONLY_THROUGH_THE_ENDPOINT = {
    "Sid": "Endpoint",
    "Effect": "Deny",
    "Principal": "*",
    "Action": "s3:*",
    "Resource": [B, f"{B}/*"],
    "Condition": {"StringNotEquals": {"aws:SourceVpce": "vpce-1"}},
}


def review(sides, caller=USERS[0], refuse=(), dialect=BucketPolicy.dialect):
    """The fields of the result, with `refused` and the summary."""
    plan = Plan(*sides, [StatementChange(None, None, {"Sid": "Any"})])
    case = Case(plan, dialect, "aws", B, lambda: caller, lambda: ONE, caller_role=lambda: SESSIONS.get(caller))
    # So that nothing but `refuse` can be what refuses it.
    guards = Guards(frozenset(refuse), accept=frozenset(CODES).difference(refuse), trusted=TRUSTED)
    edit = PolicyEdit(
        Reference(B), "it", assess(case, guards, "chg-0"), guards, [], plan, dialect, Canon(), Usage(0, 1)
    )
    return {
        **review_fields(edit.review),
        "refused": bool(Gate().objections(edit)),
        "summary": as_text([entry_of(edit)]),
    }


def found(result, ignoring=()):
    return {(each["code"], each["rule"], each["sid"]) for each in result["findings"] if each["sid"] not in ignoring}


def change(rng):
    """Some of its statements reach the policy's own actions, so that there are lock-outs."""
    sides = generate.pair(rng)
    for sid in sorted({each["Sid"] for side in sides for each in side["Statement"]}):
        if rng.random() < 0.5:
            actions = generate.some(rng, ["s3:*", "s3:Get*", *POLICY_ACTIONS])
            for each in (each for side in sides for each in side["Statement"] if each["Sid"] == sid):
                each.pop("NotAction", None), each.pop("NotResource", None)
                each.update(Action=actions, Resource=[B, f"{B}/*"])
                if each["Effect"] == "Deny" and "Principal" in each:
                    each["Principal"] = "*"
    return sides


@pytest.mark.parametrize("exempting", ["any", "name", "all"])
@pytest.mark.slow
def test_a_gain_is_never_called_unchanged_and_wider_refuses_it(exempting):
    gains = Counter()
    for seed in range(250):
        rng = random.Random(f"{seed} {exempting}")
        sides = generate.pair(rng) if seed % 2 else generate.with_principals_edited(rng)
        for request in (generate.request(rng) for _ in range(80)):
            request.update(owner=ONE, iam_allows=rng.random() < 0.5, exempting=exempting)
            before, after = (RANK[decision(each, **request)] for each in sides)
            if after > before:
                result = review(sides, refuse=["wider"])
                assert result["refused"], (seed, request)
                assert "Access is unchanged" not in result["summary"], seed
                gains[request["principal"].rpartition(":")[2].partition("/")[0]] += 1
                break
    assert min(gains[kind] for kind in ("role", "assumed-role", "federated-user", "user")) >= 5, gains


@pytest.mark.slow
def test_a_caller_who_is_denied_in_every_request_is_locked_out():
    """Only statements with no condition, of which the evaluator can tell that from one request."""
    lockouts = 0
    for seed in range(1500):
        rng = random.Random(seed)
        caller, (before, after) = rng.choice(OWN_CALLERS), change(rng)
        context = {"aws:PrincipalArn": SESSIONS.get(caller, caller)}
        denies = [each for each in before["Statement"] if each["Effect"] == "Deny"]
        at_most = document(*({**each, "Condition": {}} for each in denies))
        at_least = document(*(each for each in after["Statement"] if "Condition" not in each))
        for action in POLICY_ACTIONS:
            was, now = (decision(each, caller, action, B, context) for each in (at_most, at_least))
            if was != "deny" and now == "deny":
                lockouts += 1
                assert review([before, after], caller, ["lockout"])["refused"], seed
    assert lockouts > 20


def unrelated(rng):
    """About an action and a path that no other statement reaches. Its principals and conditions are the usual ones."""
    made = generate.statement(rng, "Unrelated", unmodelled=False)
    made = {name: value for name, value in made.items() if not name.endswith(("Action", "Resource"))}
    return {**made, "Action": "s3:RestoreObject", "Resource": "arn:aws:s3:::elsewhere/*"}


@pytest.mark.parametrize("in_the_same_task", [wide(False), True])
@pytest.mark.slow
def test_an_unrelated_statement_neither_removes_nor_creates_a_finding(in_the_same_task):
    codes = Counter()
    for seed in range(120):
        rng = random.Random(seed)
        caller, (before, after), extra = rng.choice(OWN_CALLERS), change(rng), unrelated(rng)
        if seed % 10 == 0:
            after["Statement"].append(copy.deepcopy(ONLY_THROUGH_THE_ENDPOINT))
        for each in (*before["Statement"], *after["Statement"]):
            # Or it would reach the unrelated statement's path.
            if "*" in each.get("Resource", "*"):
                each.pop("NotResource", None)
                each["Resource"] = [B, f"{B}/*"]
        alone = found(review([before, after], caller))
        after["Statement"].insert(rng.randint(0, len(after["Statement"])), extra)
        if not in_the_same_task:
            before["Statement"].append(extra)
        ignoring = ["Unrelated"] if in_the_same_task else []
        assert found(review([before, after], caller), ignoring) == alone, seed
        codes.update(code for code, _rule, _sid in alone)
    assert min(codes[each] for each in ("public", "outside_account", "lockout", "possible_lockout")) >= 3, codes


def trust_statement(rng, sid):
    issuer = rng.choice([GITHUB, "gitlab.com"])
    principals = [{"AWS": "*"}, {"AWS": TWO}, {"Federated": f"arn:aws:iam::{ONE}:oidc-provider/{issuer}"}]
    tests = {
        "aws:PrincipalOrgID": "o-a1b2c3d4e5",
        "aws:PrincipalAccount": ONE,
        f"{issuer}:sub": rng.choice(["repo:example/*", "repo:*", "project_path:example/*"]),
        f"{issuer}:aud": "sts.amazonaws.com",
    }
    principal = rng.choice(principals)
    action = "sts:AssumeRoleWithWebIdentity" if "Federated" in principal else "sts:AssumeRole"
    condition = {"StringLike": dict(generate.some(rng, list(tests.items())))}
    return {"Sid": sid, "Effect": "Allow", "Principal": principal, "Action": action, "Condition": condition}


def test_a_neighbour_who_trusts_another_way_in_changes_no_finding():
    compared = 0
    for seed in range(200):
        rng = random.Random(seed)
        ours, theirs = trust_statement(rng, "Ours"), trust_statement(rng, "Theirs")
        if ours["Action"] != theirs["Action"]:
            alone = review([None, document(ours)], dialect=TrustPolicy.dialect)
            beside = review([document(theirs), document(theirs, ours)], dialect=TrustPolicy.dialect)
            assert found(alone) == found(beside), seed
            compared += 1
    assert compared > 50


def without_one_condition(statement):
    for operator, tests in statement.get("Condition", {}).items():
        for key in tests:
            looser = copy.deepcopy(statement)
            del looser["Condition"][operator][key]
            yield looser


@pytest.mark.parametrize(
    ("effect", "code"),
    [
        ("Allow", "wider"),
        ("Allow", "public"),
        ("Allow", "outside_account"),
        ("Deny", "lockout"),
        ("Deny", "possible_lockout"),
    ],
)
@pytest.mark.slow
@pytest.mark.parametrize("enough", [15, wide(50)])
def test_removing_a_condition_never_turns_a_refusal_into_a_pass(effect, code, enough):
    """With one condition less, an Allow allows more and a Deny denies more."""
    checked = 0
    for seed in range(500):
        rng = random.Random(seed)
        caller, (before, after) = rng.choice(OWN_CALLERS), change(rng)
        ours = [each for each in after["Statement"] if each["Effect"] == effect and each not in before["Statement"]]
        if not any("Condition" in each for each in ours) or not review([before, after], caller, [code])["refused"]:
            continue
        for statement in ours:
            for looser in without_one_condition(statement):
                looser_policy = document(*(looser if each is statement else each for each in after["Statement"]))
                # A possible lock-out can become a certain one.
                refuse = [code, "lockout"] if code == "possible_lockout" else [code]
                assert review([before, looser_policy], caller, refuse)["refused"], seed
                checked += 1
        if checked >= enough:
            break
    assert checked >= 10
