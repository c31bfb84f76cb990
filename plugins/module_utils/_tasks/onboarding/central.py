"""The role's step for one central policy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from ..._changes.gate import Gate
from ..._changes.records import PolicyEdit
from ..._changes.render import access_summary, shown_diff
from ..._errors import TargetMissing, TaskError
from ..._locking.backends import open_lock
from ..._onboarding.answers import VARIABLE
from ..._onboarding.edit import OnboardingEdit, Wish, still_naming, the_roles
from ..._onboarding.layouts import Grant, Site, layout_of
from ..._onboarding.report import Outcome, with_ids_side_by_side
from ..._onboarding.stored import grants_in, member_in, member_values
from ..._pipeline.pipeline import carry_out_alone
from ..._pipeline.policies import PolicyWork
from ..._pipeline.runner import Runner
from ..._policy.describe import describe
from ..._policy.document import statements_of
from ..._policy.plan import StatementChange
from ..._reconcile.job import Job
from ..._retry import once_visible
from ..._runtime import Runtime
from ..._targets.address import Address, bucket_address, iam_address, resource_address
from ..task import Result
from .run import Run


def open_work(run: Run, part: str) -> tuple[PolicyWork, Wish]:
    target = _address(run, part).open(run.central)
    wish = Wish(run.answers, Site(part, target.place.partition, target.place.arn), target.canon)
    lock = open_lock(run.params["lock"], run.central, target)
    job = Job(OnboardingEdit(wish, []), target, lock, Runner(run.runtime).own_runtime())
    job.runtime.subject = job.label
    return PolicyWork(job, run.central, run.central_guards, run.wait_timeout), wish


def missing(error: TargetMissing) -> TaskError:
    return TaskError(f"{error} Check the name and the account, or create it first.")


def edit_policy(run: Run, part: str) -> Result:
    try:
        work, wish = once_visible(run.runtime, lambda: open_work(run, part))
        run.runtime.subject = work.job.label
        changes = carry_out_alone(work, Runner(run.runtime), Gate())
        return _result(next(each for each in changes if isinstance(each, PolicyEdit)), wish, run.runtime)
    except TargetMissing as error:
        if run.answers.present:
            raise missing(error) from None
        run.runtime.warn(f"{error} There is nothing to remove.")
        return {"changed": False, **Outcome().as_result()}


def _address(run: Run, part: str) -> Address:
    name = run.answers.holders[part]
    if part == "log_bucket":
        return bucket_address({"bucket": f"arn:{run.answers.partition}:s3:::{name}"})
    if part == "central_role":
        others = dict.fromkeys(("user", "group", "managed_policy", "trust"))
        return iam_address({**others, "role": name, "inline_policy": "account-onboarding"})
    return resource_address({"arn": name})


def _result(edit: PolicyEdit, wish: Wish, runtime: Runtime) -> Result:
    answers, site, plan = wish.answers, wish.site, edit.plan
    summary = access_summary(edit) if edit.is_needed else ""
    before, after = (the_roles(statements_of(side)) for side in (plan.before, plan.after))
    left = wish.leavers(before)
    for warning in still_naming(plan.after, left if answers.present else answers.accounts, site):
        runtime.warn(warning)
    layout = wish.layout(after) if after else ""
    for warning in _about_organizations(wish, layout, set(map(layout_of, before))):
        runtime.warn(warning)
    outcome = Outcome(
        arn=site.arn,
        layout=layout,
        changes={site.part: {each.sid: sorted(_accounts(each)) or answers.accounts for each in plan.changes}},
        left=sorted(left),
        change_ids=[edit.review.change_id] if edit.review.change_id else [],
        access=summary.splitlines(),
        findings=list(map(asdict, edit.review.findings)),
    )
    if site.part == "central_role":
        had, has = (grants_in(site, side.values(), "") for side in (before, after))
        outcome.roles = _by_account(has)
        outcome.left_roles = _by_account(each for each in had - has if layout != "organization" or each.member in left)
    result = {"changed": bool(plan.changes), **outcome.as_result()}
    if plan.changes and runtime.diff_mode:
        sides = describe(plan, edit.canon, all_shared=True)
        texts = (with_ids_side_by_side(sides.before), with_ids_side_by_side(sides.after), summary)
        result["diff"] = shown_diff(edit.label.removeprefix("the "), *texts)
    return result


def _about_organizations(wish: Wish, layout: str, earlier: set[str | None]) -> Iterator[str]:
    if wish.answers.units == []:
        return
    if layout == "organization":
        yield (
            "In the layout organization, every account of the organisation has access and no other has, listed or "
            f"not. Only {VARIABLE}organization: true checks that the accounts are in it."
        )
    elif "organization" in earlier:
        yield "Every account of the organisation that is not listed loses access. max_removals cannot count them."


def _accounts(change: StatementChange) -> set[str]:
    """Those whose values come or go."""
    before, after = (member_values(side) if side else set() for side in (change.before, change.after))
    return {member for _path, value in before ^ after if (member := member_in(value)) and member.isdigit()}


def _by_account(grants: Iterable[Grant]) -> dict[str, list[str]]:
    roles = defaultdict(list)
    for grant in sorted(grants):
        roles[grant.member].append(grant.what)
    return dict(roles)
