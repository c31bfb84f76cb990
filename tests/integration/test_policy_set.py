"""One plan for many policies."""

import json
import signal
import threading
import time

import pytest

from tests.support import world
from tests.support.footprint import DEV, PARTNER, PROD, SET, Footprint, editor_in, policy_writes, statement_for
from tests.support.kinds import KINDS
from tests.support.organisation import many
from tests.support.standin import ACCOUNT
from tests.support.tasks import Tasks, warned
from tests.support.world import BASELINE, grant

ALL = list(range(8))


@pytest.fixture
def team(aws):
    return Footprint(aws)


def test_preview_apply_repeat_drop_one_and_retire(aws, run, team):
    others = team.others_statements()
    preview = run(SET, check=True, **team.task())
    assert [each["type"] for each in preview["changes"]] == ["policy"] * 8 + ["attachment"] * 2
    assert {each["done"] for each in preview["changes"]} == {False}
    assert (preview["changed"], len(preview["diff"]), aws.writes()) == (True, 10, [])

    applied = run(SET, approved=preview["change_ids"], **team.task())
    assert applied["changes"] == [{**each, "done": True} for each in preview["changes"]]
    assert applied["diff"] == preview["diff"]
    assert team.holding() == ALL
    assert team.attached() == [[arn] for arn in team.managed.values()]
    assert len(policy_writes(aws)) == 10

    aws.requests.clear()
    again = run(SET, approved=[], **team.task())
    assert (again["changed"], again["changes"], again["warnings"], aws.writes()) == (False, [], [], [])

    dropped = run(SET, **team.task(policies=[*team.items()[:-1], *team.attachments()]))
    assert [(each["arn"], each["removed"]) for each in dropped["changes"]] == [
        ("arn:aws:s3:::prod-data", ["GrantOwnedByPayments"])
    ]
    assert team.holding() == ALL[:-1]

    run(SET, **team.task(policies=team.attachments("detach")))
    assert (team.holding(), team.attached()) == ([], [[], []])
    assert team.others_statements() == others


def test_undo_takes_back_a_set_and_what_it_pruned(run, team):
    first = run(SET, **team.task())
    retired = run(SET, **team.task(policies=[]), accept="mass_removal")
    run(SET, policies=json.loads(json.dumps(retired["undo"])))
    assert team.holding() == ALL
    assert "Leave prune out" in run.fails(SET, **team.task(policies=first["undo"]))
    run(SET, policies=first["undo"])
    assert (team.holding(), team.attached()) == ([], [[], []])
    assert not run(SET, policies=run(SET, policies=first["undo"])["undo"])["changed"]


def last_item_that_fails(team, reason):
    bucket = team.policies[-1][1]
    item, statement = team.items()[-1], statement_for(bucket, "Grant")
    return {
        "refused": {**item, "statements": [{**statement, "Principal": "*"}], "refuse": "public"},
        "not approved": {**item, "approved": []},
        "too large": {**item, "statements": [{**statement, "Principal": {"AWS": many(700)}}]},
        "no bucket": {**item, "arn": "arn:aws:s3:::no-such-bucket"},
        "no topic": {**team.items()[1], "arn": f"arn:aws:sns:us-east-1:{ACCOUNT}:no-such-topic"},
        "no managed policy": {**team.attachments()[0], "attach": ["no-such-policy"]},
        "no way in": {**item, "assume_role": editor_in(PARTNER)},
    }[reason]


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("reason", "phrase"),
    [
        ("refused", "[public]"),
        ("not approved", "is not in approved"),
        ("too large", "the limit is 20480"),
        ("no bucket", "no-such-bucket does not exist"),
        ("no topic", "no-such-topic does not exist"),
        ("no managed policy", "no-such-policy does not exist"),
        ("no way in", "sts:AssumeRole failed"),
    ],
)
def test_trouble_in_the_last_item_means_that_nothing_is_written(aws, run, team, reason, phrase, check):
    items = [*team.items()[:-1], team.attachments()[1], last_item_that_fails(team, reason)]
    result = run.attempt(SET, owner="Payments", policies=items, check=check)
    assert result["msg"].startswith("Item 9 of policies: ")
    assert result["msg"].partition("\n")[0].endswith(" Nothing was changed.")
    assert phrase in result["msg"]
    assert (result["changed"], aws.writes()) == (False, [])


