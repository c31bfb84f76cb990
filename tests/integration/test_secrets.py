"""Secrets in policies are hidden in all that a task shows, and kept in the results that later tasks use."""

import json

import pytest

from ansible_collections.sharedpolicy.aws.plugins.module_utils._report import masking
from ansible_collections.sharedpolicy.aws.plugins.module_utils._sealed import KEY_VARIABLE
from tests.support import world
from tests.support.organisation import ACCOUNTS
from tests.support.world import grant

ONE, TWO = ACCOUNTS
KEYS = ["sts:ExternalId", "aws:Referer"]
DATA = ("policy", "previous", "undo")


def only_if(key, *values, operator="StringEquals", **changes):
    return grant("Ours", Condition={operator: {key: list(values)}}, **changes)


def shown(run, result):
    """All but the fields that are data, and the task's part of the plan."""
    return json.dumps([{name: value for name, value in result.items() if name not in DATA}, run.entries]).lower()


def changed_lines(diff):
    before, after = (set(map(str.strip, diff[side].splitlines())) for side in ("before", "after"))
    return sorted(before - after), sorted(after - before)


def cases(key):
    """What is stored, and a task whose output quotes the condition."""
    old, new = only_if(key, "hush-old"), only_if(key, "hush-new")
    both, pattern = only_if(key, "hush-old", "hush-new"), only_if(key, "hush-old", "hush-*", operator="StringLike")
    apart = only_if(key, "hush-old", "hush-new", Resource=[f"arn:aws:s3:::{world.BUCKET}/{each}" for each in "xy"])
    yield old, {"statement": new}
    yield old, {"statement": new, "refuse": "wider"}
    yield old, {"statement": new, "approved": []}
    yield old, {"statement": new, "on_conflict": "fail"}
    yield old, {"statement": new, "state": "absent", "on_conflict": "fail"}
    yield old, {"statement": grant("Ours"), "refuse": "loosens"}
    yield old, {"sid": "Ours", "state": "absent"}
    yield old, {"statement": new, "merge": [key]}
    yield old, {"statement": new, "merge": ["Action"]}
    yield old, {"statement": only_if(key, "hush-*")}
    yield old, {"statement": only_if(key, "hush-new", Principal="*")}
    yield old, {"edits": [{"sid": "Ours", "restore": [], "instead_of": [new]}]}
    yield {**old, "Effect": "Deny"}, {"sid": "Ours", "state": "absent"}
    for operator in ("StringEqualsIgnoreCase", "NumericEquals", "Bool", "ArnLike"):
        yield old, {"statement": only_if(key, "Hush-New", operator=operator)}
    yield pattern, {"statement": only_if(key, "hush-old", operator="StringLike"), "merge": [key], "state": "absent"}
    yield apart, {"statement": {**new, "Resource": apart["Resource"][0]}, "merge": [key, "Resource"], "state": "absent"}
    yield {**both, "Sid": "OursOwnedByA"}, {"statements": [new], "merge": [key], "owner": "A", "exclusive": True}


@pytest.mark.parametrize("key", KEYS)
def test_no_diff_message_or_finding_quotes_a_secret(run, bucket, key):
    for stored, options in cases(key):
        bucket.put(stored)
        text = shown(run, run.attempt(bucket, check=True, **options))
        assert "(hidden)" in text, options
        assert "hush" not in text, options
    assert "hush" not in run.fails(bucket, statement=only_if(key, ["hush-nested"]))


@pytest.mark.parametrize("key", KEYS)
def test_a_change_of_only_the_secret_shows_and_can_be_undone(run, bucket, key):
    run(bucket, statement=only_if(key, "hush-old"))
    original = bucket.policy()
    result = run(bucket, statement=only_if(key, "hush-new"))
    assert changed_lines(result["diff"]) == (["(hidden)"], ["(hidden 2)"])
    run(bucket, edits=result["undo"])
    assert bucket.policy() == original
    assert changed_lines(run(bucket, statement=only_if(key, "hush-new"), merge=[key])["diff"])[1][0].startswith("(hid")


