import pytest

from tests.support import world
from tests.support.standin import ACCOUNT
from tests.support.tasks import warned
from tests.support.world import BASELINE, EC2_TRUST


def trusting(accounts, sid="Members"):
    return {"Sid": sid, "Effect": "Allow", "Principal": {"AWS": accounts}, "Action": ["sts:AssumeRole"]}


def versions(aws, policy):
    return [each["VersionId"] for each in aws.client("iam").list_policy_versions(PolicyArn=policy.arn)["Versions"]]


def test_a_trust_policy_with_an_object_for_statement_and_no_version_is_kept(aws, run):
    role = world.role(aws)
    aws.rewrite = lambda _text: '{"Statement":{"Effect":"Allow","Principal":{"Service":"a"},"Action":"sts:AssumeRole"}}'
    role.put(EC2_TRUST)
    aws.rewrite = str
    run(role, statement=trusting("111122223333"))
    assert role.sids() == [None, "Members"]
    assert not run(role, statement=trusting("111122223333"))["changed"]


def test_50_accounts_fit_in_a_default_trust_policy(aws, run):
    role = world.role(aws)
    accounts = [f"{number:012}" for number in range(50)]
    for joining in (accounts[:49], accounts[49:]):
        run(role, statement=trusting(joining), merge=["Principal"])
    assert len(role.policy()["Statement"][1]["Principal"]["AWS"]) == 50


def test_a_raised_trust_quota_is_used(aws, run):
    role = world.role(aws)
    many = trusting([f"arn:aws:iam::{number:012}:root" for number in range(80)])
    aws.inject("iam:GetAccountSummary", "AccessDenied", 403, times=2)
    assert warned(run(role, statement=many, check=True), "of 2048", "AWS refuses that unless")
    assert "limit is 2048" in run.fails(role, statement=many)
    aws.limits["trust"] = 4096
    result = run(role, statement=many)
    assert (result["size_limit"], warned(result, "characters")) == (4096, False)


def test_inline_policies_share_one_limit(aws, run):
    other = world.inline(aws, "user", policy="other").put({**BASELINE, "Resource": "arn:aws:s3:::" + "x" * 1850})
    ours = world.inline(aws, "user", arn=other.arn)
    assert "other inline policies" in run.fails(ours, statement=BASELINE, check=True)


def test_an_edit_under_the_same_name_is_written(aws, run):
    inline = world.inline(aws).put(BASELINE)
    edited = {**BASELINE, "Action": ["s3:ListAllMyBuckets", "s3:GetObject"]}
    assert run(inline, statement=edited, role="DEPLOYER", inline_policy="Shared-Access")["updated"] == ["Baseline"]
    assert inline.policy()["Statement"] == [edited]


def test_a_managed_policy_is_compared_with_its_live_default_version(aws, run):
    policy = world.managed(aws).put({**BASELINE, "Action": "s3:*"})
    assert run(policy, statement=BASELINE, check=True)["changed"]
    aws.client("iam").set_default_policy_version(PolicyArn=policy.arn, VersionId="v1")
    assert run(policy, statement={**BASELINE, "Action": "s3:*"}, check=True)["changed"]


def test_past_five_versions_our_oldest_goes_but_never_the_default(aws, run):
    policy = world.managed(aws)
    for number in range(11):
        run(policy, statement={**BASELINE, "Sid": f"Team{number}"})
    assert versions(aws, policy) == ["v12", "v11", "v10", "v9", "v1"]
    aws.client("iam").set_default_policy_version(PolicyArn=policy.arn, VersionId="v9")
    run(policy, statement={**BASELINE, "Sid": "Last"})
    assert versions(aws, policy) == ["v13", "v12", "v11", "v9", "v1"]


def test_a_version_made_by_hand_goes_only_if_none_of_ours_can(aws, run):
    policy = world.managed(aws)
    for _ in range(3):
        policy.put(BASELINE)
    results = [run(policy, statement={**BASELINE, "Sid": f"Team{number}"}) for number in range(5)]
    assert versions(aws, policy) == ["v9", "v8", "v4", "v3", "v2"]
    assert [warned(each, "Deleted the oldest version, v1,") for each in results] == [False, True, False, False, False]


