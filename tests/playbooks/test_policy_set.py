"""policy_set in real playbooks: the guide's story, YAML's forms, secrets, and a playbook that is stopped."""

import json
import os
import re
import signal
import threading

import pytest

from tests.playbooks.test_examples import EXAMPLES, blocks
from tests.playbooks.test_plan import applying, planning, written
from tests.support import playbook, world
from tests.support.environment import ROOT
from tests.support.footprint import DEV, EDITOR, PROD, editor_in, policy_writes, statement_for


@pytest.mark.wide
def test_the_guides_story(aws, in_worker):
    bucket = world.bucket(aws).put(world.grant("Theirs"))
    queues = [world.queue(aws, "orders", account=account) for account in (DEV, PROD)]
    for account in (DEV, PROD):
        world.assumable_role(aws, account, EDITOR)
    path, text = in_worker.directory / "payments.yml", EXAMPLES["many-policies.md-1"]

    def preview_and_apply(text, **variables):
        path.write_text(text)
        aws.requests.clear()
        in_worker.run(path, "--check", "--diff", variables=variables, env=planning(in_worker))
        assert aws.writes() == []
        in_worker.run(path, variables=variables, env=applying(in_worker))
        return len(written(in_worker)[0]["change_ids"])

    assert preview_and_apply(text) == 3
    assert [each.sids() for each in queues] == [["SendsOwnedByPayments"]] * 2

    text = text.replace('["{{ dev }}", "{{ prod }}"]}', '["{{ prod }}"]}')
    assert preview_and_apply(text) == 1
    assert DEV not in json.dumps(bucket.policy()["Statement"][1])

    text = re.sub(r"(?s)      - arn: arn:aws:sqs:us-east-1:\{\{ dev.*?(?=      - arn)", "", text)
    assert preview_and_apply(text) == 1
    assert [each.sids() for each in queues] == [[], ["SendsOwnedByPayments"]]

    retiring = json.loads(re.search("-e '(.*)'", blocks(ROOT / "docs/many-policies.md", "sh")[1])[1])
    assert preview_and_apply(text, **retiring) == 2
    assert [each.sids() for each in (bucket, *queues)] == [["Theirs"], [], []]


@pytest.mark.versions
def test_short_forms_defaults_and_secrets(aws, ansible, bucket):
    secret = "a-secret-of-one-item"
    world.assumable_role(aws, DEV, EDITOR, Condition={"StringEquals": {"sts:ExternalId": secret}})
    world.assumable_role(aws, PROD, EDITOR)
    dev, prod = (world.queue(aws, account=account) for account in (DEV, PROD))
    tasks = f"""
        - sharedpolicy.aws.policy_set:
            exclusive: true
            prune: yes
            expires: 2999-01-31
            policies:
              - arn: {bucket.arn}
                assume_role: "{{{{ omit }}}}"
                statements: {json.dumps([statement_for(bucket, "A")])}
              - arn: {dev.arn}
                assume_role: {{arn: "{editor_in(DEV)}", external_id: {secret}}}
                statements: {json.dumps([statement_for(dev, "A")])}
              - arn: {prod.arn}
                assume_role: {editor_in(PROD)}
                expires: 2999-02-28 18:00:00 +01:00
                statements: {json.dumps([statement_for(prod, "A")])}
          register: r_set
    """
    defaults = {"group/sharedpolicy.aws.statements": {"owner": "Payments", "lock": {"table": "play-locks"}}}
    head = f"hosts: localhost\nmodule_defaults: {json.dumps(defaults)}"
    # With an older botocore, RCPs cannot be listed.
    if playbook.version_of("botocore") < (1, 35, 60):
        tasks = tasks.replace("prune: yes", "prune: {kinds: [bucket]}")
    run = ansible.play(tasks, "-vvv", "--diff", head=head)
    ends = [
        each.policy()["Statement"][0]["Condition"]["DateLessThan"]["aws:CurrentTime"] for each in (bucket, dev, prod)
    ]
    assert ends == ["2999-01-31T00:00:00Z", "2999-01-31T00:00:00Z", "2999-02-28T17:00:00Z"]
    assert [each["added"] for each in run.results["set"]["changes"]] == [["AOwnedByPayments"]] * 3
    # prune also lists the tables, since they can have policies.
    on_tables = [each for each in aws.requests if each.service == "dynamodb" and each.operation != "ListTables"]
    assert {each.params["TableName"] for each in on_tables} == {"play-locks"}
    assert secret not in run.output
    assert secret not in json.dumps(run.results["set"]["undo"])


@pytest.mark.versions
@pytest.mark.module
@pytest.mark.parametrize(("way", "loop"), [("in_worker", "loop: [1]"), ("as_module", "")])
def test_a_failure_prints_no_secret_and_its_undo_still_works(request, bucket, way, loop):
    ansible, secret = request.getfixturevalue(way), "another-teams-secret"
    theirs = world.grant("Theirs", Principal={"AWS": PROD}, Condition={"StringEquals": {"sts:ExternalId": secret}})
    before = bucket.put(theirs).policy()
    tasks = f"""
        - sharedpolicy.aws.policy_revoke:
            principals: "{PROD}"
            policies: [{bucket.arn}, "arn:aws:s3:::no-such-bucket"]
          register: revoked
          ignore_errors: true
          {loop}
        - sharedpolicy.aws.policy_set:
            policies: "{{{{ (revoked.results | default([revoked]))[0].undo }}}}"
    """
    run = ansible.play(tasks, "--diff")
    assert "[localhost] The revocation is not complete" in run.output
    assert sum("These statements have no owner" in each for each in run.warnings) == 1
    assert secret not in run.output
    assert run.changed == 2
    assert bucket.policy()["Statement"] == before["Statement"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_playbook_that_is_stopped_has_said_what_it_did(aws, in_worker, stop):
    buckets = [world.bucket(aws, f"bucket-{number}") for number in range(4)]
    items = [{"arn": each.arn, "statement": statement_for(each, "A")} for each in buckets]
    options = {"policies": items, "parallel": 1, "lock": {"lease": 4, "settle": 0}}
    path = playbook.write_play(in_worker.directory, f"- sharedpolicy.aws.policy_set: {json.dumps(options)}")
    started, stopped = [], threading.Event()

    def stop_the_playbook():
        os.killpg(started[0].pid, stop)
        stopped.set()

    aws.latency = 0.05
    aws.inject("s3:PutBucketPolicy", before=stop_the_playbook, skip=2)
    started.append(in_worker.start(path, start_new_session=True))
    output = playbook.finish(started[0], fails=True).output
    assert stopped.is_set()
    assert re.findall(r"Done: change the policy of bucket (\S+)\.", output)[:2] == ["bucket-0", "bucket-1"]
    assert buckets[3].sids() == []

    aws.latency = 0
    aws.time_skipped += 200
    in_worker.run(path)
    assert [each.sids() for each in buckets] == [["A"]] * 4
    assert len(policy_writes(aws)) == 4


def test_items_of_a_loop_that_remove_each_others_statements_are_refused(aws, in_worker):
    bucket = world.bucket(aws)
    items = [{"arn": bucket.arn, "statements": [statement_for(bucket, sid)]} for sid in "AB"]
    options = {"owner": "Payments", "exclusive": True, "policies": ["{{ item }}"]}
    run = in_worker.play(f"- {json.dumps({'sharedpolicy.aws.policy_set': options, 'loop': items})}", fails=True)
    assert "of this run declares: AOwnedByPayments" in run.output
    assert bucket.sids() == ["AOwnedByPayments"]
