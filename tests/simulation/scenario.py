"""One seeded schedule of the real reconcile and lock code, and the promises that it is checked against."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field, replace

from ansible_collections.sharedpolicy.aws.plugins.module_utils._errors import TaskError
from ansible_collections.sharedpolicy.aws.plugins.module_utils._locking.lease import Lock, Timing
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.edit import parse_edit
from ansible_collections.sharedpolicy.aws.plugins.module_utils._reconcile.job import Job
from ansible_collections.sharedpolicy.aws.plugins.module_utils._reconcile.loop import reconcile
from ansible_collections.sharedpolicy.aws.plugins.module_utils._runtime import Runtime
from tests.simulation.world import Killed, Policy, Process, Store, World
from tests.support.standin.rules import compact, listed

TIMING = Timing()
CHANCES = {
    "kill": 0.004,
    "cancel": 0.004,
    "freeze": 0.015,
    "store down": 0.01,
    "lost swap reply": 0.15,
    "throttled": 0.1,
    "lost write reply": 0.12,
    "very late write": 0.2,
}


@dataclass
class Faults:
    chance: dict = field(default_factory=dict)
    staleness: float = 2
    landing_delay: float = 0
    drift: float = 0
    store_skew: float = 0
    outside_edits: bool = False
    odd_spellings: bool = False
    late_after: float = TIMING.lease

    @classmethod
    def drawn(cls, rng):
        """Each schedule has only some faults, so that the frequent ones do not hide the rest."""
        staleness = rng.choice([0.5, 2, 10, 25])
        return cls(
            {name: chance for name, chance in CHANCES.items() if rng.random() < 0.5},
            staleness,
            landing_delay=TIMING.settle - staleness - 2,
            drift=rng.choice([0, 0.005]),
            store_skew=rng.choice([0, 0.3]),
            outside_edits=rng.random() < 0.4,
            odd_spellings=rng.random() < 0.3,
        )


class TrustingLock(Lock):
    """The trust rule switched off: a plain lock, under which every read is believed."""

    def look(self):
        view = super().look()
        return replace(view, record=replace(view.record, trust_after=view.record.held_until))


def statement(sid, *values):
    resources = [f"arn:aws:s3:::{value}" for value in values]
    return {
        "Sid": sid,
        "Effect": "Allow",
        "Principal": {"AWS": ["111122223333"]},
        "Action": "s3:*",
        "Resource": resources,
    }


def facts(text):
    """What a policy says, by what a task can own: a Sid, or one value of the shared statement."""
    found = {}
    for each in json.loads(text)["Statement"]:
        values = [resource.rpartition(":")[2].replace("odd+", "odd~") for resource in listed(each["Resource"])]
        found.update(
            {("Shared", value): value for value in values}
            if each["Sid"] == "Shared"
            else {(each["Sid"], None): values[0]}
        )
    return found


@dataclass
class Task:
    process: Process
    subject: tuple
    wanted: object
    started: float
    ended: float = None
    changed: bool = None
    error: str = ""
    warnings: list = field(default_factory=list)

    def options(self):
        sid, value = self.subject
        state = "absent" if self.wanted is None else "present"
        if sid == "Shared":
            return {"statement": statement(sid, value), "merge": ["Resource"], "state": state}
        return {"statement": statement(sid, self.wanted), "state": state}


class Scenario:
    def __init__(self, seed, *, trust_rule=True, lease=True, faults=None, kill_first_at=None):
        rng = self.rng = random.Random(seed)
        self.faults = faults or Faults.drawn(rng)
        self.lock_class, self.lease = Lock if trust_rule else TrustingLock, lease
        initial = [
            statement("Keep", "keep"),
            statement("Revoked", "old"),
            statement("S0", "old"),
            statement("Shared", "v0"),
        ]
        self.world = World(rng, self.faults, {"Version": "2012-10-17", "Statement": initial})
        self.tasks, self.revoked_at = [], None
        spread = rng.choice([1, 20, 300])
        for number in range(rng.randint(4, 12)):
            self.start(
                self.draw_task(number, rng.uniform(0, spread) if number else 0, None if number else kill_first_at)
            )
        if self.faults.outside_edits:
            self.world.at(rng.uniform(0, spread + 30), self.revoke_by_hand)
        self.world.run()
        # A quiet no-op at the end, to see what it tells its user.
        self.world.faults = replace(self.faults, chance={})
        self.start(Task(Process(self.world, "audit"), ("Keep", None), "keep", self.world.now + 200))
        self.world.run()

    def draw_task(self, number, start, kill_at):
        rng, process = self.rng, Process(self.world, f"task{number}", kill_at)
        if number == 0 or rng.random() < 0.3:
            value = "odd~" if self.faults.odd_spellings and rng.random() < 0.5 else "new"
            return Task(process, (f"Own{number}", None), value, start)
        if rng.random() < 0.5:
            value = f"v{rng.randrange(5)}"
            return Task(process, ("Shared", value), rng.choice([value, value, None]), start)
        return Task(process, (f"S{rng.randrange(3)}", None), rng.choice(["old", "new", None]), start)

    def start(self, task):
        process = task.process
        runtime = Runtime(clock=process, rng=self.rng, defer_signals=process.defer_signals, warnings=task.warnings)
        lock = self.lock_class(Store(process, atomic=self.lease), "key", TIMING, runtime)
        job = Job(parse_edit(Policy.dialect, **task.options()), Policy(process), lock, runtime)

        def body():
            self.world.note(process, f"wants {task.subject} = {task.wanted}")
            try:
                task.changed = bool(reconcile(job, self.rng.choice([None, 120])).changes)
            except TaskError as error:
                task.error = str(error)
            except Killed:
                return
            task.ended = self.world.now
            self.world.note(process, f"ends: changed={task.changed} {task.error} {task.warnings}")

        self.tasks.append(task)
        process.start(task.started, body)

    def revoke_by_hand(self):
        policy = self.world.policy()
        policy["Statement"] = [each for each in policy["Statement"] if each["Sid"] != "Revoked"]
        self.revoked_at = self.world.now
        self.world.land(compact(policy), "someone")

    def verdict(self):
        """The broken promises, and counts of what happened."""
        problems, counts = [], Counter()
        versions = [(time, facts(text), author) for time, text, author in self.world.versions]
        by_process = {task.process: task for task in self.tasks}
        for (_, before, _), (time, after, author) in zip(versions, versions[1:]):
            if author in by_process:
                for subject in {*before, *after} - {by_process[author].subject}:
                    if before.get(subject) != after.get(subject):
                        problems += self.judge_side_effect(by_process[author], subject, time, versions, counts)
        for task in self.tasks:
            counts["killed" if task.ended is None else "failed" if task.error else "acknowledged"] += 1
            if task.changed is not None:
                problems += self.judge_answer(task, versions)
        return problems, counts

    def judge_side_effect(self, task, subject, time, versions, counts):
        """A write changed something that its task does not own."""
        sid = subject[0]
        if not task.process.late and not any(self.was_late(author, when, time) for when, _, author in versions):
            read_at = task.process.read_times[time]
            if sid == "Revoked" and self.revoked_at > read_at - self.faults.staleness:
                counts["outside edits undone while seconds old"] += 1
                return []
            return [f"{task.process} changed {subject} at {time:.2f}"]
        counts["undone by a late write"] += 1
        owners = {each.process: each for each in self.tasks if each.subject == subject}
        # A request that lands after its task has ended is a stray copy, not the edit that was acknowledged.
        edits = [
            owners[author]
            for when, _, author in versions
            if author in owners and when < min(time, owners[author].ended or time)
        ]
        lost = edits and edits[-1].changed and versions[-1][1].get(subject) != edits[-1].wanted
        told = [text for each in self.tasks if (each.ended or 0) >= time for text in (each.error, *each.warnings)]
        superseded = any(when > time and author in owners for when, _, author in versions)
        if not lost or superseded or any(sid in text for text in told):
            return []
        if any(sid in text for each in self.tasks if each.ended is None for text in each.warnings):
            counts["undone, and noticed only by a run that was then killed"] += 1
            return []
        return [f"{task.process} undid {subject} at {time:.2f}, and no one was told"]

    def was_late(self, author, landed, time):
        """Writers who read just before a late write landed will overwrite it in turn."""
        return getattr(author, "late", False) and time - TIMING.lease - 2 * TIMING.settle < landed <= time

    def judge_answer(self, task, versions):
        """At some moment during the task, the policy has to have said what the task reports."""
        if any("may be out of date" in warning for warning in task.warnings):
            return []
        if any(
            self.was_late(author, when, moment) for when, _, author in versions for moment in (task.started, task.ended)
        ):
            return []
        ends = [time for time, _, _ in versions[1:]] + [float("inf")]
        during = [said for (time, said, _), end in zip(versions, ends) if time <= task.ended and end >= task.started]
        if not any(said.get(task.subject) == task.wanted for said in during):
            return [f"{task.process} reported success, but {task.subject} never was {task.wanted}"]
        if not task.changed and any(author is task.process and when <= task.ended for when, _, author in versions):
            return [f"{task.process} wrote, but reported no change"]
        return []
