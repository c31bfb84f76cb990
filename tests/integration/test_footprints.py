"""What the role no longer declares is taken back. test_footprint_properties.py tries whole sequences of runs."""

import json

import pytest

from tests.integration.test_leavers import ONE, TRUST, TWO, is_clean, state_of
from tests.support import world
from tests.support.organisation import ACCOUNTS, many, needs
from tests.support.role import Role, what_changed
from tests.support.standin import ACCOUNT
from tests.support.tasks import line_that_accepts, warned

PULL = {"Effect": "Allow", "Principal": {"AWS": "{account_id}"}, "Action": "ecr:BatchGetImage"}
ARCHIVE = "444455556666"


@pytest.fixture
def role(aws, role):
    for account in ACCOUNTS:
        world.managed(aws, "admin", account=account)
        world.managed(aws, "audit", account=account)
    role.answers.update(accounts=ACCOUNTS, exclusive=True, enter_account=True, kms_key="", topic="")
    return role


def attached(aws, account=ONE, name="auditor"):
    return [each.rpartition("/")[2] for each in world.attached(aws, "role", name, account)]


def empty_the_stores(aws, accounts=(ACCOUNT, *ACCOUNTS)):
    for account in accounts:
        client = aws.client("dynamodb", account=account)
        for table in client.list_tables()["TableNames"]:
            client.delete_table(TableName=table)


def test_a_dropped_resource_grant_role_and_policy_are_planned_taken_back_and_undone(aws, run, role, organisation):
    old, repository, old_role = world.bucket(aws, "old-logs"), world.repository(aws), world.role(aws, "old-central")
    grants = [{"arn": repository.arn, "sid": "Pull", "statement": PULL}]
    earlier = {"central_role": ["old-central", "central-auditor"], "log_bucket": ["old-logs", world.BUCKET]}
    role(**earlier, topic=organisation.topic.arn, grants=grants, managed_policies="admin")
    before, held = state_of(organisation), [old.sids(), repository.sids()]

    aws.requests.clear()
    preview = role(check=True, managed_policies="audit")
    assert (aws.writes(), preview["summary"]["removed_accounts"]) == ([], [])
    assert [each in preview["plan"] for each in ("old-logs", "platform/base", "old-central", "admin")] == [True] * 4
    result = role(managed_policies="audit", approved=preview["change_ids"])
    assert (old.policy(), repository.policy(), attached(aws)) == (None, None, ["audit"])
    assert (organisation.roles[ONE].sids(), old_role.arn in json.dumps(organisation.inside(TWO))) == (
        ["Ec2", TRUST],
        False,
    )
    assert ONE not in json.dumps(organisation.topic.policy())

    aws.requests.clear()
    assert (what_changed(role(managed_policies="audit")), aws.writes()) == ((False, []), [])
    assert "old-logs" not in str([each.path for each in aws.requests])
    run("policy_set", policies=result["undo"])
    assert (sorted(old.sids()), repository.sids(), attached(aws)) == (sorted(held[0]), held[1], ["admin"])
    assert len(str(state_of(organisation))) == len(str(before))


def test_only_an_exclusive_run_takes_back_and_it_finds_what_others_have_added(aws, role):
    old = world.bucket(aws, "old-logs")
    role(log_bucket="old-logs", managed_policies="admin")
    role(accounts="", account_id=ONE, exclusive=False, managed_policies="audit")
    assert (bool(old.policy()), attached(aws)) == (True, ["admin", "audit"])
    role()
    assert (old.policy(), attached(aws), attached(aws, TWO)) == (None, [], [])


@pytest.mark.parametrize("change", [{"log_bucket": ""}, {"managed_policies": ""}])
def test_taking_back_from_many_accounts_is_a_mass_removal(aws, role, organisation, change):
    for account in many(2):
        organisation.add(account)
        world.managed(aws, "admin", account=account)
    role.answers.update(accounts=[*ACCOUNTS, *many(2)], managed_policies="admin")
    role()
    aws.requests.clear()
    message = role.fails(**change)
    assert ("4 of 4 accounts would lose access" in message, aws.writes()) == (True, [])
    assert role(**change, accept=line_that_accepts(message)["account_onboarding_accept"])["changed"]


