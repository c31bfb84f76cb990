"""The role's step inside the accounts, several at a time. Trouble in one does not stop the others."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from ..._aws.api import Aws
from ..._aws.iam import Entity
from ..._changes.gate import Gate
from ..._changes.records import Attachment, PolicyEdit
from ..._changes.render import access_summary, attachments_diff, shown_diff
from ..._errors import TargetMissing, TaskError
from ..._locking.backends import open_lock
from ..._locking.dynamodb import CREATED
from ..._onboarding.answers import VARIABLE
from ..._onboarding.layouts import trust_sid
from ..._onboarding.report import Outcome, alike, some
from ..._pipeline.attachments import AttachmentWork
from ..._pipeline.managed_policies import ManagedPolicies, list_all, shared_listing
from ..._pipeline.pipeline import carry_out, carry_out_alone
from ..._pipeline.policies import PolicyWork
from ..._pipeline.runner import Runner
from ..._policy.claims import Claim, Edit, Put, Remove
from ..._policy.describe import describe
from ..._reconcile.job import Job
from ..._retry import once_visible
from ..._runtime import Runtime
from ..._targets.trust import TrustPolicy
from ..task import Result
from .run import Run

_MOST_FINDINGS = 20


@dataclass
class _Visit:
    account: str
    present: bool
    # Dropped from an exclusive list. Such an account is often closed, and has lost its central access by now.
    dropped: bool
    runtime: Runtime
    changes: list[tuple[str, str]] = field(default_factory=list)
    diffs: list[Result] = field(default_factory=list)
    change_ids: list[str] = field(default_factory=list)
    findings: list[dict[str, str]] = field(default_factory=list)
    problem: str = ""


def work_inside(run: Run) -> Result:
    answers, listed = run.answers, set(run.answers.accounts)
    dropped = {account for each in run.earlier.values() for account in each.left} - listed
    visitor = _Visitor(run)
    runner = Runner(run.runtime, answers.parallel)
    visits = [
        _Visit(account, answers.present and account in listed, account in dropped, runner.own_runtime())
        for account in sorted(listed | dropped)
    ]
    for visit, outcome in zip(visits, runner.run(visitor.visit, visits, "Working inside the accounts")):
        if outcome is None:
            visit.problem = "The task was stopped before it got to this account."
        elif isinstance(outcome, TaskError):
            visit.problem = str(outcome).replace(" Nothing was changed.", "")

    _warn(run, visits)
    problems = {each.account: each.problem for each in visits if each.problem and not each.dropped}
    result = _result(visits, problems)
    if problems:
        raise TaskError(
            f"{len(problems)} of {len(listed)} accounts are not done. The central policies and the other accounts "
            f"are, so mend the cause and run it again.\n{explained(problems)}",
            **result,
        )
    return result


def explained(problems: Mapping[str, str]) -> str:
    return "\n".join(f"In {some(accounts, 100)}: {text}" for text, accounts in alike(problems.items()).items())


class _Visitor:
    def __init__(self, run: Run) -> None:
        self._run, self._answers = run, run.answers
        self._central = run.earlier.get("central_role", Outcome())
        central = {self._central.arn.split(":")[4]} if self._central.arn else set()
        self._guards = replace(run.guards, trusted=None if run.guards.trusted is None else run.guards.trusted | central)
        self._listing = shared_listing() if len(run.answers.accounts) > 1 else list_all
        # Connected before any thread needs them.
        self._store = run.central if run.answers.lock_centrally else None
        _ = run.start

    def visit(self, visit: _Visit) -> _Visit:
        answers, earlier = self._answers, self._central.left_roles.get(visit.account, [])
        # By name, which is unique in an account. A dropped account may have come with another role than this run's.
        ours = earlier if visit.dropped and earlier else [answers.role] * bool(answers.role)
        roles = {_name(each): (each, False) for each in earlier}
        kept = map(_name, self._central.roles.get(visit.account, []))
        roles = {name: roles[name] for name in roles.keys() - set(kept)}
        roles.update({_name(each): (each, visit.present) for each in ours})
        visit.runtime.stop_if_abandoned()
        if not roles:
            visit.runtime.warn(f"No role is known, so a trust statement may remain. Set {VARIABLE}account_role.")
            return visit
        aws = self._run.enter(visit.account, visit.runtime)
        for _key, (role, present) in sorted(roles.items()) if "central_role" in answers.holders else ():
            self._trust(visit, aws, role, present=present)
        if answers.policies:
            self._attach(visit, aws, ours)
        return visit

    def _trust(self, visit: _Visit, aws: Aws, role: str, *, present: bool) -> None:
        try:
            target = once_visible(visit.runtime, lambda: TrustPolicy(aws, role))
        except TargetMissing as error:
            if present:
                raise TaskError(f"{error} Create it first.") from None
            visit.runtime.warn(f"{error} There is nothing to remove.")
            return
        sid = trust_sid(self._answers.holders["central_role"])
        claim: Claim = Remove({"Sid": sid})
        if present:
            self._require_assumable(visit.account, target.place.arn.partition(":role/")[2])
            principal = {"AWS": self._central.arn}
            claim = Put({"Sid": sid, "Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"})
        store = self._store.entering(None, visit.runtime) if self._store else aws
        lock = open_lock(self._run.params["lock"], store, target, foreign=bool(self._store))
        work = PolicyWork(Job(Edit([claim]), target, lock, visit.runtime), aws, self._guards, self._run.wait_timeout)
        for edit in carry_out_alone(work, Runner(visit.runtime), Gate()):
            if isinstance(edit, PolicyEdit) and edit.is_needed:
                sides = describe(edit.plan, edit.canon)
                visit.changes.append(("account_role", sid))
                visit.change_ids.append(str(edit.review.change_id))
                visit.findings += map(asdict, edit.review.findings)
                # Without its id, accounts with the same change share one diff.
                summary = access_summary(edit, with_id=False)
                visit.diffs.append(shown_diff(f"trust policy of role {role}", sides.before, sides.after, summary))

    def _require_assumable(self, account: str, role: str) -> None:
        allowed = (
            [self._answers.role] if self._central.layout == "organization" else self._central.roles.get(account, [])
        )
        if role not in allowed:
            raise TaskError(
                f"Its role is {role}, but the central role may only assume {' or '.join(sorted(allowed))} there. "
                f"Run the role once with {VARIABLE}account_id for it, which looks the role up."
            )

    def _attach(self, visit: _Visit, aws: Aws, roles: list[str]) -> None:
        entities = [Entity("role", each.rpartition("/")[2]) for each in roles]
        attach, detach = (self._answers.policies, []) if visit.present else ([], self._answers.policies)
        policies = ManagedPolicies(aws, self._listing)
        work = AttachmentWork(aws, policies, entities, attach, detach, self._guards, self._run.wait_timeout)
        (progress,) = carry_out([[work]], Runner(visit.runtime), Gate())
        if done := [each for each in progress.in_effect if isinstance(each, Attachment)]:
            visit.changes += [("managed_policies", each.policy_arn) for each in done]
            visit.change_ids += [str(each.review.change_id) for each in done]
            visit.diffs.append(attachments_diff(done, with_summary=False))
        if progress.error:
            raise progress.error


def _name(role: str) -> str:
    return role.rpartition("/")[2].lower()


def _warn(run: Run, visits: list[_Visit]) -> None:
    texts = [(each.account, warning) for each in visits for warning in each.runtime.warnings]
    left_behind = (
        "It has left the central policies, but its own part could not be taken back. Later runs will not try again, "
        f"unless they name it with {VARIABLE}state: absent."
    )
    texts += [(each.account, f"{left_behind} {each.problem}") for each in visits if each.problem and each.dropped]
    for text, accounts in alike(texts).items():
        if not text.startswith(CREATED):
            run.runtime.warn(f"In {some(accounts)}: {text}")
        elif run.answers.lock_centrally:
            run.runtime.warn(text)
        else:
            offer = f"For one central table in place of one in each account, set {VARIABLE}lock_centrally."
            run.runtime.warn(f"In {some(accounts)}: {text} {offer}")


def _result(visits: list[_Visit], problems: Mapping[str, str]) -> Result:
    changed: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for visit in visits:
        for part, name in dict.fromkeys(visit.changes):
            changed[part][name].append(visit.account)
    texts = [(each.account, json.dumps(diff)) for each in visits for diff in each.diffs]
    diffs = []
    for text, accounts in alike(texts).items():
        diff = json.loads(text)
        header = f"{diff['before_header']} in {some(accounts)}"
        diffs.append(shown_diff(header, diff["before"], diff["after"], diff.get("prepared", "")))
    outcome = Outcome(
        changes=changed,
        failed_accounts=sorted(problems),
        change_ids=[identity for each in visits for identity in each.change_ids],
        access=[line for each in diffs for line in (f"{each['after_header']}:", *_about_access(each))],
        findings=[finding for each in visits for finding in each.findings][:_MOST_FINDINGS],
    )
    shown = {"diff": diffs} if diffs and visits[0].runtime.diff_mode else {}
    return {"changed": bool(changed), **outcome.as_result(), **shown}


def _about_access(diff: Mapping[str, str]) -> list[str]:
    """Attachments have no summary, so their diff's lines stand for it."""
    before, after = diff["before"].splitlines(), diff["after"].splitlines()
    attached = [f"  attached: {each.strip()}" for each in after if each not in before]
    detached = [f"  detached: {each.strip()}" for each in before if each not in after]
    return diff.get("prepared", "").splitlines() or [*attached, *detached]
