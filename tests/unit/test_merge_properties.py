"""Merges of values from a small pool, held against the tests' own evaluator."""

import itertools

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ansible_collections.sharedpolicy.aws.plugins.module_utils._errors import TaskError
from tests.support.evaluator import allows
from tests.support.world import document, grant
from tests.unit.editing import changed_lines, plan

ONE, TWO, THREE = "111111111111", "222222222222", "333333333333"
POOLS = {
    "Principal": [ONE, TWO, "a.amazonaws.com", "b.amazonaws.com"],
    "Action": ["s3:GetObject", "s3:PutObject", "s3:Get*"],
    "Resource": ["arn:aws:s3:::b/1/*", "arn:aws:s3:::b/2/*", "arn:aws:s3:::b/*"],
    "aws:SourceAccount": [ONE, TWO, THREE],
}
REQUESTS = list(
    itertools.product(
        [*POOLS["Principal"], "999999999999"],
        ["s3:GetObject", "s3:GetBucketAcl", "s3:PutObject", "s3:DeleteObject"],
        [f"arn:aws:s3:::{path}" for path in ("b/1/k", "b/2/k", "b/3/k", "c/k")],
        [{}, *({"aws:SourceAccount": account} for account in (ONE, TWO, THREE, "999999999999"))],
    )
)


def build(values):
    principal = {}
    for name in values["Principal"]:
        principal.setdefault("AWS" if name.isdigit() else "Service", []).append(name)
    condition = {"StringEquals": {"aws:SourceAccount": values["aws:SourceAccount"]}}
    return grant(
        "Shared", Principal=principal, Action=values["Action"], Resource=values["Resource"], Condition=condition
    )


def allowed(policy):
    return {number for number, request in enumerate(REQUESTS) if allows(policy, *request)}


@st.composite
def merges(draw):
    """The stored values, a task's values, and the names that it merges."""

    def pick(name):
        return draw(st.lists(st.sampled_from(POOLS[name]), min_size=1, max_size=3, unique=True))

    names = draw(st.just(["Principal"]) | st.lists(st.sampled_from(list(POOLS)[1:]), min_size=1, unique=True))
    stored = {name: pick(name) for name in POOLS}
    return stored, {**stored, **{name: pick(name) for name in names}}, names


@given(merges())
def test_absent_never_allows_more(case):
    stored, ours, names = case
    before = document(build(stored))
    emptied = {set(stored[name]) <= set(ours[name]) for name in names}
    if len(emptied) == 2:
        with pytest.raises(TaskError, match="would empty"):
            plan(before, statement=build(ours), merge=names, state="absent")
        return
    after = plan(before, statement=build(ours), merge=names, state="absent").after
    assert allowed(after) <= allowed(before)
    left = {**stored, **{name: [each for each in stored[name] if each not in ours[name]] for name in names}}
    assert after == (None if emptied == {True} else document(build(left)))


@given(merges())
def test_present_keeps_everything_allowed(case):
    stored, ours, names = case
    before = document(build(stored))
    after = plan(before, statement=build(ours), merge=names).after
    assert allowed(after) >= allowed(before) | allowed(document(build(ours)))
    assert not plan(after, statement=build(ours), merge=names).changes


@given(merges())
def test_adding_and_removing_new_values_restores_the_statement(case):
    stored, ours, names = case
    ours.update({name: [each for each in ours[name] if each not in stored[name]] for name in names})
    assume(all(ours.values()))
    before = document(build(stored))
    grown = plan(before, statement=build(ours), merge=names).after
    assert grown != before
    assert plan(grown, statement=build(ours), merge=names, state="absent").after == before


def test_the_diff_shows_only_the_values_that_change():
    stored = document(build({**POOLS, "Principal": [ONE], "aws:SourceAccount": [ONE, TWO]}))
    ours = {**POOLS, "Principal": [ONE], "Resource": ["arn:aws:s3:::b/3/*"], "aws:SourceAccount": [THREE]}
    assert changed_lines(stored, statement=build(ours), merge=["Resource", "aws:SourceAccount"]) == [
        "+arn:aws:s3:::b/3/*",
        f"+{THREE}",
    ]
    service = {**POOLS, "Principal": ["a.amazonaws.com"], "aws:SourceAccount": [ONE, TWO]}
    assert changed_lines(stored, statement=build(service), merge=["Principal"]) == [
        "+Principal.Service:",
        "+a.amazonaws.com",
    ]
