"""Many ansible-playbook processes, each adding its own Sid to one bucket policy and one trust policy."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.common import print_row, stand_in, start, statement
from tests.support import playbook, world
from tests.support.standin import StandIn


def family(pid: int) -> Iterator[int]:
    """A process and all below it. Ansible's workers leave its process group."""
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield from family(int(child))


def kill_at_write(aws: StandIn, action: str, skip: int, processes: dict[str, subprocess.Popen[bytes]]) -> None:
    """SIGKILL the run that is writing, when it holds the lease and its request is on the way."""

    def kill() -> None:
        request = next(each for each in reversed(aws.requests) if each.action == action)
        document = request.params.get("Policy") or request.params["PolicyDocument"]
        sid = document.rpartition('"Sid":"')[2].partition('"')[0]
        for pid in list(family(processes[sid].pid)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    aws.inject(action, before=kill, skip=skip)


def race(aws: StandIn, contender: str, runs: int, kills: int) -> bool:
    aws.reset()
    bucket, role = world.bucket(aws).put(statement("Theirs")), world.role(aws)
    # 50 Sids do not fit in the default 2,048 characters.
    aws.staleness, aws.table_delay, aws.limits = 2, 2, {"trust": 8192}
    processes: dict[str, subprocess.Popen[bytes]] = {}
    for number in range(kills):
        action = ("s3:PutBucketPolicy", "iam:UpdateAssumeRolePolicy")[number % 2]
        kill_at_write(aws, action, runs // (kills + 1), processes)

    started = time.monotonic()
    for sid in (f"Run{number}" for number in range(runs)):
        trust = {
            "Sid": sid,
            "Effect": "Allow",
            "Principal": {"Service": "ec2.amazonaws.com"},
            "Action": "sts:AssumeRole",
        }
        processes[sid] = start(contender, {"looped": [statement(sid)], "trust": trust})
    ended = {sid: playbook.finish(process, fails=None, timeout=1800) for sid, process in processes.items()}

    succeeded = {sid for sid, run in ended.items() if run.status == 0}
    killed = sum(run.status == -signal.SIGKILL for run in ended.values())
    kept = [set(holder.sids()) & set(ended) for holder in (bucket, role)]
    lost = sum(len(succeeded - each) for each in kept)
    name = "amazon.aws recipe" if contender == "recipe" else "sharedpolicy.aws"
    print_row([name, runs, killed, len(succeeded), *map(len, kept), lost, f"{time.monotonic() - started:.0f} s"])
    return (lost, len(succeeded), killed) == (0, runs - kills, kills) and "Theirs" in bucket.sids()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--kills", type=int, default=4, help="each costs a lease and a settle time, 90 s")
    args = parser.parse_args()
    columns = [
        "",
        "Runs",
        "Killed",
        "Reported success",
        "In the bucket",
        "In the trust policy",
        "Acknowledged and lost",
    ]
    print_row([*columns, "Time"], header=True)
    with stand_in() as aws:
        sound = [race(aws, "ours", args.runs, kills) for kills in sorted({0, args.kills})]
        race(aws, "recipe", args.runs, 0)
    sys.exit(not all(sound))


main()