@pytest.mark.parametrize(
    ("operator", "key", "value"), [("Null", KEYS[0], "true"), ("StringLike", KEYS[1], "https://example.org/*")]
)
def test_what_is_no_secret_is_shown(run, bucket, operator, key, value):
    assert value in run(bucket, statement=only_if(key, value, operator=operator), check=True)["diff"]["after"]


def test_a_revocation_hides_secrets_and_its_undo_restores_them(run, bucket):
    bucket.put(only_if(KEYS[1], "hush-one"), {**only_if(KEYS[1], "hush-two", Principal="*"), "Sid": "Anyone"})
    original = bucket.policy()
    result = run.attempt("policy_revoke", principals="111122223333", policies=[bucket.arn])
    assert [each["statement"]["Condition"] for each in result["remaining"]] == [{"StringEquals": {KEYS[1]: "(hidden)"}}]
    assert "hush" not in shown(run, result)
    run("policy_set", policies=result["undo"])
    assert sorted(bucket.policy()["Statement"], key=str) == sorted(original["Statement"], key=str)


def reads(key, value):
    statement = world.nameless(only_if(key, value, Principal={"AWS": "{account_id}"}))
    return [{"arn": f"arn:aws:s3:::{world.BUCKET}", "sid": "Reads", "statement": statement}]


def test_the_role_hides_secrets(run, role):
    for value in ("hush-old", "hush-new"):
        text = shown(run, role(accounts=[ONE], grants=reads(KEYS[1], value), exclusive=True))
        assert ("(hidden)" in text, "hush" in text) == (True, False)


@pytest.fixture
def in_one_playbook(monkeypatch, tmp_path):
    monkeypatch.setenv(masking.DIRECTORY_VARIABLE, str(tmp_path / "no-log"))
    monkeypatch.setenv(KEY_VARIABLE, "a-key")


@pytest.mark.parametrize("value", ["hush-hush", 'hush "<hush>', "hushé\\"])
@pytest.mark.parametrize("form", [dict, json.dumps])
def test_later_tasks_hide_the_values_of_a_task_with_no_log(run, bucket, in_one_playbook, value, form):
    quiet = only_if("aws:PrincipalTag/word", value)
    run(bucket, statement=form(quiet), no_log=True)
    item = {"arn": bucket.arn, "statement": grant("Ours")}
    for result in (run.attempt("policy_set", policies=[item], refuse="loosens"), run(bucket, statement=grant("Ours"))):
        assert "no longer requires" in shown(run, result)
        assert "hush" not in shown(run, result)
    run(bucket, edits=result["undo"])
    assert not run(bucket, statement=quiet)["changed"]


def test_so_does_the_role(run, role, in_one_playbook):
    role(accounts=[ONE], grants=reads("aws:PrincipalTag/word", "hush<hush"), options={"no_log": True})
    text = shown(run, role(accounts=[ONE], grants=reads("aws:PrincipalTag/word", "other"), exclusive=True))
    assert ("(hidden)" in text, "hush" in text) == (True, False)


def test_no_log_hides_no_account_and_no_code(run, bucket, in_one_playbook):
    condition = {"StringEquals": {"aws:PrincipalAccount": ONE, "aws:PrincipalTag/word": "loosens"}}
    run(bucket, statement=grant("Ours", ONE, Condition=condition), no_log=True)
    result = run(bucket, statement=grant("Ours", ONE), check=True)
    assert ([each["code"] for each in result["findings"]], ONE in result["diff"]["after"]) == (["loosens"], True)


def test_a_secret_that_a_message_cuts_short_is_masked():
    secret = "s" * 70 + "-and-its-end"
    assert masking.Secrets({"secret_key": secret}).masked(f"It is {secret[:75]}...") == "It is ********..."
