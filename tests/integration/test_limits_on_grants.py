"""`expires` and `max_removals`."""

import datetime

import pytest

from tests.support import world
from tests.support.evaluator import allows
from tests.support.footprint import SET, policy_writes
from tests.support.organisation import many
from tests.support.tasks import warned
from tests.support.world import grant

ONE, TWO = "111122223333", "444455556666"
B = f"arn:aws:s3:::{world.BUCKET}"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2999-01-31", "2999-01-31T00:00:00Z"),
        (datetime.date(2999, 1, 31), "2999-01-31T00:00:00Z"),
        (" 2999-01-31 18:00\n", "2999-01-31T18:00:00Z"),
        ("2999-01-31 6:00 utc", "2999-01-31T06:00:00Z"),
        ("2999-01-31T18:00:05.123+01:00", "2999-01-31T17:00:05Z"),
        ("2999-01-31 18:00:00 -0500", "2999-01-31T23:00:00Z"),
    ],
)
def test_times_as_people_write_them(run, bucket, given, stored):
    run(bucket, statement=grant("A"), expires=given)
    assert bucket.policy()["Statement"][0]["Condition"] == {"DateLessThan": {"aws:CurrentTime": stored}}


def test_aws_ends_the_grant_and_the_next_run_removes_it(aws, run, bucket):
    end = datetime.datetime.fromtimestamp(aws.now() + 3600, datetime.timezone.utc).replace(microsecond=0)
    task = {"owner": "Payments", "exclusive": True, "max_removals": 0}
    task["edits"] = [{"statement": grant("ForGood", TWO)}, {"statement": grant("Trial"), "expires": end.isoformat()}]
    run(bucket, **task)
    assert not run(bucket, **task)["changed"]

    def may_upload(minutes):
        now = {"aws:CurrentTime": (end + datetime.timedelta(minutes=minutes)).isoformat()}
        return allows(bucket.policy(), f"arn:aws:iam::{ONE}:root", "s3:PutObject", f"{B}/{ONE}/file", now)

    assert (may_upload(-1), may_upload(0)) == (True, False)
    aws.time_skipped += 3601
    assert run(bucket, **task)["removed"] == ["TrialOwnedByPayments"]
    again = run(bucket, **task)
    assert (again["changed"], warned(again, "'TrialOwnedByPayments' expired at")) == (False, True)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"expires": None}, "expires is null"),
        ({"expires": ""}, "Give a date"),
        ({"expires": "01/02/2030"}, "Give a date"),
        ({"expires": "2030-02-30"}, "Give a date"),
        ({"expires": 20300131}, "Give a date"),
        ({"expires": "7d"}, "Give a date"),
        ({"statement": grant("A", Effect="Deny")}, "expires is only for an Allow"),
        ({"statement": grant("A", Effect="Deny"), "expires": "2020-01-01"}, "expires is only for an Allow"),
        ({"statement": grant("A", Condition={"DateLessThan": {"aws:currenttime": "2040-01-01"}})}, "has its own end"),
        ({"merge": "Principal"}, "cannot be combined with merge"),
        ({"max_removals": None}, "max_removals is null"),
    ],
)
def test_bad_limits_fail_before_any_request(aws, run, bucket, options, phrase):
    assert phrase in run.fails(bucket, **{"statement": grant("A"), "expires": "2999-01-01", **options})
    assert aws.requests == []


def by_principal(accounts):
    return grant("A", Principal={"AWS": accounts}, Resource=f"{B}/*")


def by_source(accounts):
    paths = [f"{B}/AWSLogs/{each}/*" for each in accounts]
    trails = {"ArnLike": {"aws:SourceArn": [f"arn:aws:cloudtrail:*:{each}:trail/*" for each in accounts]}}
    return grant("A", Principal={"Service": "cloudtrail.amazonaws.com"}, Resource=paths, Condition=trails)


def by_role(accounts):
    roles = {"ArnLike": {"aws:PrincipalArn": [f"arn:aws:iam::{ONE}:role/app-{each[-3:]}" for each in accounts]}}
    return grant("A", Principal="*", Resource=f"{B}/*", Condition=roles)


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("listing", [by_principal, by_source, by_role])
def test_a_list_that_is_cut_off_is_refused(aws, run, bucket, listing, check):
    bucket.put(listing(many(120)))
    message = run.fails(bucket, statement=listing(many(1)), max_removals=118, check=check)
    who = "principals" if listing is by_role else "accounts"
    assert f"119 {who} would leave, and max_removals is 118" in message
    assert aws.writes() == []
    assert run(bucket, statement=listing(many(1)), max_removals=119, check=check)["changed"]


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [
        ([grant("A")], [grant("Renamed")], 0),
        ([grant("A")], [grant("A", Action="s3:GetObject")], 0),
        ([grant("A")], [], 1),
        ([by_source([ONE])], [], 1),
        ([grant("A"), grant("B", Action="s3:GetObject")], [grant("A")], 1),
        ([grant("A"), grant("B", TWO)], [grant("A", "777788889999")], 2),
        ([grant("A", Principal={"Service": "config.amazonaws.com"}, Resource=f"{B}/*")], [], 1),
    ],
)
def test_who_counts_as_leaving(run, bucket, before, after, count):
    task = {"owner": "Payments", "exclusive": True}
    run(bucket, statements=before, **task)
    if count:
        message = run.fails(bucket, statements=after, max_removals=count - 1, **task)
        assert f" {count} account" in message or f" {count} principal" in message
    assert run(bucket, statements=after, max_removals=count, **task)["changed"]


def test_a_set_counts_all_its_policies_together(aws, run):
    accounts = many(4)
    buckets = [
        world.bucket(aws, f"bucket-{number}").put(by_principal([ONE, TWO, each]))
        for number, each in enumerate(accounts)
    ]
    items = [{"arn": each.arn, "statement": by_principal([ONE])} for each in buckets]
    assert "5 accounts would leave, and max_removals is 4" in run.fails(SET, policies=items, max_removals=4)
    assert "Item 4 of" in run.fails(SET, policies=[*items[:3], {**items[3], "max_removals": 1}], max_removals=5)
    assert policy_writes(aws) == []
    assert len(run(SET, policies=[*items[:3], {**items[3], "max_removals": 2}], max_removals=4)["changes"]) == 4


def test_a_past_date_for_a_grant_that_is_in_force_counts_as_a_removal(run, bucket):
    for stored_end in ({}, {"expires": "2999-01-01"}):
        run(bucket, statement=grant("A"), **stored_end)
        assert "would leave" in run.fails(bucket, statement=grant("A"), expires="2020-01-01", max_removals=0)
