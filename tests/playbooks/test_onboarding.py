import json
import re

import pytest

from tests.support import playbook, world
from tests.support.environment import ROOT
from tests.support.evaluator import allows
from tests.support.organisation import ACCOUNTS, AUDIT, Organisation

ONE, TWO = ACCOUNTS
PLAYBOOK = "sharedpolicy.aws.onboard_account"


@pytest.fixture
def organisation(aws):
    return Organisation(aws)


def answers(organisation, account, **more):
    changes = {f"account_onboarding_{name}": value for name, value in {"account_id": account, **more}.items()}
    return {**organisation.variables(), **changes}


def may_deliver(organisation, account, under):
    """For CloudTrail, Config and flow logs of `account`: may it write under the prefix of `under`?"""
    sources = [
        ("cloudtrail", "CloudTrail", f"arn:aws:cloudtrail:eu-west-1:{account}:trail/main"),
        ("config", "Config", f"arn:aws:config:eu-west-1:{account}:*"),
        ("delivery.logs", "vpcflowlogs", f"arn:aws:logs:eu-west-1:{account}:*"),
    ]
    return [
        allows(
            organisation.bucket.policy(),
            f"{service}.amazonaws.com",
            "s3:PutObject",
            f"arn:aws:s3:::{world.BUCKET}/AWSLogs/{under}/{folder}/log.gz",
            {"aws:SourceAccount": account, "aws:SourceArn": arn, "s3:x-amz-acl": "bucket-owner-full-control"},
        )
        for service, folder, arn in sources
    ]


def test_two_accounts_come_and_go(aws, in_worker, organisation):
    original = organisation.snapshot()
    preview = in_worker.run(PLAYBOOK, "--check", "--diff", variables=answers(organisation, ONE))
    assert (preview.changed, aws.writes()) == (6, [])
    assert sum(line.startswith("+Sid: ") for line in preview.diff_lines) == 14

    aws.staleness = 0.2
    for process in [in_worker.start(PLAYBOOK, variables=answers(organisation, account)) for account in ACCOUNTS]:
        playbook.finish(process)
    for account in ACCOUNTS:
        assert may_deliver(organisation, account, account) == [True] * 3
        assert all(account in json.dumps(policy) for policy in organisation.central_policies())
        trust, attached = organisation.inside(account)
        assert (allows(trust, organisation.central_role.arn, "sts:AssumeRole", "*"), attached) == (True, [AUDIT])
    assert (
        may_deliver(organisation, "999988887777", ONE) == may_deliver(organisation, ONE, "999988887777") == [False] * 3
    )
    aws.staleness = 0
    assert in_worker.run(PLAYBOOK, variables=answers(organisation, TWO)).changed == 0

    in_worker.run(PLAYBOOK, variables=answers(organisation, ONE, state="absent"))
    assert ONE not in json.dumps(organisation.central_policies())
    assert may_deliver(organisation, TWO, TWO) == [True] * 3
    in_worker.run(PLAYBOOK, variables=answers(organisation, TWO, state="absent"))
    assert organisation.snapshot() == original


def test_survey_text_and_a_second_run_after_a_failure(aws, ansible, organisation):
    typed = answers(
        organisation,
        " 0123-4567 0123\n",
        log_bucket=f"s3://{world.BUCKET}/ ",
        log_sources=" AWS Config ,\r\n",
        kms_key="",
        topic=None,
        central_role=organisation.central_role.arn,
        managed_policies="SecurityAudit\r\n ViewOnlyAccess,\n",
    )
    aws.inject("iam:UpdateAssumeRolePolicy", "AccessDenied", 403)
    failed = ansible.run(PLAYBOOK, variables=typed, env={"ANSIBLE_SHOW_CUSTOM_STATS": "true"}, fails=True)
    assert re.search(r'"log_bucket": \[\s*"OnboardingConfigCheck",\s*"OnboardingConfigWrite"\s*\]', failed.output)
    assert '"failed": true' in failed.output.partition("CUSTOM STATS")[2]
    assert ansible.run(PLAYBOOK, variables=typed).changed == 2
    assert may_deliver(organisation, TWO, TWO) == [False, True, False]
    assert len(organisation.inside(TWO)[1]) == 2


def test_only_the_account_id_is_required(aws, in_worker):
    assert in_worker.run(PLAYBOOK, "-e", f"account_onboarding_account_id={TWO}").changed == 0
    assert aws.requests == []


