"""Taking over statements that were kept by hand: `export` and `adopt`."""

import json
import re

import pytest

from tests.support import world
from tests.support.evaluator import allows
from tests.support.footprint import SET
from tests.support.organisation import many
from tests.support.standin import ACCOUNT
from tests.support.tasks import warned
from tests.support.world import grant, nameless

ONE, TWO = "111122223333", "444455556666"
B = f"arn:aws:s3:::{world.BUCKET}"
INFO = "policy_statement_info"
ACCOUNTS = many(14)
SIDS = ["", "", "", "VisualEditor0", "VisualEditor0", "Statement1", "Allow partner uploads", "log-delivery", "Reads"]
SIDS += ["reads", "123", "Team.A/Écriture", "x" * 90, "NotOwnedBy anyone"]
TLS = {
    "Effect": "Deny",
    "Principal": "*",
    "Action": "s3:*",
    "Resource": f"{B}/*",
    "Condition": {"NumericLessThan": {"s3:TlsVersion": 1.2}},
}


def test_fifteen_statements_are_split_among_three_owners(aws, run, bucket):
    by_hand = [grant(sid, account) if sid else nameless(grant("", account)) for sid, account in zip(SIDS, ACCOUNTS)]
    bucket.put(*by_hand, TLS)
    export = run(INFO, arn=bucket.arn)["export"]
    assert all(re.fullmatch("[A-Za-z0-9]{1,40}", each["Sid"]) for each in export)
    assert len({each["Sid"].lower() for each in export}) == 15

    for number, owner in enumerate(("Payments", "Data", "Platform")):
        task = {"owner": owner, "exclusive": True, "adopt": "equal", "refuse": "wider", "max_removals": 0}
        task["policies"] = [{"arn": bucket.arn, "statements": export[number::3]}]
        (change,) = run(SET, **task)["changes"]
        assert change["access"] == {"gained": [], "lost": [], "unknown": []}
        assert not run(SET, **task)["changed"]

    written = [json.loads(each.body) for each in aws.requests if each.action == "s3:PutBucketPolicy"]
    assert [len(each["Statement"]) for each in written] == [15] * 3
    for policy in written:
        for account in ACCOUNTS:
            request = (f"arn:aws:iam::{account}:root", "s3:PutObject", f"{B}/{account}/file")
            assert allows(policy, *request, {"s3:TlsVersion": "1.3"})
            assert not allows(policy, *request, {"s3:TlsVersion": "1.1"})
    after = run(INFO, arn=bucket.arn)
    assert (after["unowned"], after["export"], list(map(len, after["owners"].values()))) == ([], [], [5, 5, 5])


def test_an_exported_sid_never_lands_on_an_owners_statement(run, bucket):
    bucket.put(grant("ReadsOwnedByData"), grant("Reads", TWO), nameless(grant("")), nameless(grant("")))
    export = run(INFO, arn=bucket.arn)["export"]
    result = run(bucket, owner="Data", adopt="equal", statements=export)
    assert (len(result["added"]), result["updated"]) == (3, [])


def test_equal_leaves_what_is_owned_or_differs(run, bucket):
    staying = [grant("AOwnedByData"), grant("OnboardingAccountsWrite"), grant("Wider", Action="s3:*")]
    bucket.put(*staying, grant("ByHand", Action="S3:putobject"), nameless(grant("")))
    assert "OnboardingAccountsWrite" not in [each["Sid"] for each in run(INFO, arn=bucket.arn)["export"]]
    result = run(bucket, owner="Payments", statement=grant("A"), adopt="equal")
    assert result["removed"] == ["ByHand", "(no Sid)"]
    run(bucket, edits=result["undo"])
    assert sorted(map(str, bucket.sids())) == sorted([each["Sid"] for each in staying] + ["ByHand", "None"])


def test_a_task_without_an_owner_does_not_adopt_its_own(run, bucket):
    task = {"statements": [grant("A"), grant("B")], "adopt": "covered"}
    run(bucket, **task)
    assert not run(bucket, **task)["changed"]


def test_a_statement_that_a_later_edit_removes_adopts_nothing(run, bucket):
    bucket.put(grant("ByHand"))
    edits = [{"statement": grant("A")}, {"sid": "A", "state": "absent"}]
    assert not run(bucket, edits=edits, adopt="equal")["changed"]


def test_covered_takes_what_is_wholly_given_and_warns_of_the_rest(run, bucket):
    ours = [
        grant("Uploads", Principal={"AWS": [ONE, TWO]}, Resource=f"{B}/*"),
        grant("Reads", Action="s3:GetObject", Resource=f"{B}/*"),
    ]
    bucket.put(
        grant("OneFolder"),
        grant("AcrossTwo", Action=["s3:PutObject", "s3:GetObject"]),
        grant("WithTls", TWO, Condition={"Bool": {"aws:SecureTransport": True}}),
        grant("AlsoDeletes", Action=["s3:PutObject", "s3:DeleteObject"]),
        grant("Unrelated", "777788889999"),
        {**grant("ADeny"), "Effect": "Deny", "Resource": f"{B}/secret/*"},
        grant("NeverMatches", Condition={"StringEquals": {"aws:PrincipalAccount": TWO}}),
    )
    result = run(bucket, owner="Payments", statements=ours, adopt="covered")
    assert result["removed"] == ["OneFolder", "AcrossTwo", "WithTls"]
    assert warned(result, "are not adopted: AlsoDeletes.")
    assert result["access"]["lost"] == []


def test_the_owners_account_does_not_cover_its_role(aws, run):
    def on_the_key(sid, principal):
        return {"Sid": sid, "Effect": "Allow", "Principal": {"AWS": principal}, "Action": "kms:*", "Resource": "*"}

    roles = [world.role(aws, account=account).arn for account in (ACCOUNT, ONE)]
    key = world.key(aws).put(on_the_key("OwnRole", roles[0]), on_the_key("OutsideRole", roles[1]))
    result = run(key, owner="Platform", statement=on_the_key("Accounts", [ACCOUNT, ONE]), adopt="covered")
    assert result["removed"] == ["OutsideRole"]


@pytest.mark.parametrize(
    "limit", [{"expires": "2999-01-01"}, {"statement": grant("A", Resource=f"{B}/${{aws:userid}}*")}]
)
def test_what_may_be_narrower_does_not_cover(run, bucket, limit):
    bucket.put(grant("ByHand"))
    assert run(bucket, **{"statement": grant("A"), **limit}, adopt="covered")["removed"] == []


def test_a_merge_adopts_only_for_its_own_values(run, bucket):
    def uploads(sid, *accounts):
        return grant(sid, Principal={"AWS": list(accounts)}, Resource=f"{B}/*")

    bucket.put(uploads("Shared", TWO), uploads("Ours", ONE), uploads("Theirs", TWO))
    assert run(bucket, statement=uploads("Shared", ONE), merge="Principal", adopt="covered")["removed"] == ["Ours"]
