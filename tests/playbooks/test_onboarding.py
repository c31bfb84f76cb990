import json
import re

import pytest

from tests.support import playbook, world
from tests.support.evaluator import allows
from tests.support.organisation import ACCOUNTS, AUDIT, Organisation, many, needs
from tests.support.standin import ACCOUNT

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


@pytest.mark.wide
def test_two_accounts_come_and_go(aws, in_worker, organisation):
    original = organisation.snapshot()
    preview = in_worker.run(PLAYBOOK, "--check", "--diff", variables=answers(organisation, ONE))
    assert (preview.changed, aws.writes()) == (1, [])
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
    assert ansible.run(PLAYBOOK, variables=typed).changed == 1
    assert may_deliver(organisation, TWO, TWO) == [False, True, False]
    assert len(organisation.inside(TWO)[1]) == 2


@pytest.mark.versions
def test_a_failed_run_prints_no_grants_secret(aws, in_worker, organisation):
    vendor, secret = world.role(aws, "vendor"), "a-secret-word"
    trust = {"Effect": "Allow", "Principal": {"AWS": "{account_id}"}, "Action": "sts:AssumeRole"}
    grant = {"arn": vendor.arn, "sid": "Members", "statement": trust}
    trust["Condition"] = {"StringEquals": {"sts:ExternalId": secret}}
    aws.inject("iam:AttachRolePolicy", "AccessDenied", 403)
    run = in_worker.run(PLAYBOOK, variables=answers(organisation, ONE, grants=[grant]), fails=True)
    assert secret in json.dumps(vendor.policy())
    assert "1 of 1 accounts are not done" in run.output
    assert secret not in run.output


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


@pytest.mark.wide
def test_dropping_three_of_600_accounts_has_a_short_preview(aws, in_worker, organisation):
    accounts = many(600)
    whole = answers(organisation, "", exclusive=True, enter_account=False)
    applied = in_worker.run(PLAYBOOK, "--diff", variables={**whole, "account_onboarding_accounts": accounts})
    assert (applied.changed, len(applied.output.splitlines()) < 600) == (1, True)
    fewer = {**whole, "account_onboarding_accounts": "\n".join(reversed(accounts[3:]))}
    aws.requests.clear()
    preview = in_worker.run("sharedpolicy.aws.check_onboarding", variables=fewer, fails=True)
    assert (len(preview.output.splitlines()) < 250, "differ from the list" in preview.output) == (True, True)
    assert ({line[1:].strip() for line in preview.diff_lines if line.startswith("-  ")}, aws.writes()) == (
        set(accounts[:3]),
        [],
    )


@pytest.mark.wide
def test_both_releases_work_on_the_same_statements(aws, in_worker, organisation, release_path):
    def released(account, **more):
        variables = answers(organisation, account, enter_account=False, **more)
        return in_worker.start(PLAYBOOK, variables=variables, env={"ANSIBLE_COLLECTIONS_PATH": str(release_path)})

    def ours(*accounts, **more):
        return in_worker.start(
            PLAYBOOK, variables=answers(organisation, "", accounts=accounts, enter_account=False, **more)
        )

    original, (three, four) = organisation.central_policies(), many(2)
    playbook.finish(released(ONE))
    assert playbook.finish(ours(ONE, exclusive=True)).changed == 0
    aws.staleness = 0.2
    for process in (released(TWO), ours(three, four)):
        playbook.finish(process)
    assert [organisation.may(each) for each in (ONE, TWO, three, four)] == [needs()] * 4
    for process in (released(three, state="absent"), ours(ONE, TWO, four, state="absent")):
        playbook.finish(process)
    assert organisation.central_policies() == original