@pytest.mark.parametrize("guard", ["approved", "refuse", "size"])
def test_a_stale_read_does_not_hide_a_refusal(aws, run, guard):
    """The last policy has just been written. An old read of it would let the set pass."""
    first, last = world.bucket(aws, "first"), world.bucket(aws)
    run(last, statement=grant("Ours"))
    aws.time_skipped += 200
    items = [{"arn": first.arn, "statement": statement_for(first, "New"), "accept": "wider"}]
    items.append({"arn": last.arn, "statement": grant("Ours")})
    guards = {"approved": run(SET, policies=items, check=True)["change_ids"], "refuse": "wider"}
    if guard == "size":
        items[1]["statement"] = grant("Ours", Principal={"AWS": many(400)})
        run(last, statement=grant("Large", Principal={"AWS": many(400)}))
    else:
        run(last, sid="Ours", state="absent")
    aws.staleness, aws.always_stale = 20, True
    aws.requests.clear()
    assert "Item 2 of policies" in run.fails(SET, policies=items, **{g: v for g, v in guards.items() if g == guard})
    assert policy_writes(aws) == []


def test_a_change_that_a_later_read_alters_meets_the_gate_again(aws, run):
    first, last = world.bucket(aws, "first"), world.bucket(aws).put(grant("Ours", DEV))
    items = [
        {"arn": first.arn, "statement": statement_for(first, "New")},
        {"arn": last.arn, "statement": grant("Ours", PROD), "on_conflict": "replace"},
    ]
    approved = run(SET, policies=items, check=True)["change_ids"]
    aws.inject("s3:PutBucketPolicy", before=lambda: last.put(grant("Ours", PARTNER)))
    result = run.attempt(SET, policies=items, approved=approved, parallel=1)
    assert result["msg"].startswith("Made 1 of 2 changes.")
    assert "is not in approved" in result["msg"]
    assert PARTNER in json.dumps(last.policy())


def test_inline_policies_that_fit_only_one_at_a_time(aws, run):
    user = world.entity(aws, "user", "ci")
    large = {**BASELINE, "Resource": f"arn:aws:s3:::{'x' * 1100}"}
    items = [{"arn": user, "inline_policy": name, "statement": large} for name in ("one", "two")]
    assert "the limit is 2048" in run.fails(SET, policies=items)
    assert aws.writes() == []


def test_denied_in_one_account_it_says_what_it_did_and_a_rerun_finishes(aws, run, team):
    task = team.task(parallel=1)
    task["approved"] = run(SET, check=True, **task)["change_ids"]
    aws.inject("kms:PutKeyPolicy", "AccessDeniedException")
    result = run.attempt(SET, **task)
    assert result["msg"].startswith("Made 5 of 10 changes. Fix the cause, and run the task again for the rest. Item 6 ")
    assert [each["done"] for each in result["changes"]] == [True] * 5 + [False] * 5
    assert (result["changed"], team.holding(), len(result["undo"])) == (True, ALL[:5], 5)
    assert len(run(SET, **task)["changes"]) == 5
    assert team.holding() == ALL


def test_a_write_with_no_answer_is_neither_done_nor_not_done(aws, run):
    items = [{"arn": each.arn, "statement": statement_for(each, "A")} for each in (world.bucket(aws), world.queue(aws))]
    aws.inject(
        "s3:PutBucketPolicy",
        drop=True,
        lands=True,
        before=lambda: aws.inject("dynamodb:*", "AccessDeniedException", skip=1, times=99),
    )
    result = run.attempt(SET, policies=items, parallel=1)
    assert (result["changed"], [each["done"] for each in result["changes"]]) == (True, [None, False])


