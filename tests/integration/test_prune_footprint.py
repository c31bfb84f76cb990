"""`prune` takes back what its footprint has, and nothing that is another playbook's or was there before."""

import json
import random

import pytest

from tests.support import evaluator, world
from tests.support.footprint import DEV, EDITOR, PARTNER, SET, editor_in, policy_writes, statement_for
from tests.support.standin import ACCOUNT
from tests.support.tasks import line_that_accepts, warned

OURS = ["GrantOwnedByPayments"]


def task(*items, **options):
    policies = [each if isinstance(each, dict) else item(each) for each in items]
    usual = {"owner": "Payments", "exclusive": True, "region": "us-east-1", "prune": {"kinds": ["bucket"]}}
    return {**usual, "policies": policies, **options}


def retire(**options):
    return task(**{"accept": "mass_removal", **options})


def item(holder, **options):
    return {"arn": holder.arn, "statements": [statement_for(holder, "Grant")], **options}


class App:
    """A role, and the managed policies a, b and c."""

    def __init__(self, aws, account=ACCOUNT):
        self.aws, self.account, self.arn = aws, account, world.role(aws, "app", account).arn
        self.arns = {name: world.managed(aws, name, account=account).arn for name in "abc"}

    def having(self, names, **options):
        return {"arn": self.arn, "attach": list(names), **options}

    def attach_by_hand(self, name):
        self.aws.client("iam", account=self.account).attach_role_policy(RoleName="app", PolicyArn=self.arns[name])

    def attached(self):
        return "".join(arn[-1] for arn in world.attached(self.aws, "role", "app", self.account))


@pytest.fixture
def app(aws):
    return App(aws)


def empty_the_store(aws):
    aws.client("dynamodb").delete_table(TableName="sharedpolicy-locks")


def stored(aws, account=ACCOUNT):
    return json.dumps(aws.client("dynamodb", account=account).scan(TableName="sharedpolicy-locks")["Items"])


def test_a_swapped_attachment_is_previewed_detached_and_undone(aws, run, app, bucket):
    app.attach_by_hand("c")
    run(SET, **task(bucket, app.having("ac")))
    preview = run(SET, check=True, **task(bucket, app.having("b")))
    result = run(SET, approved=preview["change_ids"], **task(bucket, app.having("b")))
    assert app.attached() == "bc"
    aws.requests.clear()
    run(SET, **task(bucket, app.having("b")))
    assert aws.writes() == []
    run(SET, policies=result["undo"])
    assert app.attached() == "ac"


def test_what_was_attached_before_a_later_run_declared_it_stays(run, app, bucket):
    run(SET, **task(bucket))
    app.attach_by_hand("c")
    run(SET, **task(bucket, app.having("ac")))
    run(SET, **task(bucket))
    assert app.attached() == "c"


@pytest.mark.parametrize("how", ["denied", "detached by name", "taken back"])
def test_what_someone_else_attaches_afterwards_stays(aws, run, app, bucket, how):
    if how == "denied":
        aws.inject("iam:AttachRolePolicy", "AccessDenied", 403)
    run.attempt(SET, **task(bucket, app.having("a")))
    if how != "denied":
        run(SET, **task(bucket, app.having("", detach=["a"] if how == "detached by name" else [])))
    app.attach_by_hand("a")
    run(SET, **task(bucket))
    assert app.attached() == "a"


def test_an_item_of_another_owner_is_not_recorded(run, app, bucket):
    run(SET, **task(bucket, app.having("a", owner="Data")))
    run(SET, **task(bucket))
    assert app.attached() == "a"


@pytest.mark.parametrize("has_a_bucket", [True, False])
def test_retiring_detaches(run, app, bucket, has_a_bucket):
    run(SET, **task(*[bucket][:has_a_bucket], app.having("ab")))
    assert "has attached would be detached" in run.fails(SET, **task())
    run(SET, **retire())
    assert (app.attached(), bucket.sids()) == ("", [])


def test_detaching_from_most_identities_is_a_mass_removal(aws, run, app, bucket):
    roles = [app.having("a", arn=world.role(aws, f"role{number}").arn) for number in range(4)]
    run(SET, **task(bucket, *roles))
    assert "[mass_removal]" in run.fails(SET, check=True, **task(bucket, roles[0]))
    assert run(SET, check=True, **task(bucket, *roles[:2]))["changed"]


def test_a_policy_outside_the_scope_is_taken_back_with_its_own_role_and_lock(aws, run, bucket):
    world.assumable_role(aws, DEV, EDITOR)
    queue = world.queue(aws, region="eu-west-1", account=DEV)
    way = {"assume_role": editor_in(DEV), "lock": {"table": "other"}}
    assert not warned(run(SET, **task(bucket, item(queue, **way))), "prune")
    (undo,) = run(SET, **task(bucket))["undo"]
    assert (queue.sids(), undo["assume_role"], undo["lock"]["table"]) == ([], editor_in(DEV), "other")
    assert aws.client("dynamodb", "eu-west-1", DEV).list_tables()["TableNames"] == ["other"]


