"""`owner`, `replaces`, `edits`, `on_conflict: update` and `undo`, case by case."""

import difflib
import json

import pytest

from ansible_collections.sharedpolicy.aws.plugins.module_utils._errors import TaskError
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.plan import describe
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.text import parse_json
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.undo import undo_items
from tests.support.world import document, grant, nameless, sids
from tests.unit.editing import S3, changed_lines, plan, said

ONE, TWO, THREE = "111111111111", "222222222222", "333333333333"
MERGE = {"merge": ["Principal"]}


def members(*accounts, **changes):
    return grant("Shared", Principal={"AWS": list(accounts)}, **changes)


def same(one, other):
    return S3.fingerprint(one) == S3.fingerprint(other)


@pytest.mark.parametrize(
    ("sid", "stored"),
    [
        ("Reads", "ReadsOwnedByPay"),
        ("ReadsOwnedByPay", "ReadsOwnedByPay"),
        ("ReadsOwnedByPAY", "ReadsOwnedByPAY"),
        ("ReadsOwnedByPayments", "ReadsOwnedByPaymentsOwnedByPay"),
    ],
)
def test_the_stored_sid(sid, stored):
    assert plan(None, statement=grant(sid), owner=" Pay ").sids == [stored]


def test_an_owner_in_another_letter_case_is_the_same_owner():
    policy = document(grant("ReadsOwnedByPay"), grant("readsOwnedByPAY"))
    assert not plan(policy, statement=grant("Reads"), owner="pay").changes
    after = plan(policy, statements=[grant("Reads", TWO)], owner="pay", exclusive=True).after
    assert after == document(grant("ReadsOwnedByPay", TWO))


def test_exclusive_keeps_the_members_of_a_shared_statement_and_says_so():
    policy = document({**members(ONE, TWO), "Sid": "SharedOwnedByPay"})
    kept = plan(policy, statements=[members(ONE)], owner="Pay", exclusive=True, **MERGE)
    assert (kept.changes, [TWO in warning for warning in said(kept)]) == ([], [True])
    assert said(plan(policy, statements=[members(ONE, TWO)], owner="Pay", exclusive=True, **MERGE)) == []
    leaving = [{"statement": members(ONE), "state": "absent", **MERGE}]
    assert TWO in str(plan(policy, edits=leaving, owner="Pay", exclusive=True).after)


@pytest.mark.parametrize(
    "replaces",
    [
        ["Old", nameless(grant("", TWO))],
        json.dumps([{"Sid": "Old"}, nameless(grant("", TWO))]),
        document(grant("Old"), grant("", TWO)),
        [" Old ", json.dumps(nameless(grant("", TWO, Principal={"AWS": "2222-2222-2222"}))), "NotThere"],
    ],
)
def test_replaces_as_people_write_it(replaces):
    policy = document(grant("Old"), nameless(grant("", TWO)), grant("Same", TWO))
    assert sids(plan(policy, statement=grant("New"), replaces=replaces).after) == ["Same", "New"]


def test_replaces_takes_text_with_commas():
    assert sids(plan(document(grant("A"), grant("B")), statement=grant("New"), replaces="A, B").after) == ["New"]


def test_replaces_by_content_spares_a_statement_that_someone_has_changed():
    assert sids(plan(document(grant("Old", TWO)), statement=grant("New"), replaces=grant("Old")).after) == [
        "Old",
        "New",
    ]


def test_a_stored_statement_that_we_would_refuse_can_be_removed_by_content():
    odd = nameless(grant("", Condition={"StringEquals": {"aws:SourceAccount": "1402433619"}}))
    assert plan(document(odd, odd, grant("B")), statement=odd, state="absent").after == document(grant("B"))
    assert "12-digit" in said(plan(document(grant("B")), statement=odd, state="absent"))[0]


def test_of_a_repeated_sid_a_given_statement_removes_only_its_equals():
    policy = document(grant("Twice", ONE), grant("Twice", TWO), grant("Twice", ONE))
    removal = plan(policy, statement=grant("Twice", ONE), state="absent")
    assert removal.after == document(grant("Twice", TWO))
    assert "again would remove the other statement" in said(removal)[0]
    with pytest.raises(TaskError, match="none of them is this task's"):
        plan(policy, statement=grant("Twice", THREE), state="absent")
    assert plan(removal.after, statement=grant("Twice", ONE), state="absent").after is None
    assert not plan(removal.after, replaces=grant("Twice", ONE), state="absent").changes