@pytest.mark.parametrize("central", [{}, {"central_role": "", "log_bucket": ""}], ids=["central", "only_policies"])
def test_offboarding_leaves_a_policy_that_was_attached_before(aws, role, central):
    aws.client("iam", account=ONE).attach_role_policy(RoleName="auditor", PolicyArn=f"arn:aws:iam::{ONE}:policy/audit")
    role.answers.update(managed_policies=["admin", "audit"], **central)
    role()
    leaving = {"accounts": [ONE], "exclusive": False, "state": "absent"}
    if central:
        # With no central policy, nothing shows whether release 1.2.0 has attached it.
        assert "nothing records who attached" in role.fails(**leaving)
        role(**leaving, accept="left_behind")
    for _repeat in range(2):
        role(**leaving)
        assert attached(aws) == ["audit"]


def test_an_offboarding_from_one_resource_leaves_the_rest(aws, role, organisation):
    role(managed_policies="admin")
    role(exclusive=False, state="absent", central_role="")
    assert (organisation.may(ONE), attached(aws)) == ({("central", "sts:AssumeRole")}, ["admin"])
    assert organisation.roles[ONE].sids() == ["Ec2", TRUST]


@pytest.mark.parametrize("ending", ["entered", "accepted", "closed"])
def test_a_leaver_that_denies_entry_is_left_behind_until(aws, role, organisation, ending):
    role.answers["managed_policies"] = "admin"
    role()
    iam, name = aws.client("iam", account=TWO), "OrganizationAccountAccessRole"
    iam.delete_role(RoleName=name)
    aws.time_skipped += 4000
    for check in (False, True, False):
        result = role.attempt(accounts=[ONE], check=check)
        assert ("[left_behind]" in result["msg"], result["summary"]["stopped"]) == (True, False)
        assert ("Left behind" in result["plan"], organisation.may(TWO)) == (True, set())
    if ending == "entered":
        world.assumable_role(aws, TWO)
    elif ending == "closed":
        aws.account_states[TWO] = {"State": "CLOSED", "Status": "SUSPENDED"}
    accept = line_that_accepts(result["msg"])["account_onboarding_accept"] if ending == "accepted" else []
    role(accounts=[ONE], accept=accept)
    aws.account_states.clear()
    assert (role(accounts=[ONE])["warnings"], is_clean(organisation, TWO)) == ([], ending == "entered")


@pytest.mark.parametrize("ending", ["reached", "accepted", "deleted"])
def test_a_dropped_resource_is_reached_through_its_own_role_or_left_behind(aws, role, ending):
    old, editor = world.bucket(aws, "old-logs", account=ARCHIVE), world.assumable_role(aws, ARCHIVE, "editor")
    role(log_bucket={"arn": old.arn, "assume_role": editor.arn})
    aws.client("iam", account=ARCHIVE).delete_role(RoleName="editor")
    aws.time_skipped += 4000
    for check in (False, True):
        assert "old-logs is no longer named" in role.fails(check=check, managed_policies="audit")
    assert attached(aws) == ["audit"]
    if ending != "accepted":
        world.assumable_role(aws, ARCHIVE, "editor")
    if ending == "deleted":
        aws.client("s3", account=ARCHIVE).delete_bucket(Bucket="old-logs")
    role(accept=["left_behind"] if ending == "accepted" else [])
    assert role()["warnings"] == []
    if ending != "deleted":
        assert bool(old.policy()) == (ending == "accepted")


@pytest.mark.parametrize("is_remembered", [True, False])
def test_the_trust_in_a_deleted_central_role_is_replaced(aws, role, organisation, is_remembered):
    world.role(aws, "old-central")
    role(central_role="old-central")
    iam = aws.client("iam")
    iam.delete_role_policy(RoleName="old-central", PolicyName="account-onboarding")
    iam.delete_role(RoleName="old-central")
    if not is_remembered:
        empty_the_stores(aws)
    aws.time_skipped += 400
    assert role(check=True)["changed"]
    role()
    assert organisation.roles[ONE].sids() == ["Ec2", TRUST]