def test_bad_answers_are_all_named_before_any_request(aws, in_worker):
    bad = {
        "account_id": 1402433619,
        "log_bucket": "a",
        "log_sources": "trail",
        "kms_key": "alias/a",
        "central_role": "a",
    }
    run = in_worker.run(
        PLAYBOOK, variables={f"account_onboarding_{name}": each for name, each in bad.items()}, fails=True
    )
    for cause in ("so quote it", "Choose from cloudtrail", "ARN of a KMS key", "Set account_onboarding_account_role"):
        assert cause in run.output
    assert aws.requests == []


def test_a_closed_account_can_be_offboarded(aws, in_worker, organisation):
    original = organisation.central_policies()
    closed = answers(organisation, "999900001111", log_sources=["config"], enter_account=False)
    in_worker.run(PLAYBOOK, variables=closed)
    assert organisation.central_policies() != original
    # Even if the run tries to enter it, and so fails, central access is revoked.
    leaving = {**closed, "account_onboarding_state": "absent", "account_onboarding_enter_account": True}
    assert "sts:AssumeRole failed" in in_worker.run(PLAYBOOK, variables=leaving, fails=True).output
    assert organisation.central_policies() == original


@pytest.mark.parametrize("told_by", ["arn", "region"])
def test_govcloud(aws, in_worker, told_by):
    bucket = world.bucket(aws, region="us-gov-west-1")
    world.role(aws, region="us-gov-west-1")
    given = {"account_id": ONE, "log_sources": "config", "central_role": "deployer", "account_role": "a"}
    given.update(enter_account=False, log_bucket=bucket.arn if told_by == "arn" else world.BUCKET)
    in_worker.run(
        PLAYBOOK,
        variables={f"account_onboarding_{name}": value for name, value in given.items()},
        env={"AWS_REGION": "us-gov-east-1"} if told_by == "region" else {},
    )
    assert set(re.findall("arn:([a-z-]+):", json.dumps(bucket.policy()))) == {"aws-us-gov"}
    assert {request.partition for request in aws.requests} == {"aws-us-gov"}


def test_the_accounts_role_is_looked_up_before_any_write(aws, in_worker, organisation):
    role = world.role(aws, "Reader", ONE, path="/team/")
    only_roles = answers(organisation, ONE, log_bucket="", kms_key="", topic="", log_sources=None)
    only_roles["account_onboarding_managed_policies"] = "['SecurityAudit' ViewOnlyAccess]"
    typo = in_worker.run(PLAYBOOK, variables={**only_roles, "account_onboarding_account_role": "reeder"}, fails=True)
    assert ("role reeder does not exist" in typo.output, aws.writes()) == (True, [])

    only_roles["account_onboarding_account_role"] = "reader"
    in_worker.run(PLAYBOOK, variables=only_roles)
    assert organisation.central_policy.policy()["Statement"][0]["Resource"] == role.arn
    assert len(world.attached(aws, "role", "Reader", ONE)) == 2
    in_worker.run(PLAYBOOK, variables={**only_roles, "account_onboarding_state": "absent"})
    assert (organisation.central_policy.policy(), world.attached(aws, "role", "Reader", ONE)) == (None, [])


def test_as_many_accounts_fit_as_the_guide_says(aws, run, in_worker, organisation):
    """Takes the statements that the role makes, and fills each policy with copies for other accounts."""
    in_worker.run(PLAYBOOK, variables=answers(organisation, ONE, enter_account=False))
    holders = {"Bucket": organisation.bucket, "Key": organisation.key, "Topic": organisation.topic}
    holders["Central role"] = organisation.central_policy
    aws.client("iam").delete_role_policy(RoleName="central-auditor", PolicyName="shared-access")

    def for_accounts(node, count):
        if isinstance(node, dict):
            return {key: for_accounts(value, count) for key, value in node.items()}
        return [node.replace(ONE, f"{number:012}") for number in range(count)] if ONE in node else node

    guide = (ROOT / "docs/onboarding.md").read_text()
    rows = re.findall(r"^\| ([\w ]+) \| ?([\w, ]*) \| (\d+) \|$", guide, re.MULTILINE)
    assert len(rows) == 7
    made = {name: holder.policy()["Statement"] for name, holder in holders.items()}
    for name, sources, count in rows:
        prefixes = tuple("onboarding" + source.replace("_", "") for source in sources.split(", "))
        ours = [each for each in made[name] if each.get("Sid", "").lower().startswith(prefixes)]
        if name == "Bucket":
            aws.client("s3").delete_bucket_policy(Bucket=world.BUCKET)
        attempts = [
            run.attempt(
                holders[name], statements=[for_accounts(each, number) for each in ours], lock={"backend": "none"}
            )
            for number in (int(count), int(count) + 1)
        ]
        assert [each.get("failed", False) for each in attempts] == [False, True], (name, sources)
