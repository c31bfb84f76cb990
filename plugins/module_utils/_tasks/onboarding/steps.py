"""One task of the role account_onboarding."""

from __future__ import annotations

from dataclasses import replace

from ..._errors import TaskError
from ..._findings.guards import OPTIONS as GUARD_OPTIONS
from ..._findings.guards import parse_guards
from ..._onboarding.answers import clean
from ..._onboarding.layouts import PARTS
from ..._onboarding.report import Outcome, publish
from ..._runtime import Runtime
from ..task import Params, Result
from .central import edit_policy
from .members import work_inside
from .plan import plan_all
from .run import Run

STEPS = ("plan", *PARTS, "accounts", "report")


def perform_step(params: Params, runtime: Runtime) -> Result:
    step, answers = params["step"], clean(params["answers"], params["region"] or "")
    earlier = {name: Outcome.read(each) for name, each in params["earlier"].items() if each}
    if step == "report":
        return {"changed": False, **publish(answers, earlier, check_mode=runtime.check_mode)}
    own = {name: value for name, value in params["answers"].items() if name in GUARD_OPTIONS}
    guards = parse_guards({**params, **own}, {*params["nulls"], *(name for name in own if own[name] is None)})
    if step == "plan":
        for warning in answers.warnings:
            runtime.warn(warning)
        return plan_all(Run(answers, {}, params, runtime, guards))
    plan = earlier.get("plan", Outcome())
    if step not in plan.steps:
        raise TaskError(f"The step plan has not found work for {step}. Use this module through its role.")
    answers = replace(answers, accounts=plan.accounts, role=plan.role, organization_id=plan.organization_id)
    run = Run(answers, earlier, params, runtime, guards)
    return work_inside(run) if step == "accounts" else edit_policy(run, step)