def test_two_playbooks_with_different_resources_leave_each_other_alone(aws, role):
    other = world.bucket(aws, "other-logs")
    playbooks = [{"central_role": ""}, {"central_role": "", "log_bucket": "other-logs"}]
    role(**playbooks[0])
    assert warned(role(**playbooks[1]), "also wrote to arn:aws:s3:::example-logs")
    assert [(each["changed"], each["warnings"]) for each in (role(**it) for it in playbooks)] == [(False, [])] * 2
    assert other.policy()


def test_two_playbooks_of_the_last_release_that_share_a_role_leave_each_other_alone(aws, role, run_released):
    world.bucket(aws, "other-logs")
    released = Role(run_released, {})
    released.answers = dict(role.answers)
    for bucket in (world.BUCKET, "other-logs"):
        released(log_bucket=bucket)
    assert [role(log_bucket=bucket)["changed"] for bucket in (world.BUCKET, "other-logs") * 2] == [False] * 4


def test_what_the_last_release_onboarded_needs_no_change_and_is_recorded(aws, role, run_released, organisation):
    released = Role(run_released, {})
    released.answers = dict(role.answers)
    earlier = {"topic": organisation.topic.arn, "managed_policies": "admin"}
    released(**earlier)
    assert what_changed(role(**earlier)) == (False, [])
    assert not released(**earlier)["changed"]
    role(managed_policies="audit")
    assert (attached(aws), ONE in json.dumps(organisation.topic.policy())) == (["audit"], False)


def test_an_emptied_store_removes_nothing_and_a_new_footprint_begins(aws, role, organisation):
    role(topic=organisation.topic.arn, kms_key=organisation.key.arn, managed_policies=["admin", "audit"])
    empty_the_stores(aws)
    assert what_changed(role(topic=organisation.topic.arn, managed_policies="audit")) == (False, [])
    message = role.fails()
    assert ("still has arn:aws:iam::ACCOUNT:policy/audit" in message, attached(aws)) == (True, ["admin", "audit"])
    assert [ONE in json.dumps(each.policy()) for each in (organisation.topic, organisation.key)] == [False, True]
    role(detach_policies="audit")
    assert (role()["warnings"], attached(aws)) == ([], ["admin"])


def test_a_broken_account_does_not_keep_another_from_leaving(aws, role, organisation):
    new = many(1)[0]
    world.assumable_role(aws, new)
    role(accounts=[TWO])
    assert role.attempt(accounts=[new])["summary"]["failed_accounts"] == [new]
    assert (is_clean(organisation, TWO), organisation.may(TWO)) == (True, set())


def test_accounts_that_may_not_create_their_lock_table_fail_before_any_policy_is_written(aws, role, organisation):
    role(enter_account=False, accounts=[many(1)[0]])
    before = state_of(organisation)
    aws.inject("dynamodb:CreateTable", "AccessDeniedException", times=2)
    assert "None of the accounts can be onboarded" in role.fails(exclusive=False)
    assert state_of(organisation) == before


def test_a_profile_has_its_own_bucket_grants_and_access_role(aws, role, organisation):
    sandbox, repository = world.bucket(aws, "sandbox-logs"), world.repository(aws)
    aws.client("iam", account=TWO).delete_role(RoleName="OrganizationAccountAccessRole")
    world.assumable_role(aws, TWO, "Invited")
    own = {"log_bucket": "sandbox-logs", "kms_key": [], "grants": [], "access_role": "Invited"}
    role.answers.update(
        kms_key=organisation.key.arn, grants=[{"arn": repository.arn, "sid": "Pull", "statement": PULL}]
    )

    def named_in(account):
        return [
            account in json.dumps(each.policy())
            for each in (organisation.bucket, organisation.key, repository, sandbox)
        ]

    role(profiles=[{"accounts": [TWO], **own}])
    assert (named_in(ONE), named_in(TWO)) == ([True, True, True, False], [False, False, False, True])
    assert "gives this resource to only some" in role.fails(
        profiles=[{"accounts": [TWO], **own}], layout="organization", organization_id="o-a1b2c3d4e5"
    )
    # No profile names it any more, so only the footprint knows its way in.
    assert role(accounts=[ONE])["summary"]["removed_accounts"] == [TWO]
    assert (is_clean(organisation, TWO), sandbox.policy()) == (True, None)