def test_a_sid_that_the_console_made_up_singles_no_statement_out():
    ours, theirs = grant("VisualEditor0", ONE), grant("VisualEditor0", TWO)
    first = plan(document(ours, theirs), statement=ours, state="absent")
    assert (first.after, said(first)) == (document(theirs), [])
    again = plan(first.after, statement=ours, state="absent")
    assert (again.changes, "stays" in said(again)[0]) == ([], True)


def test_each_key_of_an_edit_defaults_to_the_tasks():
    edits = [
        {"statement": nameless(members(TWO))},
        {"state": "absent"},
        {"statement": grant("Own"), "merge": False},
        {"sid": "Second", "merge": "Principal"},
    ]
    after = plan(document(members(ONE)), sid="Shared", statement=nameless(members(ONE)), edits=edits, **MERGE).after
    assert same(after, document(members(TWO), grant("Own"), {**members(ONE), "Sid": "Second"}))


def test_edits_that_cancel_out_change_nothing():
    edits = [{"state": "absent", "statement": members(ONE)}, {"statement": members(ONE)}]
    assert not plan(document(members(ONE, TWO)), edits=edits, **MERGE).changes


def test_a_null_merge_in_an_edit_drops_no_values():
    with pytest.raises(TaskError, match="merge is null"):
        plan(document(members(ONE, TWO)), edits=[{"statement": members(ONE), "merge": None}])


def test_a_guarded_statement_that_a_later_edit_extends_can_be_repeated():
    edits = [{"statement": members(ONE), "on_conflict": "fail"}, {"statement": members(TWO), **MERGE}]
    assert not plan(plan(None, edits=edits).after, edits=edits).changes
    with pytest.raises(TaskError, match="on_conflict is fail"):
        plan(document(members(THREE)), edits=edits)


def test_edits_that_could_not_be_repeated_are_refused():
    edits = [{"statement": members(TWO)}, {"statement": members(THREE, Action="s3:*"), "on_conflict": "update"}]
    with pytest.raises(TaskError, match="contradict each other"):
        plan(document(members(ONE)), edits=edits, **MERGE)


def test_update_sets_the_rest_and_keeps_the_members():
    wider = {"Action": ["s3:PutObject", "s3:GetObject"], "Condition": {"Bool": {"aws:SecureTransport": True}}}
    task = {"statement": members(THREE, **wider), "on_conflict": "update", **MERGE}
    assert same(plan(document(members(ONE, TWO)), **task).after, document(members(ONE, TWO, THREE, **wider)))
    assert same(plan(document(members(ONE, THREE)), state="absent", **task).after, document(members(ONE)))
    with pytest.raises(TaskError, match="outside the merged lists"):
        plan(document(members(ONE, THREE, Effect="Deny")), state="absent", **task)


@pytest.mark.parametrize("state", ["present", "absent"])
@pytest.mark.parametrize("stored", [{}, {"Condition": {"StringLike": {"k": ["a", "b"]}}}])
def test_update_refuses_a_list_that_is_not_stored(stored, state):
    ours = members(ONE, Condition={"StringEquals": {"k": "a"}})
    with pytest.raises(TaskError, match=r"stored without Condition\.StringEquals\.k"):
        plan(document(members(ONE, **stored)), statement=ours, merge=["k"], on_conflict="update", state=state)


def undone(before, task, later):
    """The policy after the task, a later one, and the first one's undo."""
    first = plan(before, **task)
    return plan(plan(first.after, **later).after, edits=undo_items(first, S3)).after


JOINS = {"statement": members(THREE), **MERGE}
WIDENS = {"statement": members(ONE, Action="s3:*"), "on_conflict": "update", **MERGE}


@pytest.mark.parametrize(
    ("before", "task", "later", "expected"),
    [
        ([ONE], {"statement": members(ONE, TWO), **MERGE}, JOINS, members(ONE, THREE)),
        ([], {"statement": members(TWO), **MERGE}, JOINS, members(THREE)),
        ([ONE], {"statement": members(ONE), "state": "absent", **MERGE}, JOINS, members(ONE, THREE)),
        ([ONE], JOINS, WIDENS, members(ONE, Action="s3:*")),
        ([ONE], JOINS, {"sid": "Shared", "state": "absent"}, None),
    ],
)
def test_undo_of_a_merge_leaves_later_changes_alone(before, task, later, expected):
    assert same(undone(document(members(*before)) if before else None, task, later), expected and document(expected))


