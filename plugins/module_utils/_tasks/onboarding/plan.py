"""The role's first step. It plans every central policy, so that a refusal comes before any write."""

from __future__ import annotations

import functools
from dataclasses import replace

from ..._aws.iam import Entity
from ..._aws.organizations import active_accounts, organization_of
from ..._changes.gate import Gate
from ..._changes.records import PolicyEdit
from ..._errors import TargetMissing, TaskError
from ..._onboarding.answers import VARIABLE, Answers
from ..._onboarding.edit import check_removals, the_roles
from ..._onboarding.layouts import PARTS, SOURCES
from ..._onboarding.report import Outcome
from ..._policy.document import statements_of
from ..._reconcile.job import Job
from ..._retry import once_visible
from ..._targets.topic import TopicPolicy
from ..task import Result
from .central import missing, open_work
from .members import explained
from .run import Run

_MOST_LOOKUPS = 5


def plan_all(run: Run) -> Result:
    try:
        run.answers = _with_the_organisation(run)
        steps = _steps(run) if run.answers.accounts else []
    except TaskError as error:
        outcome = Outcome(run.answers.accounts, failed=True)
        opening, newline, shown = str(error).partition("\n")
        raise TaskError(f"{opening} Nothing was changed.{newline}{shown}", **outcome.as_result()) from None
    answers = run.answers
    if not answers.accounts:
        run.runtime.warn("The list of accounts is empty, so there is nothing to do.")
    if not answers.present and len(answers.sources) < len(SOURCES):
        run.runtime.warn(f"Offboarding takes away every log source, not only {', '.join(answers.sources)}.")
    outcome = Outcome(answers.accounts, answers.role, answers.organization_id, steps)
    return {"changed": False, "has_work": [step in steps for step in (*PARTS, "accounts")], **outcome.as_result()}


def _with_the_organisation(run: Run) -> Answers:
    answers = run.answers
    if answers.units is None:
        return answers
    found = active_accounts(run.start, answers.units)
    if answers.exclusive and not found:
        raise TaskError(f"Those units hold no active account, so {VARIABLE}exclusive would remove every account.")
    organization = organization_of(found) or answers.organization_id
    if answers.organization_id not in ("", organization):
        raise TaskError(
            f"The accounts are in {organization}, but {VARIABLE}organization_id is {answers.organization_id}."
        )
    return replace(answers, accounts=[each["Id"] for each in found], organization_id=organization)


def _steps(run: Run) -> list[str]:
    answers = run.answers
    if answers.present and answers.enter and answers.role:
        run.answers = replace(answers, role=_role_as_spelled(run))
    jobs: dict[str, Job] = {}
    leavers: set[str] = set()
    changing = set()
    for part in answers.holders:
        if part in run.params["unplanned"]:
            run.runtime.warn(
                f"The play sets other module_defaults for {part}, so it is not planned ahead of the writes."
            )
            continue
        try:
            # Its warnings are left to the policy's own step.
            work, wish = once_visible(run.runtime, functools.partial(open_work, run, part))
            edit = next(each for each in work.plan() if isinstance(each, PolicyEdit))
        except TargetMissing as error:
            if answers.present:
                raise missing(error) from None
            continue
        Gate().check(edit)
        jobs[part], plan = work.job, edit.plan
        leavers |= wish.leavers(the_roles(statements_of(plan.before)))
        changing |= {part} if plan.changes else set()
    if answers.exclusive:
        check_removals(leavers, answers.max_removals)
    if answers.present:
        _check_delivery(run, jobs, changing)
    inside = answers.enter and ("central_role" in answers.holders or answers.policies)
    return [*answers.holders, *(["accounts"] if inside else [])]


def _role_as_spelled(run: Run) -> str:
    """The central policy needs its path and letter case: those given if an account has them, or else the usual ones."""
    answers, problems = run.answers, {}
    found: list[str] = []
    for account in answers.accounts:
        run.runtime.stop_if_abandoned()
        try:
            role = Entity("role", answers.role.rpartition("/")[2]).describe(run.enter(account, run.runtime))
            found.append(role["Arn"].partition(":role/")[2])
        except TaskError as error:
            problems[account] = str(error)
        if answers.role in found or (found and answers.role_has_path and not answers.single):
            return answers.role
        if len(found) == _MOST_LOOKUPS:
            break
    if not found:
        raise TaskError(f"Cannot look up the role {answers.role}. {explained(problems)}")
    return max(found, key=found.count)


def _check_delivery(run: Run, jobs: dict[str, Job], changing: set[str]) -> None:
    """Where no log would arrive although the policies are right."""
    regions = {part: job.target.place.region for part, job in jobs.items()}
    home = regions.get("log_bucket")
    if home and regions.get("kms_key", home) != home:
        raise TaskError(
            f"The key is in {regions['kms_key']} and the bucket in {home}, but S3 can only use a key in the bucket's "
            f"region. Name a key or replica in {home}."
        )
    topic = jobs["topic"].target if "topic" in changing else None
    if isinstance(topic, TopicPolicy):
        if home and regions["topic"] != home and "config" in run.answers.sources:
            run.runtime.warn(
                f"The topic is in {regions['topic']} and the bucket in {home}. AWS Config publishes only to a topic "
                "in its own region, so run the role with a topic for each region that records."
            )
        if topic.encrypted_with:
            _warn_of_encryption(run, topic)


def _warn_of_encryption(run: Run, topic: TopicPolicy) -> None:
    encrypted = f"The topic {topic.place.arn} is encrypted with {topic.encrypted_with}."
    if "config" in run.answers.sources:
        run.runtime.warn(
            f"{encrypted} AWS Config does not support encrypted topics, whatever the key's policy allows. "
            "Give it a topic that is not encrypted."
        )
    if "cloudtrail" in run.answers.sources:
        run.runtime.warn(
            f"{encrypted} CloudTrail can publish only if that key's policy allows it kms:GenerateDataKey* and "
            "kms:Decrypt, which AWS's own key cannot."
        )