def test_no_secret_is_recorded_and_the_task_supplies_it_again(aws, run, bucket):
    world.assumable_role(aws, DEV, EDITOR, Condition={"StringEquals": {"sts:ExternalId": "hush-hush"}})
    role = {"arn": editor_in(DEV), "external_id": "hush-hush"}
    queues = [world.queue(aws, name, account=DEV) for name in ("one", "two")]
    url = aws.environment()["AWS_ENDPOINT_URL"]
    run(SET, **task(bucket, *(item(each, assume_role=role) for each in queues), endpoint_url=url))
    assert [each in stored(aws) for each in (EDITOR, "hush-hush", url)] == [True, False, False]
    assert "[left_behind]" in run.fails(SET, **task(bucket, endpoint_url=url))
    run(SET, **task(bucket, item(queues[0], assume_role=role), endpoint_url=url))
    assert [each.sids() for each in queues] == [OURS, []]


def test_a_look_up_in_another_account_is_not_taken_for_gone(aws, run, bucket):
    queue, caller = world.queue(aws, account=DEV), aws.add_caller(DEV)
    dev = App(aws, DEV)
    run(SET, **task(bucket, item(queue, **caller), dev.having("a", **caller)))
    message = run.fails(SET, **task(bucket))
    assert [each in message for each in ("[left_behind]", queue.arn, dev.arn)] == [True] * 3


@pytest.mark.parametrize("ending", ["done", "accepted", "gone"])
@pytest.mark.parametrize("is_retired", [False, True])
def test_what_cannot_be_reached_fails_every_run_after_the_rest(aws, run, app, bucket, ending, is_retired):
    queue = world.queue(aws, region="eu-west-1")
    run(SET, **task(bucket, queue, app.having("a")))
    smaller = retire() if is_retired else task(bucket)
    aws.inject("sqs:GetQueueAttributes", "AccessDenied", 403, times=99)
    for check in (True, False, True):
        message = run.fails(SET, check=check, **smaller)
        assert "[left_behind]" in message
    assert app.attached() == ""
    if ending == "accepted":
        run(SET, **{**smaller, **line_that_accepts(message)})
    else:
        aws.clear_faults()
    if ending == "gone":
        sqs = aws.client("sqs", "eu-west-1")
        sqs.delete_queue(QueueUrl=sqs.list_queues()["QueueUrls"][0])
    assert run(SET, **smaller)["changed"] == (ending == "done")
    aws.requests.clear()
    run(SET, **smaller)
    assert not [each for each in aws.actions() if each.startswith("sqs:")]


def test_nothing_is_written_that_cannot_be_recorded(aws, run, app):
    aws.inject("dynamodb:GetItem", "AccessDeniedException", times=99)
    assert "cannot record" in run.fails(SET, **task(app.having("a")))
    assert "[left_behind]" in run.fails(SET, **retire())
    aws.clear_faults()
    aws.inject("dynamodb:PutItem", "AccessDeniedException", times=99)
    run.fails(SET, **task(app.having("a")))
    assert app.attached() == ""


def test_two_playbooks_keep_each_others_policies_also_after_the_store_is_emptied(aws, run, bucket):
    other = world.bucket(aws, "other")
    run(SET, **task(bucket))
    assert warned(run(SET, **task(other, region="eu-west-1")), "another playbook", "bucket example-logs")
    run(SET, **task(bucket))
    empty_the_store(aws)
    aws.requests.clear()
    for _ in range(2):
        assert "[takeover]" in run.fails(SET, **task(bucket))
    run(SET, **task(other))
    run(SET, **task(bucket))
    assert policy_writes(aws) == []
    run(SET, **retire())
    assert (bucket.sids(), other.sids()) == ([], [])


def test_a_policy_that_has_moved_to_another_playbook_stays(aws, run, bucket):
    moved, other = world.bucket(aws, "moved"), world.bucket(aws, "other")
    for holders in ([bucket, moved], [other], [other, moved], [bucket]):
        run(SET, **task(*holders))
    assert [each.sids() for each in (bucket, moved, other)] == [OURS] * 3
    run(SET, **task(other))
    assert moved.sids() == []


def test_an_attachment_that_nobody_knows_the_origin_of_is_not_detached(aws, run, app, bucket):
    run(SET, **task(bucket, app.having("ab")))
    empty_the_store(aws)
    run(SET, **task(bucket, app.having("ab")))
    for check in (True, False, False):
        assert "name it in detach" in run.fails(SET, check=check, **task(bucket))
    run(SET, **task(bucket, app.having("b", detach=["a"])))
    run(SET, accept="left_behind", **task(bucket))
    run(SET, **task(bucket))
    assert app.attached() == "b"


def test_what_the_last_release_did_is_recorded_and_can_be_pruned(aws, run, run_released, app, bucket):
    dropped = world.bucket(aws, "dropped")
    run_released(SET, **task(bucket, dropped, app.having("a")))
    accepting = line_that_accepts(run.fails(SET, check=True, **task(bucket, app.having("a"))))
    assert len(run(SET, **task(bucket, app.having("a")), **accepting)["changes"]) == 1
    run(SET, **task(bucket))
    assert (dropped.sids(), app.attached()) == ([], "")