def test_the_versions_of_a_policy_that_was_created_again_are_not_ours(aws, run):
    policy, iam = world.managed(aws), aws.client("iam")
    run(policy, statement={**BASELINE, "Sid": "Ours"})
    iam.delete_policy_version(PolicyArn=policy.arn, VersionId="v1")
    iam.delete_policy(PolicyArn=policy.arn)
    world.managed(aws)
    for _ in range(4):
        policy.put(BASELINE)
    run(policy, statement={**BASELINE, "Sid": "Ours"})
    assert versions(aws, policy) == ["v6", "v5", "v4", "v3", "v2"]


def test_a_refused_document_costs_no_version(aws, run):
    policy = world.managed(aws)
    for _ in range(4):
        policy.put(BASELINE)
    aws.inject("iam:CreatePolicyVersion", "MalformedPolicyDocument")
    run.fails(policy, statement={**BASELINE, "Sid": "Ours"})
    assert len(versions(aws, policy)) == 5


def test_a_version_that_cannot_be_seen_yet_is_read_again(aws, run):
    policy = world.managed(aws)
    aws.inject("iam:GetPolicyVersion", "NoSuchEntity", 404, times=2)
    assert run(policy, sid="Gone", state="absent")["policy"] == policy.policy()


def test_a_role_that_cannot_be_seen_yet_is_waited_for(aws, run):
    role = world.role(aws)
    aws.inject("iam:GetRole", "NoSuchEntity", 404, times=2)
    assert run(role, statement=trusting("111122223333"))["changed"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "none of these"),
        ({"role": "deployer"}, "The task has role."),
        ({"user": "deployer", "trust": True}, "Name one policy"),
        ({"role": "deployer", "trust": True, "inline_policy": "a"}, "Name one policy"),
        ({"role": "deployer", "user": "a", "inline_policy": "a"}, "Name one policy"),
        ({"managed_policy": "arn:aws:iam::aws:policy/SecurityAudit"}, "cannot be edited"),
        ({"role": "arn:aws:iam::444455556666:role/deployer", "inline_policy": "a"}, "assume_role"),
        ({"role": f"arn:aws:iam::{ACCOUNT}:user/deployer", "inline_policy": "a"}, "not the ARN of an IAM role"),
        ({"role": "two words", "inline_policy": "a"}, "not a valid IAM role name"),
        ({"role": "linked", "inline_policy": "a"}, "service-linked"),
    ],
)
def test_bad_target(aws, run, options, cause):
    world.role(aws)
    world.role(aws, "linked", path="/aws-service-role/a.amazonaws.com/")
    assert cause in run.fails("iam_policy_statement", statement=BASELINE, **options)
    assert aws.client("iam").list_role_policies(RoleName="deployer")["PolicyNames"] == []


def test_absent_is_as_patient_with_a_new_role(aws, run):
    role = world.role(aws).put(EC2_TRUST, trusting("111122223333"))
    aws.inject("iam:GetRole", "NoSuchEntity", 404, times=4)
    assert run(role, sid="Members", state="absent")["removed"] == ["Members"]


def test_an_arn_names_a_trust_policy_and_goes_with_no_other_name(aws, run):
    role = world.role(aws)
    task = {"arn": role.arn, "statement": trusting("111122223333")}
    for other in ({"role": "another"}, {"trust": True}, {"arn": world.queue(aws).arn}):
        assert "goes only with inline_policy" in run.fails("iam_policy_statement", **{**task, **other})
    run("iam_policy_statement", **task)
    assert role.sids() == ["Ec2", "Members"]


def test_an_attachment_to_the_caller_that_cannot_be_read_is_an_undecided_lockout(aws, run):
    world.entity(aws, "user", "tester")
    policy = world.managed(aws).arn
    aws.inject("iam:GetPolicyVersion", "AccessDenied", 403, times=9)
    result = run.attempt("iam_policy_attach", policy=policy, users="tester", refuse="lockout")
    assert "whether this locks the caller out cannot be decided" in result["msg"]
    assert world.attached(aws, "user", "tester") == []