@pytest.mark.parametrize("name", ["log_bucket", "kms_key", "grants", "access_role"])
def test_a_blank_setting_in_a_profile_is_refused(aws, role, name):
    assert f"{name} is wrong. It is blank" in role.fails(profiles=[{"accounts": [TWO], name: ""}])


def test_an_account_is_created_onboarded_moved_and_closed(aws, run, role, organisation):
    new, sandbox = many(1)[0], "ou-a1b2-sandbox1"
    aws.organization[sandbox] = []
    aws.organization["r-a1b2"].append(sandbox)
    profiles = [{"units": [sandbox], "log_sources": ["cloudtrail"], "managed_policies": ["audit"]}]
    role.answers.update(accounts="", organization=True, profiles=profiles, managed_policies="admin")
    role.answers.update(kms_key=organisation.key.arn, topic=organisation.topic.arn, create_account_role=True)
    role()

    def approved_run():
        aws.requests.clear()
        preview = role(check=True)
        assert aws.writes() == []
        role(approved=preview["change_ids"])
        assert not role(check=True)["changed"]
        return preview["plan"]

    aws.organization["r-a1b2"].append(new)
    world.assumable_role(aws, new)
    for name in ("admin", "audit"):
        world.managed(aws, name, account=new)
    assert "The role auditor does not exist, and is created" in approved_run()
    trust = aws.client("iam", account=new).get_role(RoleName="auditor")["Role"]["AssumeRolePolicyDocument"]
    assert [each["Principal"] for each in trust["Statement"]] == [{"AWS": organisation.central_role.arn}]
    assert (organisation.may(new), attached(aws, new)) == (needs(), ["admin"])

    aws.organization["r-a1b2"].remove(new)
    aws.organization[sandbox].append(new)
    approved_run()
    assert (organisation.may(new), attached(aws, new)) == (needs("cloudtrail"), ["audit"])

    aws.account_states[new] = {"State": "CLOSED", "Status": "SUSPENDED"}
    aws.client("iam", account=new).delete_role(RoleName="OrganizationAccountAccessRole")
    aws.time_skipped += 4000
    approved_run()
    assert (organisation.may(new), organisation.may(ONE)) == (set(), needs())


@pytest.mark.parametrize("how", ["offboarding", "undo"])
def test_a_created_role_ends_trusting_nobody_and_can_come_back(aws, run, role, organisation, how):
    role.answers.update(accounts=[ONE], exclusive=False, account_role="team/New", managed_policies="audit")
    assert "set account_onboarding_create_account_role" in role.fails()
    result = role(create_account_role=True)

    def effects():
        found = aws.client("iam", account=ONE).get_role(RoleName="New")["Role"]
        return found["Path"], [each["Effect"] for each in found["AssumeRolePolicyDocument"]["Statement"]]

    if how == "undo":
        run("policy_set", policies=result["undo"])
    else:
        role(state="absent")
    assert (effects(), attached(aws, name="New")) == (("/team/", ["Deny"]), [])
    role()
    assert effects() == ("/team/", ["Allow"])


def test_an_approval_to_add_trust_is_not_one_to_create_the_role(aws, role):
    role.answers.update(accounts=[ONE], create_account_role=True)
    approved = role(check=True)["change_ids"]
    aws.client("iam", account=ONE).delete_role(RoleName="auditor")
    assert "is not in approved" in role.fails(approved=approved)


def test_a_failed_run_has_a_grants_secret_only_in_its_undo(aws, run, role):
    vendor = world.role(aws, "vendor")
    trust = {**PULL, "Action": "sts:AssumeRole", "Condition": {"StringEquals": {"sts:ExternalId": "a-secret-word"}}}
    aws.inject("iam:AttachRolePolicy", "AccessDenied", 403)
    result = role.attempt(grants=[{"arn": vendor.arn, "sid": "Members", "statement": trust}], managed_policies="audit")
    assert (result["failed"], "a-secret-word" in json.dumps({**result, "undo": None})) == (True, False)
    assert "a-secret-word" in json.dumps(vendor.policy())
    run("policy_set", policies=result["undo"])
    assert "a-secret-word" not in json.dumps(vendor.policy())