def test_the_last_release_leaves_the_log_sources_that_it_lacks(in_worker, organisation, release_path):
    def of_newer_sources():
        statements = [each for policy in organisation.central_policies() for each in policy["Statement"]]
        return [each for each in statements if re.search("OrgTrail|Alb|GuardDuty", each.get("Sid", ""))]

    common = {"accounts": [ONE, ACCOUNT], "enter_account": False}
    sources = "cloudtrail, organization_trail, alb, guardduty"
    in_worker.run(PLAYBOOK, variables=answers(organisation, "", log_sources=sources, **common))
    written = of_newer_sources()
    variables = answers(organisation, "", exclusive=True, layout="compact", adopt="covered", **common)
    playbook.finish(in_worker.start(PLAYBOOK, variables=variables, env={"ANSIBLE_COLLECTIONS_PATH": str(release_path)}))
    assert "OnboardingAccountsWrite" in organisation.bucket.sids()
    assert (len(written), of_newer_sources()) == (9, written)


@pytest.mark.versions
def test_a_plays_defaults_reach_the_role(aws, ansible, organisation):
    keys = aws.add_caller(name="BUCKET")
    defaults = {
        "group/sharedpolicy.aws.statements": {**keys, "owner": "Payments", "lock": {"table": "play-locks"}},
        "sharedpolicy.aws.s3_policy_statement": {"bucket": "another"},
    }
    ansible.play(
        "- ansible.builtin.include_role: {name: sharedpolicy.aws.account_onboarding}\n",
        head=f"hosts: localhost\nmodule_defaults: {json.dumps(defaults)}",
        variables=answers(organisation, ONE, kms_key="", central_role="", account_role="", managed_policies=""),
    )
    assert [each.params["TableName"] for each in aws.requests if each.operation == "CreateTable"] == ["play-locks"]
    assert {each.access_key for each in aws.requests if each.operation == "PutBucketPolicy"} == {keys["access_key"]}
    assert "OnboardingConfigWrite" in organisation.bucket.sids()


def test_one_account_takes_at_most_73_requests_and_its_id_may_hold_the_external_id(aws, run, in_worker, organisation):
    run(organisation.bucket, statement=world.grant("MakesTheLockTable"))
    aws.requests.clear()
    in_worker.run(PLAYBOOK, variables=answers(organisation, ONE, external_id="1111"))
    assert (len(aws.requests) <= 73, organisation.may(ONE), organisation.inside(ONE)[1]) == (True, needs(), [AUDIT])
    assert {each.params["ExternalId"] for each in aws.requests if each.operation == "AssumeRole"} == {"1111"}


@pytest.mark.versions
def test_an_id_as_awx_writes_it(aws, in_worker, organisation):
    def survey(answer, fails):
        (path := in_worker.directory / "extra.yml").write_text(f"account_onboarding_account_id: !unsafe '{answer}'")
        variables = {"account_onboarding_log_bucket": world.BUCKET}
        return in_worker.run(PLAYBOOK, "-e", f"@{path}", variables=variables, fails=fails)

    # Some releases of ansible-core read it as octal again.
    plain = survey(TWO, fails=None)
    assert "In an AWX survey" in plain.output if plain.status else TWO in json.dumps(organisation.bucket.policy())
    survey("0123-4567-0123", fails=False)
    assert set(re.findall("AWSLogs/([0-9]+)", json.dumps(organisation.bucket.policy()))) == {TWO}