@pytest.mark.slow
def test_stopped_at_any_request_it_says_what_it_did_and_a_rerun_finishes(aws, run):
    """A playbook that is killed leaves its worker behind, which stops at the next chance."""
    holders = [world.bucket(aws), world.queue(aws), world.role(aws)]
    old = world.bucket(aws, "old")
    policy = world.managed(aws).arn
    items = [{"arn": each.arn, "statements": [statement_for(each, "Grant")]} for each in holders]
    task = {"owner": "Payments", "exclusive": True, "prune": {"kinds": ["bucket"]}, "parallel": 1}
    task["accept"] = "no_footprint"
    task["policies"] = [*items, {"arn": holders[2].arn, "attach": [policy]}]

    def state():
        held = ["GrantOwnedByPayments" in each.sids() for each in (*holders, old)]
        return [*held[:3], bool(world.attached(aws, "role", "deployer")), not held[3]]

    def start_again():
        back = [{"arn": each.arn, "statements": []} for each in holders]
        back += [
            {"arn": old.arn, "statements": [statement_for(old, "Grant")]},
            {"arn": holders[2].arn, "detach": [policy]},
        ]
        run(SET, owner="Payments", exclusive=True, policies=back, accept="mass_removal")
        aws.requests.clear()

    start_again()
    run(SET, **task)
    seen = set()
    for number in range(0, len(aws.requests) - 2, 3):
        start_again()
        aws.inject("*", before=lambda: setattr(run, "playbook_is_gone", True), skip=number)
        result = run.attempt(SET, **task)
        run.playbook_is_gone = False
        made = state()
        assert [each["done"] for each in result.get("changes", [])].count(True) == sum(made), number
        assert sum(line.startswith("Done: ") for line in result["progress"]) == sum(made), number
        # It also fails if it is stopped before it has read its last write back.
        assert result.get("failed") or all(made), number
        assert len(run(SET, **task)["changes"]) == made.count(False), number
        assert all(state()), number
        seen.add(sum(made))
    assert seen >= {0, 1, 2, 3, 4}


def test_a_signal_ends_the_write_in_hand_and_starts_no_other(aws, run, team):
    earlier = signal.signal(signal.SIGHUP, lambda *_: None)

    def hang_up():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGHUP)
        time.sleep(0.2)

    aws.inject("sns:SetTopicAttributes", before=hang_up)
    try:
        result = run.attempt(SET, **team.task(parallel=1))
    finally:
        signal.signal(signal.SIGHUP, earlier)
    assert (result["msg"][:21], team.holding()) == ("Made 2 of 10 changes.", [0, 1])
    assert run("policy_statement_info", arn=team.policies[1][1].arn)["lock"]["state"] == "free"