def test_a_list_that_is_cut_short_is_refused_although_no_central_policy_lists_accounts(role, organisation):
    organisation.add(*many(2))
    role.answers.update(layout="organization", organization_id="o-a1b2c3d4e5")
    role(accounts=[*ACCOUNTS, *many(2)])
    assert "3 of 4 accounts would lose access" in role.fails(accounts=[ONE])
    role(accounts=[ONE, *many(2)])
    assert is_clean(organisation, TWO)


def test_dropping_an_organisation_trails_bucket_is_a_mass_removal(role):
    role.answers["log_sources"] = "organization_trail"
    role()
    assert "every account of the organisation would lose access" in role.fails(log_bucket="")


@pytest.mark.parametrize("state", ["present", "absent"])
def test_a_run_for_one_account_does_not_join_two_playbooks(aws, role, organisation, state):
    other = world.bucket(aws, "other-logs")
    playbooks = [{"managed_policies": "admin"}, {"central_role": "", "log_bucket": "other-logs"}]
    for each in playbooks:
        role(**each, accounts=[ONE] if state == "present" else ACCOUNTS)
    role(accounts=[TWO], exclusive=False, state=state, log_bucket=[world.BUCKET, "other-logs"], **playbooks[0])
    staying = ACCOUNTS if state == "present" else [ONE]
    assert [role(**each, accounts=staying)["changed"] for each in playbooks] == [False, False]
    role(accounts=[ONE])
    assert (bool(other.policy()), attached(aws), is_clean(organisation, TWO)) == (True, [], True)


def test_a_bucket_that_was_tried_with_one_account_replaces_the_old_one(aws, role):
    old = world.bucket(aws, "old-logs")
    role(log_bucket="old-logs", managed_policies="admin")
    role(accounts=[ONE], exclusive=False, central_role="")
    role(managed_policies="audit")
    assert (old.policy(), attached(aws)) == (None, ["audit"])


def test_a_run_that_may_not_read_its_footprint_fails_and_attaches_nothing(aws, role):
    role(managed_policies="admin")
    aws.inject("dynamodb:GetItem", "AccessDeniedException", times=999)
    assert "is unknown" in role(check=True)["unread"]
    assert "has to read what earlier runs declared" in role.fails()
    assert "Cannot use the lock store" in role.fails(exclusive=False, managed_policies="audit")
    assert attached(aws) == ["admin"]


def test_playbooks_with_only_managed_policies_are_told_apart_by_their_roles(aws, role):
    world.role(aws, "operator", ONE)
    role.answers.update(accounts=[ONE], central_role="", log_bucket="")
    role(managed_policies="admin")
    role(account_role="operator", managed_policies="audit")
    assert attached(aws) == ["admin"]
    role()
    assert (attached(aws), attached(aws, name="operator")) == ([], ["audit"])


def test_nothing_is_left_behind_in_an_account_that_no_run_has_entered(aws, role, organisation):
    aws.client("iam", account=TWO).delete_role(RoleName="OrganizationAccountAccessRole")
    role(profiles=[{"accounts": [TWO], "enter_account": False}])
    role(accounts=[ONE], profiles=[{"accounts": [], "enter_account": False}])
    assert organisation.may(TWO) == set()


def test_an_account_that_was_entered_is_cleared_although_some_profile_enters_none(aws, role, organisation):
    role.answers["profiles"] = [{"accounts": [ONE], "enter_account": False}]
    role(managed_policies="admin")
    role(accounts=[ONE])
    assert is_clean(organisation, TWO)