@pytest.mark.versions
@pytest.mark.module
def test_the_external_id_is_in_no_output_result_or_artifact(aws, ansible, organisation):
    secret = "not-a-word"
    asks_for_it = {"Condition": {"StringEquals": {"sts:ExternalId": secret}}}
    trust = {"Effect": "Allow", "Principal": {"AWS": "999988887777"}, "Action": "sts:AssumeRole"}
    organisation.roles[ONE].put(world.EC2_TRUST, {"Sid": "OnboardingTrustCentralauditor", **trust, **asks_for_it})
    organisation.bucket.put(world.grant("OnboardingConfigWrite", **asks_for_it))
    given = answers(organisation, "", accounts=[ONE], exclusive=True, external_id=secret, kms_key="", topic="")
    (ansible.directory / "answers.json").write_text(json.dumps(given))
    run = ansible.play(
        """
        - ansible.builtin.include_role: {name: sharedpolicy.aws.account_onboarding}
        - ansible.builtin.set_fact:
            r_all:
              kept: "{{ _account_onboarding_so_far }}"
              published: "{{ account_onboarding_result }}"
        """,
        *("-vvv", "--diff", "-e", f"@{ansible.directory}/answers.json"),
        env={"ANSIBLE_SHOW_CUSTOM_STATS": "true"},
    )
    assert secret not in run.output
    assert secret not in json.dumps(run.results)
    access = run.results["all"]["published"]["summary"]["access"]
    assert "the external id is (hidden)" in str(access["log_bucket"])
    assert "the external id is (hidden)" in str(access["accounts"])


def test_the_external_id_may_be_the_accounts_id(aws, ansible, organisation):
    run = ansible.play(
        """
        - ansible.builtin.include_role: {name: sharedpolicy.aws.account_onboarding}
        - ansible.builtin.set_fact: {r_summary: "{{ account_onboarding_result.summary }}"}
        """,
        variables=answers(organisation, TWO, external_id=TWO, kms_key="", topic=""),
    )
    assert may_deliver(organisation, TWO, TWO) == [True] * 3
    assert organisation.inside(TWO)[1] == [AUDIT]
    assert run.results["summary"]["changed_accounts"] == [TWO]


def test_the_last_releases_change_ids_approve_the_role(aws, in_worker, organisation, release_path):
    def released(*flags, **more):
        environment = {"ANSIBLE_COLLECTIONS_PATH": str(release_path)}
        return in_worker.run(PLAYBOOK, *flags, variables=answers(organisation, "", **more), env=environment)

    central = {"enter_account": False, "kms_key": "", "topic": ""}
    ours = {**answers(organisation, "", **central), "account_onboarding_accounts": ACCOUNTS}
    in_worker.run(PLAYBOOK, variables={**ours, "account_onboarding_accounts": [ONE]})
    ids = re.findall(r"Change id: (\S+)", released("--check", "--diff", accounts=ACCOUNTS, **central).output)
    assert in_worker.run(PLAYBOOK, variables={**ours, "account_onboarding_approved": ids}).changed == 1


def test_the_summary_covers_two_runs(aws, ansible, organisation):
    run = ansible.play(
        """
        - ansible.builtin.include_role: {name: sharedpolicy.aws.account_onboarding}
          loop: [1, 2]
        - ansible.builtin.set_fact: {r_last: "{{ account_onboarding_result }}"}
        - block:
            - ansible.builtin.include_role: {name: sharedpolicy.aws.account_onboarding}
              vars: {account_onboarding_sate: absent}
          rescue:
            - ansible.builtin.set_fact: {r_misspelt: "{{ account_onboarding_result }}"}
        """,
        variables={"account_onboarding_account_id": ONE, "account_onboarding_log_bucket": world.BUCKET},
    )
    assert (run.results["last"]["changed"], run.results["last"]["summary"]["changed_accounts"]) == (False, [ONE])
    assert "Did you mean account_onboarding_state?" in run.results["misspelt"]["msg"]


def test_the_nightly_check_fails_if_it_cannot_read_the_footprint(aws, in_worker, organisation):
    whole = answers(organisation, "", exclusive=True, enter_account=False, accounts=many(1))
    in_worker.run(PLAYBOOK, variables=whole)
    in_worker.run("sharedpolicy.aws.check_onboarding", variables=whole)
    aws.inject("dynamodb:GetItem", "AccessDeniedException", times=999)
    check = in_worker.run("sharedpolicy.aws.check_onboarding", variables=whole, fails=True)
    assert "fatal: [localhost]" in check.output.partition("The footprint was read")[2]