@pytest.mark.parametrize("parallel", [1, 4])
def test_sets_that_overlap_in_opposite_orders_lose_nothing(aws, parallel):
    buckets = [world.bucket(aws, f"shared-{number}") for number in range(6)]
    results, both_writing = {}, threading.Barrier(2, timeout=30)

    def apply(owner, order):
        run = Tasks(aws)
        run.rng.seed(owner)
        # In real time, or one thread's pauses would use up the other's lease.
        run.clock.sleep = time.sleep
        items = [{"arn": each.arn, "statement": statement_for(each, "Grant")} for each in buckets[::order]]
        results[owner] = run.attempt(SET, owner=owner, policies=items, parallel=parallel)

    aws.inject("s3:PutBucketPolicy", before=both_writing.wait, times=2)
    threads = [threading.Thread(target=apply, args=each) for each in (("Payments", 1), ("Data", -1))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
    assert [each.get("msg") for each in results.values()] == [None, None]
    assert [sorted(each.sids()) for each in buckets] == [["GrantOwnedByData", "GrantOwnedByPayments"]] * 6


def test_a_thread_releases_one_lease_before_it_takes_the_next(aws, run, team):
    run(SET, **team.task(parallel=1))
    swaps = [each.params["Item"] for each in aws.requests if each.action == "dynamodb:PutItem"]
    swaps = [each for each in swaps if "#note/" not in each["id"]["S"]]
    held = [(each["id"]["S"], json.loads(each["record"]["S"])["held_until"] > 0) for each in swaps]
    assert len(held) == 16
    assert [is_held for _key, is_held in held] == [True, False] * 8
    assert [key for key, _ in held[::2]] == [key for key, _ in held[1::2]]


def test_items_for_one_policy_are_one_write_however_they_name_it(aws, run):
    key = world.key(aws)
    by_alias = f"arn:aws:kms:us-east-1:{ACCOUNT}:alias/{world.BUCKET}"
    items = [{"arn": arn, "statements": [statement_for(key, sid)]} for arn, sid in ((key.arn, "A"), (by_alias, "B"))]
    items.append({"arn": key.arn, "owner": "Data", "statements": [statement_for(key, "A")]})
    (change,) = run(SET, owner="Payments", exclusive=True, policies=items)["changes"]
    assert change["added"] == ["AOwnedByPayments", "BOwnedByPayments", "AOwnedByData"]
    assert policy_writes(aws) == ["kms:PutKeyPolicy"]
    fewer = [items[0], {**items[2], "statements": []}]
    (change,) = run(SET, owner="Payments", exclusive=True, policies=fewer, accept="mass_removal")["changes"]
    assert change["removed"] == ["BOwnedByPayments", "AOwnedByData"]


@pytest.mark.parametrize(
    ("second", "phrase"),
    [
        ({"statement": grant("A", DEV, Action="s3:*")}, "say different things about 'A'"),
        ({"sid": "A", "state": "absent"}, "say different things about 'A'"),
        ({"statement": grant("B"), "lock": {"table": "other"}}, "differ in lock"),
        ({"statement": grant("B"), "refuse": "wider"}, "[wider]"),
        ({"statement": grant("B"), "approved": []}, "not in approved"),
    ],
)
def test_items_for_one_policy_have_to_agree(aws, run, bucket, second, phrase):
    message = run.fails(SET, policies=[{"arn": bucket.arn, "statement": grant("A")}, {"arn": bucket.arn, **second}])
    assert "Items 1 and 2 of policies" in message
    assert phrase in message
    assert aws.writes() == []


def test_a_policy_cannot_be_both_attached_and_detached(aws, run):
    role, policy = world.role(aws).arn, world.managed(aws).arn
    items = [
        {"arn": role, "attach": ["platform-baseline"]},
        {"arn": role.replace("deployer", "Deployer"), "detach": [policy]},
    ]
    assert "both attached and detached" in run.fails(SET, policies=items)
    assert aws.writes() == []


def test_the_tasks_options_are_the_items_defaults(aws, run):
    one, two, three = (world.bucket(aws, name) for name in ("one", "two", "three"))
    shared = {"Effect": "Allow", "Principal": {"AWS": DEV}, "Action": "s3:GetObject", "Resource": "arn:aws:s3:::*"}
    items = [one.arn, {"arn": two.arn, "owner": "Data"}, {"arn": three.arn, "statements": [{**shared, "Sid": "Own"}]}]
    run(SET, owner="Payments", sid="Reads", statement=shared, lock={"table": "ours"}, policies=items)
    assert [each.sids() for each in (one, two, three)] == [
        ["ReadsOwnedByPayments"],
        ["ReadsOwnedByData"],
        ["OwnOwnedByPayments"],
    ]
    assert {each.params["TableName"] for each in aws.requests if each.service == "dynamodb"} == {"ours"}


def test_state_absent_detaches_what_an_item_attaches(run, team):
    run(SET, policies=team.attachments())
    run(SET, policies=team.attachments(), state="absent")
    assert team.attached() == [[], []]


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.slow
def test_every_kind_can_be_found_listed_and_pruned(aws, run, name):
    kind = KINDS[name]
    holder = kind.create(aws)
    run(holder, owner="Payments", statement=kind.statement("Ours", "555566667777"))
    search = {"mentions": "OursOwnedByPayments", "kinds": [kind.searched_as or name], "region": "us-east-1"}
    (match,) = run("policy_search_info", **search)["matches"]
    task = {"owner": "Payments", "exclusive": True, "region": "us-east-1", "prune": {"kinds": [match["kind"]]}}
    assert not run(SET, policies=[{**match["policy"], "statements": [match["statement"]]}], **task)["changed"]
    (change,) = run(SET, policies=[], accept="mass_removal", **task)["changes"]
    assert (change["policy"], change["removed"]) == (match["policy"], ["OursOwnedByPayments"])
    assert "OursOwnedByPayments" not in holder.sids()


def test_a_change_has_the_id_that_a_release_gives_it(aws, run, run_released, team):
    holders = [holder for account, holder in team.policies if account == ACCOUNT] + [world.inline(aws, name="other")]
    statements = [*(statement_for(each, "Grant") for each in holders[:-1]), BASELINE]
    released = [
        run_released(holder, owner="Payments", statement=statement, check=True)["change_id"]
        for holder, statement in zip(holders, statements)
    ]
    items = [
        {**{name: value for name, value in holder.address.items() if value}, "statement": statement}
        for holder, statement in zip(holders, statements)
    ]
    assert run(SET, owner="Payments", policies=items, approved=released)["change_ids"] == released


B, ROLE = f"arn:aws:s3:::{world.BUCKET}", f"arn:aws:iam::{ACCOUNT}:role/deployer"
GOOD = {"arn": B, "statements": [grant("A")]}


@pytest.mark.parametrize(
    ("item", "phrase"),
    [
        ({**GOOD, "statments": []}, "'statments' is not an option of an item. Did you mean 'statements'?"),
        ({"bucket": "example-logs"}, "'bucket' is not an option of an item. Name the policy by its ARN"),
        ("example-logs", "It must be a mapping"),
        (None, "It must be a mapping"),
        ({"statements": [grant("A")]}, "Name one policy, with one of arn"),
        ({**GOOD, "arn": "example-logs"}, "arn: 'example-logs' is not an ARN"),
        ({**GOOD, "arn": f"{B}/*"}, "is not a bucket"),
        ({**GOOD, "arn": None}, "arn has no value"),
        ({"arn": B}, "needs statement"),
        ({**GOOD, "statements": [grant("A", Effect="Alow")]}, "Statement 'A': 'Alow' is not an Effect"),
        ({**GOOD, "state": "gone"}, "value of state must be one of"),
        ({**GOOD, "exclusive": "maybe"}, "'exclusive'"),
        ({**GOOD, "owner": None}, "owner is null"),
        ({**GOOD, "approved": None}, "approved is null"),
        ({**GOOD, "refuse": "pubic"}, "refuse has 'pubic'"),
        ({**GOOD, "max_removals": -1}, "max_removals is -1"),
        ({**GOOD, "expires": "31/01/2030"}, "expires is '31/01/2030'"),
        ({**GOOD, "assume_role": "policy-editor"}, "assume_role: 'policy-editor' is not an ARN"),
        ({**GOOD, "expected_account": "1402433619"}, "expected_account: '1402433619' is not a 12-digit"),
        ({**GOOD, "lock": {"lease": 0}}, "lock.lease is 0"),
        ({**GOOD, "lock": {"backend": "s3"}}, "lock.bucket has to name"),
        ({"arn": ROLE, "inline_policy": "", "sid": "A", "state": "absent"}, "inline_policy has no value"),
        ({"arn": "arn:aws:iam::aws:policy/ReadOnlyAccess", "statement": BASELINE}, "is AWS's and cannot be edited"),
        ({"arn": B, "attach": ["ReadOnlyAccess"]}, "attach and detach need the ARN of a role, user or group"),
        ({"arn": ROLE, "attach": None}, "attach has no value"),
        ({"arn": ROLE, "attach": ["arn:aws"]}, "attach has 'arn:aws', which is not a valid"),
        ({"arn": ROLE, "attach": ["A"], "sid": "A"}, "sid has no meaning for attach"),
        ({"arn": ROLE, "attach": ["A"], "expires": "2030-01-01"}, "An attachment cannot expire"),
    ],
)
def test_bad_input_names_the_item_and_the_option_before_any_request(aws, run, item, phrase):
    message = run.fails(SET, policies=[GOOD, item])
    assert message.startswith("Item 2 of policies: ")
    assert phrase in message
    assert aws.requests == []


@pytest.mark.parametrize("policies", [GOOD, json.dumps([GOOD]), [{**GOOD, "arn": f" {B}\n"}]])
def test_policies_as_people_give_them(run, bucket, policies):
    assert run(SET, policies=policies)["changes"][0]["added"] == ["A"]


def test_an_items_external_id_reaches_no_result(aws, run):
    secret = "a-secret-of-one-item"
    world.assumable_role(aws, DEV, "policy-editor", Condition={"StringEquals": {"sts:ExternalId": secret}})
    role = world.role(aws, "app", DEV)
    statement = {**statement_for(role, "Vendor"), "Condition": {"StringEquals": {"sts:ExternalId": secret}}}
    item = {"arn": role.arn, "statement": statement, "assume_role": {"arn": editor_in(DEV), "external_id": secret}}
    result = run(SET, policies=[item])
    assert secret in json.dumps(role.policy())
    assert secret not in json.dumps(result)


def test_a_warning_names_its_policy(aws, run):
    items = [
        {
            "arn": world.bucket(aws, name).arn,
            "statement": grant("A", Resource=f"arn:aws:s3:::{name}/*", Action="s3:PutObjects"),
        }
        for name in ("one", "two")
    ]
    result = run(SET, policies=items, check=True)
    assert [warned(result, f"bucket {name}", "[mistake]") for name in ("one", "two")] == [True, True]


def test_the_tasks_statements_are_not_guessed_for_an_item_that_attaches(aws, run):
    item = {"arn": world.role(aws).arn, "attach": ["SecurityAudit"]}
    assert "unclear whether the task's statements" in run.fails(SET, statements=[grant("A")], policies=[item])
    assert aws.requests == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"statement": grant("A")}, {"statement": grant("B"), "replaces": [grant("A")]}),
        ({"statement": grant("A")}, {"statement": grant("A", DEV), "merge": "Principal"}),
        (
            {"statement": grant("A"), "merge": "Principal"},
            {"statement": grant("A"), "merge": "Principal", "state": "absent"},
        ),
    ],
)
def test_one_item_cannot_take_back_what_another_adds(aws, run, bucket, one, other):
    for items in ([one, other], [other, one]):
        assert "say different things" in run.fails(SET, policies=[{"arn": bucket.arn, **each} for each in items])
    assert aws.writes() == []