def test_a_policy_that_the_role_failed_to_attach_is_not_its_own(aws, role):
    role(accounts=[ONE])
    aws.inject("iam:AttachRolePolicy", "AccessDenied", 403)
    role.fails(accounts=[ONE], managed_policies="audit")
    aws.client("iam", account=ONE).attach_role_policy(RoleName="auditor", PolicyArn=f"arn:aws:iam::{ONE}:policy/audit")
    role(accounts=[ONE])
    assert attached(aws) == ["audit"]


def test_a_dropped_role_is_not_taken_for_gone_after_a_look_in_another_account(aws, role):
    old, editor = world.role(aws, "old-central", ARCHIVE), world.assumable_role(aws, ARCHIVE, "editor")
    role(central_role={"arn": old.arn, "assume_role": editor.arn})
    aws.client("iam", account=ARCHIVE).delete_role(RoleName="editor")
    aws.time_skipped += 4000
    assert "old-central is no longer named" in role.fails()


def test_another_tasks_write_to_an_emptied_store_makes_no_attachment_the_roles(aws, run, role):
    aws.client("iam", account=ONE).attach_role_policy(RoleName="auditor", PolicyArn=f"arn:aws:iam::{ONE}:policy/audit")
    role(accounts=[ONE], managed_policies="audit")
    empty_the_stores(aws)
    theirs = world.grant("Theirs", Resource=f"arn:aws:s3:::{world.BUCKET}/*")
    run("s3_policy_statement", bucket=world.BUCKET, statement=theirs)
    role(accounts=[ONE], managed_policies="audit")
    assert ("nothing records who attached" in role.fails(accounts=[ONE]), attached(aws)) == (True, ["audit"])


def test_a_leaver_that_the_run_is_told_not_to_enter_is_left_behind(aws, role, organisation):
    role(managed_policies="admin")
    for _again in range(2):
        assert "enter_account: false" in role.fails(accounts=[ONE], enter_account=False)
    assert (organisation.may(TWO), attached(aws, TWO)) == (set(), ["admin"])
    role(accounts=[ONE], managed_policies="admin")
    assert is_clean(organisation, TWO)


def test_a_playbook_that_gains_its_first_central_policy_keeps_its_attachments(aws, role):
    role(central_role="", log_bucket="", managed_policies=["admin", "audit"])
    role(managed_policies="audit")
    assert attached(aws) == ["audit"]
    role(accounts=[ONE], managed_policies="audit")
    assert (attached(aws), attached(aws, TWO)) == (["audit"], [])


def test_a_playbook_with_other_managed_policies_is_not_taken_in(aws, role):
    role(central_role="", log_bucket="", managed_policies="admin")
    role(managed_policies="audit")
    assert attached(aws) == ["admin", "audit"]


def test_a_key_that_only_load_balancers_would_get_is_refused(role, organisation):
    profiles = [{"accounts": [ONE], "log_sources": ["alb"], "kms_key": organisation.key.arn}]
    assert "cannot encrypt its logs" in role.fails(profiles=profiles)


def test_a_role_that_someone_else_creates_meanwhile_gets_no_policy(aws, role):
    def create():
        world.role(aws, "New", ONE)

    role.answers.update(accounts=[ONE], account_role="New", managed_policies="admin", create_account_role=True)
    aws.inject("iam:CreateRole", "EntityAlreadyExists", 409, before=create)
    assert "has appeared since this run looked for it" in role.fails()
    assert attached(aws, name="New") == []


def test_a_role_that_cannot_be_created_fails_its_account(aws, role):
    aws.inject("iam:CreateRole", "AccessDenied", 403)
    result = role.attempt(accounts=[ONE], account_role="New", create_account_role=True)
    assert "Cannot create the role New" in result["msg"]
    assert result["summary"]["failed_accounts"] == [ONE]


def test_a_missing_central_resource_stops_an_onboarding_and_not_an_offboarding(aws, role, organisation):
    role()
    aws.requests.clear()
    missing = {"topic": f"arn:aws:sns:us-east-1:{ACCOUNT}:no-such-topic", "exclusive": False}
    assert "Check the name and the account, or create it first" in role.fails(**missing)
    assert aws.writes() == []
    assert warned(role(accounts=[ONE], state="absent", **missing), "There is nothing to remove")
    assert organisation.may(ONE) == set()
