"""Our tasks beside the amazon.aws recipe and our last release, in one run. See docs/contributing/performance.md."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.bucket import BucketPolicy
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.canonical import Canon
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.edit import parse_edit
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.plan import describe, make_plan
from benchmarks.common import PLAYBOOKS, Cost, measure, median, play, print_row, stand_in, statement
from tests.support import release, world
from tests.support.standin import StandIn
from tests.support.tasks import Tasks

OURS = "sharedpolicy.aws.s3_policy_statement"
Statements = list[dict[str, Any]]


class Bench:
    def __init__(self, aws: StandIn, directory: str, latency: float) -> None:
        self._aws, self._directory, self._latency = aws, directory, latency
        self._last_release = Path(directory, "release")
        if not self._last_release.exists():
            release.unpack(self._last_release)

    def recipe(self, wanted: Statements, times: int, stored: bool = False) -> Cost:
        return median([self._once(PLAYBOOKS / "recipe.yml", wanted, stored) for _ in range(times)])

    def ours(self, wanted: Statements, times: int, *tasks: dict[str, Any], stored: bool = False) -> tuple[Cost, Cost]:
        """The last release's, and the working tree's. They take turns, so that a busy machine slows both."""
        path, then, now = play(self._directory, *tasks), [], []
        for _ in range(times):
            then.append(self._once(path, wanted, stored, self._last_release))
            now.append(self._once(path, wanted, stored))
        return median(then), median(now)

    def _once(self, path: Path, wanted: Statements, stored: bool, collections: Path | None = None) -> Cost:
        aws = self._aws
        aws.reset()
        bucket = world.bucket(aws)
        # Makes the lock table, which an account does once.
        Tasks(aws)(bucket, statements=[statement("Theirs"), *(wanted if stored else [])])
        aws.latency = self._latency
        cost = measure(aws, path, {"looped": wanted}, collections)
        if bucket.sids() != ["Theirs", *(each["Sid"] for each in wanted)]:
            sys.exit(f"{path} left {bucket.sids()}")
        return cost


def row(work: str, recipe: Cost, then: Cost, now: Cost) -> None:
    seconds = [f"{recipe.seconds:.2f} s", f"{then.seconds:.3f} s", f"{now.seconds:.3f} s"]
    ratios = [f"**{recipe.seconds / now.seconds:.0f}x**", f"{recipe.wall_seconds / now.wall_seconds:.1f}x"]
    print_row([work, *seconds, *ratios, f"{recipe.requests} / {now.requests}", f"{recipe.megabytes} / {now.megabytes}"])


def adding(**options: Any) -> dict[str, Any]:
    return {OURS: {"bucket": world.BUCKET, **options}}


def compare(bench: Bench, size: int, repeats: int) -> None:
    # A short play varies more from run to run.
    more = 5 * repeats
    many = [statement(f"Team{number}") for number in range(size)]
    one, few = many[:1], many[:10]
    print_row(["Work", "Recipe", release.VERSION, "Now", "Ratio", "With start-up", "Requests", "Peak MB"], header=True)
    row("A play of one task", bench.recipe(one, 3), *bench.ours(one, more, adding(statement=one[0])))
    costs = (bench.recipe(few, 1), *bench.ours(few, repeats, *(adding(statement=each) for each in few)))
    row(f"One task, of {len(few)} in a play", *(each.per(len(few)) for each in costs))
    recipe = bench.recipe(many, 1)
    loop = {**adding(statement="{{ item }}"), "loop": "{{ looped }}"}
    row(f"A `loop` of {size}", recipe, *bench.ours(many, repeats, loop))
    row(f"{size} in one `statements` task", recipe, *bench.ours(many, more, adding(statements="{{ looped }}")))
    no_op = bench.ours(one, more, adding(statement=one[0]), stored=True)
    row("A play of one no-op", bench.recipe(one, 3, stored=True), *no_op)


def profile(work: Callable[[], object]) -> tuple[float, int]:
    """Median seconds, and the peak of bytes allocated."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return statistics.median(times), peak


def comparison(size: int) -> Callable[[], object]:
    """All that a task computes when every one of `size` statements changes. No bucket policy could hold 500."""
    policy = world.document(*(statement(f"Team{number}") for number in range(size)))
    wanted = [{**each, "Action": ["s3:PutObject", "s3:GetObject"]} for each in policy["Statement"]]
    canon = Canon("aws", "s3")

    def work() -> object:
        edit = parse_edit(BucketPolicy.dialect, statements=wanted)
        plan = make_plan(policy, edit, BucketPolicy.dialect, canon)
        return canon.fingerprint(policy), canon.fingerprint(plan.after), describe(plan, canon)

    return work


def joining(size: int) -> Callable[[], object]:
    """`size` accounts join one statement, each in an item of `edits`."""
    edits = [{"statement": world.grant("Members", f"{number:012}", Resource="*")} for number in range(size)]
    canon = Canon("aws", "s3")

    def work() -> object:
        edit = parse_edit(BucketPolicy.dialect, edits=edits, merge=["Principal"])
        return make_plan(None, edit, BucketPolicy.dialect, canon)

    return work


def scale(aws: StandIn, directory: str, size: int) -> None:
    print("\nAt ten times the size:\n")
    print_row(["Work", "Time", "Requests", "Peak memory"], header=True)
    for count in (size, 10 * size):
        seconds, peak = profile(comparison(count))
        print_row([f"Compare, merge and diff {count} statements", f"{seconds * 1000:.1f} ms", 0, f"{peak // 1024} KB"])
    for count in (20 * size, 200 * size):
        seconds, peak = profile(joining(count))
        print_row([f"Plan {count:,} `edits` of one statement", f"{seconds * 1000:.1f} ms", 0, f"{peak // 1024} KB"])
    for count in (size, 10 * size):
        aws.reset()
        policies = [world.managed(aws, f"policy{number}").arn for number in range(10)]
        roles = [world.role(aws, f"role{number}").arn for number in range(count // 10)]
        cost = measure(
            aws, play(directory, {"sharedpolicy.aws.iam_policy_attach": {"policies": policies, "roles": roles}}), {}
        )
        print_row([f"Attach {count} pairs", f"{cost.seconds:.2f} s", cost.requests, f"{cost.megabytes} MB"])
    aws.reset()
    aws.load_aws_policies()
    task = {"sharedpolicy.aws.iam_policy_attach": {"policy": "ViewOnlyAccess", "role": world.role(aws).arn}}
    cost = measure(aws, play(directory, task), {})
    print_row(["Attach one AWS policy by name", f"{cost.seconds:.2f} s", cost.requests, f"{cost.megabytes} MB"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with stand_in() as aws, tempfile.TemporaryDirectory() as directory:
        for latency in (0, 0.03):
            print(f"\nWith {latency * 1000:.0f} ms added to each request:\n")
            compare(Bench(aws, directory, latency), args.size, args.repeats)
        scale(aws, directory, args.size)


main()