def test_an_attach_whose_reply_is_lost_is_in_doubt(aws, run):
    item = {"arn": world.role(aws).arn, "attach": [world.managed(aws).arn]}
    aws.inject("iam:AttachRolePolicy", lands=True, drop=True, times=50)
    result = run.attempt(SET, policies=[item])
    assert (result["changed"], result["changes"][0]["done"]) == (True, None)
    assert "Nothing was changed" not in result["msg"]


def test_a_set_of_one_policy_keeps_its_record_when_it_fails(aws, run, bucket):
    task = {"policies": [{"arn": bucket.arn, "statement": grant("A")}]}
    assert run.attempt(SET, approved=[], **task)["change_ids"] == run(SET, check=True, **task)["change_ids"]
    aws.inject("s3:PutBucketPolicy", "AccessDenied", 403)
    assert [each["done"] for each in run.attempt(SET, **task)["changes"]] == [False]


@pytest.mark.parametrize("nothing", [None, "", " "])
def test_policies_without_a_value(run, nothing):
    assert "policies has no value" in run.fails(SET, policies=nothing)


def test_one_write_is_under_the_strictest_of_its_items_guards(aws, run, bucket):
    items = [{"arn": bucket.arn, "statement": grant("A")}, {"arn": bucket.arn, "statement": grant("B"), "approved": []}]
    assert ("is not in approved" in run.fails(SET, policies=items), aws.writes()) == (True, [])
