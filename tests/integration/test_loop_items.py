"""An item of a loop starts from the reads with which the item before it has ended."""

import pytest

from tests.support import world
from tests.support.tasks import Tasks
from tests.support.world import grant

ONE_WRITE = ["dynamodb:PutItem", "s3:PutBucketPolicy", "dynamodb:PutItem", "s3:GetBucketPolicy"]


@pytest.fixture
def item(aws, run, bucket, monkeypatch):
    """The loop's first item has run. Its clock moves only when a test or a wait moves it."""
    monkeypatch.setattr(run.clock, "monotonic", lambda: aws.time_skipped)
    run.handover = {}
    run(bucket, statement=grant("First"))
    aws.requests.clear()
    return run


def test_the_next_write_needs_no_read_of_its_own(aws, bucket, item):
    assert item(bucket, statement=grant("Second"))["added"] == ["Second"]
    assert ([each for each in aws.actions() if each != "s3:HeadBucket"], bucket.sids()) == (
        ONE_WRITE,
        ["First", "Second"],
    )


def test_a_write_by_another_run_in_between_is_kept(aws, bucket, item):
    Tasks(aws)(bucket, statement=grant("Theirs"))
    item(bucket, statement=grant("Second"))
    assert bucket.sids() == ["First", "Theirs", "Second"]


def test_ok_is_never_taken_from_the_earlier_read(aws, bucket, item):
    Tasks(aws)(bucket, sid="First", state="absent")
    assert item(bucket, statement=grant("First"))["added"] == bucket.sids() == ["First"]


def test_after_a_pause_it_reads_again(aws, bucket, item):
    aws.time_skipped += 1
    bucket.put(grant("First"), grant("ByHand"))
    item(bucket, statement=grant("Second"))
    assert bucket.sids() == ["First", "ByHand", "Second"]


def test_a_read_back_that_differs_from_the_record_is_not_used(aws, bucket, item):
    aws.inject("s3:GetBucketPolicy", before=lambda: bucket.put(grant("Second")))
    item(bucket, statement=grant("Second"))
    bucket.put(grant("First"), grant("Second"))
    item(bucket, statement=grant("Third"))
    assert bucket.sids() == ["First", "Second", "Third"]


def test_another_policy_and_the_guards_are_not_affected(aws, bucket, item):
    other = world.bucket(aws, "another").put(grant("Theirs"))
    assert "Refused" in item.fails(bucket, statement=grant("Second", "444455556666"), refuse="wider")
    item(bucket, statement=grant("Second"))
    item(other, statement=grant("Third"))
    assert other.sids() == ["Theirs", "Third"]
