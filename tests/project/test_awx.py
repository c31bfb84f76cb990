"""AWX's engine and files. No AWX server is involved."""

import json
import os
import re
import subprocess

import ansible_runner
import yaml

from tests.support import other_collections
from tests.support.environment import ROOT
from tests.support.organisation import ACCOUNTS, AUDIT, Organisation

PLAY = yaml.safe_load((ROOT / "awx/job-templates.yml").read_text())[0]
TASKS = {name: options for task in PLAY["tasks"] for name, options in task.items() if name.startswith("awx.awx.")}
SURVEY = TASKS["awx.awx.workflow_job_template"]["survey_spec"]["spec"]


def launch(aws, directory, job_id, account, flags):
    """As AWX does: keys in the environment, no region, and the survey's answers as extra variables."""
    answers = {question["variable"]: question.get("default") for question in SURVEY}
    answers["account_onboarding_account_id"] = "-".join(re.findall("....", account))
    (directory / job_id).mkdir()
    return ansible_runner.run_async(
        private_data_dir=str(directory / job_id),
        project_dir=str(ROOT),
        playbook=PLAY["vars"]["awx_playbook"],
        inventory="localhost",
        envvars={**aws.environment(), "AWS_SESSION_TOKEN": "dummy-session-token", "JOB_ID": job_id},
        extravars={**PLAY["vars"]["awx_central_variables"], **answers},
        cmdline=flags,
        quiet=True,
    )


def outcome(job):
    """The diffs of a job's events, and its artifacts."""
    thread, runner = job
    thread.join(300)
    events = list(runner.events)
    assert runner.status == "successful", "\n".join(event.get("stdout", "") for event in events)
    assert "dummy-se" not in json.dumps(events)
    diffs = "\n".join(event["stdout"] for event in events if event["event"] == "runner_on_file_diff")
    return diffs, events[-1]["event_data"]["artifact_data"]["account_onboarding"]


def test_preview_then_two_jobs_at_once(aws, run, tmp_path):
    organisation = Organisation(aws)
    diffs, predicted = outcome(launch(aws, tmp_path, "1", ACCOUNTS[1], "--check --diff"))
    assert (diffs.count("+Sid: "), AUDIT in diffs, aws.writes()) == (8, True, [])

    aws.staleness = 0.2
    jobs = [launch(aws, tmp_path, job_id, account, "--diff") for job_id, account in zip("23", ACCOUNTS)]
    for account, (diffs, artifacts) in zip(ACCOUNTS, map(outcome, jobs)):
        assert f"AWSLogs/{account}/Config/*" in diffs
        assert artifacts == {account: {**predicted[ACCOUNTS[1]], "check_mode": False}}
        assert all(account in json.dumps(statement) for statement in organisation.bucket.policy()["Statement"][2:])
    changes = predicted[ACCOUNTS[1]]["changes"]
    assert [len(each) for _part, each in sorted(changes.items())] == [1, 1, 0, 6, 1, 0]
    assert re.search(r"AWX job [23]\)", run("policy_statement_info", arn=organisation.bucket.arn)["lock"]["holder"])


def test_the_templates_use_only_options_that_exist():
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(other_collections.PATH)}
    command = ["ansible-doc", "--json", *TASKS]
    shown = subprocess.run(command, env=environment, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    documented = {name: each["doc"]["options"] for name, each in json.loads(shown.stdout).items()}
    for name, options in TASKS.items():
        assert set(options) <= set(documented[name])
    node_options = documented["awx.awx.workflow_job_template"]["workflow_nodes"]["suboptions"]
    for node in TASKS["awx.awx.workflow_job_template"]["workflow_nodes"]:
        assert set(node) <= set(node_options)
        assert set(node["unified_job_template"]) <= set(node_options["unified_job_template"]["suboptions"])
    role = yaml.safe_load((ROOT / "roles/account_onboarding/meta/argument_specs.yml").read_text())
    assert {question["variable"] for question in SURVEY} <= set(role["argument_specs"]["main"]["options"])


def test_ansible_builder_accepts_the_execution_environment(clone, tmp_path):
    def tool(*command, **options):
        return subprocess.run(
            command, check=True, text=True, stdin=subprocess.DEVNULL, capture_output=True, **options
        ).stdout

    tool("ansible-builder", "create", "-f", clone / "awx/execution-environment.yml", "-c", tmp_path / "context")
    assert "ansible-galaxy collection install" in next(tmp_path.glob("context/*file")).read_text()
    # The image's own install step, from the context that was made for it.
    install = ["ansible-galaxy", "collection", "install", "--offline", "--force", "-r", "requirements.yml"]
    tool(*install, "-p", tmp_path / "installed", cwd=tmp_path / "context/_build")
    found = yaml.safe_load(tool("ansible-builder", "introspect", tmp_path / "installed"))
    assert "botocore>=1.34.0" in str(found["python"])