def test_a_second_playbook_that_shares_an_identity_is_not_taken_for_an_edit(run, run_released, app, bucket):
    other = world.queue(app.aws)
    run_released(other, owner="Payments", statement=statement_for(other, "Grant"))
    run(SET, **task(bucket, app.having("a")))
    run(SET, **task(other, app.having("ab"), prune={"kinds": ["queue"]}))
    run(SET, **task(other, app.having("b"), prune={"kinds": ["queue"]}))
    assert (bucket.sids(), app.attached()) == (OURS, "ab")


def test_a_list_after_an_unfinished_retirement_finishes_it(aws, run, bucket):
    queue = world.queue(aws, region="eu-west-1")
    run(SET, **task(bucket, queue))
    aws.inject("sqs:SetQueueAttributes", "AccessDenied", 403)
    assert "[left_behind]" in run.fails(SET, **retire())
    run(SET, **task(bucket))
    assert queue.sids() == []


def test_the_preview_of_a_loop_agrees_with_its_run(aws, run, bucket, monkeypatch, tmp_path):
    buckets = [bucket, world.bucket(aws, "other")]
    monkeypatch.setenv("_SHAREDPOLICY_PREVIEWS", str(tmp_path))
    ids = []
    for check in (True, False):
        run.declared = []
        ids.append([run(SET, check=check, **task(each))["change_ids"] for each in buckets])
    assert (ids[0], [each.sids() for each in buckets]) == (ids[1], [OURS, OURS])


def test_no_wait_for_a_key_in_which_the_owner_has_had_nothing(aws, run):
    key = world.key(aws)
    before = key.policy()["Statement"]
    run(key, owner="Data", statement=statement_for(key, "Grant"))
    key.put(*before)
    skipped = aws.time_skipped
    run(SET, **retire(prune={"kinds": ["key"]}))
    assert aws.time_skipped == skipped


FAULTS = ["s3:PutBucketPolicy", "sqs:SetQueueAttributes", "iam:AttachRolePolicy", "iam:DetachRolePolicy"]


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.wide) for each in range(1, 8))])
def test_any_sequence_of_runs_ends_as_the_last_list_says(aws, run, app, bucket, seed):
    """Each list but the empty one keeps the first bucket. With nothing in common it would be another playbook's."""
    rng = random.Random(seed)
    holders = [bucket, world.bucket(aws, "second"), world.queue(aws), world.queue(aws, region="eu-west-1")]
    for holder in holders:
        holder.put(statement_for(holder, "GrantOwnedByData", DEV))
    theirs = [each.policy()["Statement"] for each in holders]
    app.attach_by_hand("c")

    def stop():
        run.playbook_is_gone = True

    for _round in range(2):
        for is_last in (False, False, True):
            listed = [bucket, *rng.sample(holders[1:], rng.randrange(4))] if rng.random() < 0.8 else []
            names = rng.sample("ab", rng.randrange(3)) if listed else []
            options = retire(policies=[*map(item, listed), *[app.having(names)][: len(names)]], parallel=1)
            if is_last:
                run(SET, **options)
                continue
            if rng.random() < 0.5:
                aws.inject(rng.choice(FAULTS), "AccessDenied", 403, times=99)
            else:
                aws.inject(rng.choice([*FAULTS, "dynamodb:PutItem"]), before=stop)
            run.attempt(SET, **options)
            aws.clear_faults()
            run.playbook_is_gone = False
        for holder, its_others in zip(holders, theirs):
            grant = statement_for(holder, "Grant")
            request = (f"arn:aws:iam::{PARTNER}:root", grant["Action"], grant["Resource"].replace("*", "a"))
            assert evaluator.allows(holder.policy(), *request) == (holder in listed)
            assert [each for each in holder.policy()["Statement"] if each["Sid"] not in OURS] == its_others
        assert app.attached() == "".join(sorted([*names, "c"]))


def test_a_dropped_item_that_had_a_server_of_its_own_is_left_behind(aws, run, bucket):
    queue = world.queue(aws)
    run(SET, **task(bucket, item(queue, endpoint_url=aws.url.replace("127.0.0.1", "localhost"))))
    message = run.fails(SET, **task(bucket))
    assert "[left_behind]" in message
    assert "had an endpoint_url of its own" in message
    assert queue.sids() == OURS


def test_a_dropped_role_that_was_deleted_is_forgotten(aws, run, bucket):
    app = App(aws)
    run(SET, **task(bucket, app.having("a")))
    aws.client("iam").detach_role_policy(RoleName="app", PolicyArn=app.arns["a"])
    aws.client("iam").delete_role(RoleName="app")
    assert warned(run(SET, **task(bucket)), "nothing to detach")
    assert not warned(run(SET, **task(bucket)), "nothing to detach")
