import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.sharedpolicy.aws.plugins.module_utils._errors import TaskError
from tests.support.standin.rules import respell
from tests.support.world import document, grant, sids
from tests.unit.editing import S3, changed_lines, plan

HOME = grant("Home", Resource="arn:aws:s3:::example-logs/${aws:username}/*")


def some(values):
    return st.sampled_from(values) | st.lists(st.sampled_from(values), min_size=1, max_size=4)


def statements(names):
    principals = st.fixed_dictionaries(
        {"AWS": some(["111122223333", "012345678901", "arn:aws:iam::444455556666:root"])}
    )
    tests = st.dictionaries(st.sampled_from(["aws:a", "s3:B"]), some(["", "x", "X", 0, 1.5, True, False]), min_size=1)
    return st.fixed_dictionaries(
        {
            "Sid": st.sampled_from(names),
            "Effect": st.sampled_from(["Allow", "Deny"]),
            "Principal": st.just("*") | principals,
            "Action": some(["s3:GetObject", "s3:Put*", "s3:*"]),
            "Resource": some(["*", "arn:aws:s3:::a", "arn:aws:s3:::a/*"]),
        },
        optional={"Condition": st.dictionaries(st.sampled_from(["StringEquals", "StringLike"]), tests, min_size=1)},
    )


neighbours = st.lists(statements(["", "X", "X", "Y"]), min_size=1, max_size=4)


@given(neighbours, statements(["A"]), statements(["A"]), st.integers(0, 4))
def test_an_edit_is_idempotent_and_leaves_neighbours_alone(others, old, new, position):
    policy = document(*others[:position], old, *others[position:], Id="kept")
    after = plan(policy, statement=new).after
    assert not plan(after, statement=new).changes
    assert sids(after) == sids(policy)
    assert plan(after, sid="A", state="absent").after == document(*others, Id="kept")


@given(neighbours, statements(["A"]), statements(["B"]))
def test_edits_of_different_sids_commute_up_to_their_order(others, one, other):
    first = plan(plan(document(*others), statement=one).after, statement=other).after
    second = plan(plan(document(*others), statement=other).after, statement=one).after
    assert first["Statement"] == [*others, one, other]
    assert second["Statement"] == [*others, other, one]
    assert S3.fingerprint(first) == S3.fingerprint(second)


@given(neighbours, st.integers())
def test_respelling_never_changes_the_canonical_form(several, seed):
    policy = document(*several)
    assert S3.fingerprint(respell(policy, "aws", random.Random(seed))) == S3.fingerprint(policy)


def real_edits(statement):
    yield {**statement, "Effect": "Deny" if statement["Effect"] == "Allow" else "Allow"}
    yield {**statement, "Principal": {"AWS": "999999999999"}}
    yield {**statement, "Condition": {**statement.get("Condition", {}), "Bool": {"aws:new": True}}}
    for element in ("Principal", "Action", "Resource"):
        yield {("Not" + name if name == element else name): value for name, value in statement.items()}
    for element, new in (("Action", "s3:New"), ("Resource", "arn:aws:s3:::A")):
        old = statement[element]
        yield {**statement, element: [*(old if isinstance(old, list) else [old]), new]}
    for operator, tests in statement.get("Condition", {}).items():
        others = {name: each for name, each in statement["Condition"].items() if name != operator}
        yield {**statement, "Condition": others}
        yield {**statement, "Condition": {**others, operator + "IfExists": tests}}
        yield {**statement, "Condition": {**others, operator: dict.fromkeys(tests, "new")}}


@given(statements(["A"]))
def test_a_real_edit_always_changes_it(statement):
    for edited in real_edits(statement):
        assert plan(document(statement), statement=edited).sids == ["A"]
        assert S3.fingerprint(document(edited)) != S3.fingerprint(document(statement))


def test_a_repeated_sid_is_refused_when_present_and_removed_whole_when_absent():
    policy = document(grant("A"), grant("B"), grant("A", "444455556666"))
    with pytest.raises(TaskError, match="appears 2 times"):
        plan(policy, statement=grant("A"))
    assert plan(policy, sid="A", state="absent").after == document(grant("B"))


def test_absent_takes_a_list_of_sids():
    policy = document(grant("A"), grant("B"), grant("7"))
    assert plan(policy, statements=["A", 7, "Gone"], state="absent").after == document(grant("B"))


def test_a_statement_stored_as_an_object_is_kept():
    assert plan({"Statement": grant("A")}, statement=grant("B")).after == {"Statement": [grant("A"), grant("B")]}


@pytest.mark.parametrize("state", ["present", "absent"])
def test_on_conflict_fail_shows_both_versions(state):
    with pytest.raises(TaskError, match=r"(?s)Stored:.*111122223333.*This task:.*444455556666"):
        plan(document(grant("A")), statement=grant("A", "444455556666"), on_conflict="fail", state=state)
    agreed = plan(document(grant("A")), statements=[grant("A"), grant("B")], on_conflict="fail", state=state)
    assert agreed.sids == (["B"] if state == "present" else ["A"])


def test_version_is_raised_only_for_our_variable():
    old = document(grant("A"), Version="2008-10-17")
    assert plan(old, statement=grant("B")).after["Version"] == "2008-10-17"
    assert plan(old, statement=HOME).after["Version"] == "2012-10-17"
    inert = document(HOME, Version="2008-10-17")
    assert changed_lines(inert, statement=HOME) == ["-Version: 2008-10-17", "+Version: 2012-10-17"]


@pytest.mark.parametrize(("sid", "merge"), [("Ours", None), ("Home", ["Resource"])])
def test_version_is_not_raised_under_someone_elses_variable(sid, merge):
    ours = {**HOME, "Sid": sid, "Resource": "arn:aws:s3:::example-logs/${aws:userid}"}
    with pytest.raises(TaskError, match="in Home into a variable"):
        plan({"Statement": [HOME]}, statement=ours, merge=merge)


def test_version_is_not_raised_for_a_statement_that_a_later_edit_removes():
    theirs = {name: value for name, value in HOME.items() if name != "Sid"}
    edits = [{"statement": HOME}, {"sid": "Home", "state": "absent"}]
    assert plan(document(theirs, Version="2008-10-17"), edits=edits).changes == []


def test_a_sid_stored_with_spaces_round_it_can_be_named():
    assert plan(document(grant("Pad "), grant("B")), sid="Pad ", state="absent").after == document(grant("B"))