@pytest.mark.parametrize(
    ("task", "later"),
    [
        ({"statement": members(THREE)}, {"statement": members(TWO)}),
        ({"statement": members(THREE)}, {"sid": "Shared", "state": "absent"}),
        ({"sid": "Shared", "state": "absent"}, {"statement": members(THREE)}),
        ({"statement": members(TWO), "state": "absent", **MERGE}, WIDENS),
        ({"statement": members(TWO), "state": "absent", **MERGE}, {"sid": "Shared", "state": "absent"}),
        (WIDENS, {**WIDENS, "statement": members(ONE, Action="s3:Get*")}),
        (WIDENS, {**JOINS, "statement": members(THREE, Action="s3:*")}),
    ],
)
def test_undo_fails_rather_than_overrule_a_later_change(task, later):
    with pytest.raises(TaskError, match="has changed since"):
        undone(document(members(ONE, TWO)), task, later)


def test_undo_does_not_take_a_member_out_of_what_has_become_a_deny():
    with pytest.raises(TaskError, match="differs from the stored one"):
        undone(document(members(ONE)), JOINS, {"statement": members(ONE, THREE, Effect="Deny")})


def test_the_owner_is_what_follows_the_last_mark():
    policy = document(grant("AOwnedByDataOwnedByPay"))
    assert not plan(policy, owner="Data", exclusive=True, statements=[]).changes
    assert plan(policy, owner="Pay", exclusive=True, statements=[]).after is None


def test_an_edited_statement_is_paired_with_itself_in_the_diff():
    policy = document(grant("OldOwnedByP", ONE, Effect="Deny"), grant("XOwnedByP", TWO))
    task = {"owner": "P", "exclusive": True, "statements": [grant("New", ONE), grant("X", TWO, Action="s3:*")]}
    assert sorted(changed_lines(policy, **task)[:2]) == ["+s3:*", "-s3:PutObject"]


def test_undo_takes_back_only_the_list_that_grew():
    def pairs(*folders):
        resources = [f"arn:aws:s3:::b/{each}" for each in folders]
        return members(ONE, Effect="Deny", Resource=resources, Condition={"StringEquals": {"k": "same"}})

    task, later = ({"statement": pairs(each), "merge": ["Resource", "k"]} for each in "bc")
    assert same(undone(document(pairs("a")), task, later), document(pairs("a", "c")))


def test_undo_keeps_the_spelling_of_a_decimal():
    text = json.dumps(document(grant("A", Condition={"StringEquals": {"k": 1.5}}))).replace("1.5", "1.10")
    undo = undo_items(plan(parse_json(text, "It"), sid="A", state="absent"), S3)
    assert same(plan(None, edits=json.loads(json.dumps(undo))).after, parse_json(text, "It"))


def shown(before, **task):
    """What Ansible prints, with its three lines of context."""
    sides = describe(plan(document(before), **task), S3)
    return list(difflib.unified_diff(sides.before.splitlines(), sides.after.splitlines(), lineterm=""))[3:]


def test_a_merges_diff_says_what_is_granted():
    rest = {"Action": [*(f"s3:Get{each}" for each in "ABCDEFG"), "s3:Put*"], "Condition": {"Bool": {"aws:X": True}}}
    assert shown(members(*(f"{each:012}" for each in range(300)), **rest), statement=members(TWO, **rest), **MERGE) == [
        " Sid: Shared",
        "   Effect: Allow",
        "   Principal.AWS: (300 more, unchanged)",
        f"+    arn:aws:iam::{TWO}:root",
        "   Action: s3:Put*, s3:GetA, s3:GetB, s3:GetC, s3:GetD, s3:GetE, s3:GetF, s3:GetG",
        "   Resource: arn:aws:s3:::example-logs/111122223333/*",
        "   Condition: Bool aws:X true",
    ]


def test_all_of_the_rest_shows_beside_a_merged_condition():
    def statement(value):
        return members(ONE, Effect="Deny", Condition={"StringEquals": {"k": value}, "Bool": {"aws:X": True}})

    text = "\n".join(shown(statement("a"), statement=statement("b"), merge=["k"]))
    assert all(part in text for part in ("Shared", "Deny", ONE, "s3:PutObject", "example-logs", "aws:X", "+    b"))


def test_the_diff_of_an_update_shows_the_rest_change():
    lines = shown(members(ONE, TWO), **{**WIDENS, "statement": members(ONE, Effect="Deny", Action="s3:*")})
    assert [line for line in lines if line[0] != " "] == ["-    Allow", "+    Deny", "-    s3:PutObject", "+    s3:*"]


def test_a_list_that_only_one_side_has_is_not_an_empty_heading_on_the_other():
    opened = plan(document(members(ONE)), statement={**members(ONE), "Principal": "*"})
    sides = describe(opened, S3, only_changed_values=True)
    headings = [[line for line in side.splitlines() if "Principal" in line] for side in (sides.before, sides.after)]
    assert headings == [["  Principal.AWS:"], ["  Principal:"]]
