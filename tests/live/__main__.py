"""`make test-live ACCOUNT=ID`: the contract suite and our assumptions, on whatever the caller's credentials reach."""

import argparse
import inspect
import re
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from ansible_collections.sharedpolicy.aws.plugins.module_utils._runtime import defer_signals
from tests.integration import test_targets
from tests.support.kinds import KINDS

from . import probes, report
from .account import DENIED, LACKING, Live, LiveTasks, Stopped, Unsupported, is_among
from .holders import MAKERS, ONLY_WHEN_NAMED

CONTRACT = [
    each for each in vars(test_targets).values() if any(mark.name == "live" for mark in getattr(each, "pytestmark", ()))
]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--account", required=True, help="it refuses to start in any other")
    parser.add_argument(
        "--kinds", default="", help=f"with commas, or all. By default all but {', '.join(ONLY_WHEN_NAMED)}"
    )
    parser.add_argument("--settle", type=float, help="lock.settle, and so the lag that is assumed")
    parser.add_argument("--report", type=Path, default=Path(".build/live-report.md"))
    arguments = parser.parse_args()
    arguments.account = re.sub("[- ]", "", arguments.account)
    if not re.fullmatch("[0-9]{12}", arguments.account):
        parser.error("Name the account to test in, as in: make test-live ACCOUNT=123456789012")
    named = list(MAKERS) if arguments.kinds == "all" else re.findall(r"[\w-]+", arguments.kinds)
    if unknown := set(named) - set(MAKERS):
        parser.error(f"There is no kind {', '.join(unknown)}. The kinds are {', '.join(MAKERS)}.")
    arguments.kinds = list(dict.fromkeys(named)) or [each for each in MAKERS if each not in ONLY_WHEN_NAMED]
    return arguments


def announce(aws, kinds):
    print(f"In account {aws.account} and {aws.region}, this creates and then removes, marked {aws.prefix}:")
    print("- an on-demand DynamoDB table, and roles whose permissions reach nothing but these resources")
    if usual := [each for each in kinds if each not in ONLY_WHEN_NAMED]:
        print(f"- about 20 resources, one at a time, of each of these kinds: {', '.join(usual)}")
    for kind in (each for each in kinds if each in ONLY_WHEN_NAMED):
        print(f"- {ONLY_WHEN_NAMED[kind]}")
    print("Its statements allow nothing to another account. It also asks IAM Access Analyzer 12 questions.")
    print(
        "We estimate under $0.10 beyond any price above, and 15 to 45 minutes, as the kinds run side by side.",
        flush=True,
    )
    if sys.stdin.isatty():
        input("Press Enter to go on, or Ctrl-C to stop. ")


def verdict_on(error):
    if isinstance(error, Unsupported) or is_among(error, LACKING):
        return "unsupported", str(error)
    detail = str(error) or traceback.extract_tb(error.__traceback__)[-1].line
    return "differs" if isinstance(error, probes.Differs) else "failed", detail


def attempt(aws, function, name):
    """The step, and whether the kind's others can follow. Each gets a holder of its own."""
    step = partial(report.Step, name or "account", function.__name__.removeprefix("test_"))
    given = {"aws": aws, "run": LiveTasks(aws)}
    if name:
        try:
            holder, elements = MAKERS[name](aws)
        except Exception as error:
            if isinstance(error, Unsupported) or is_among(error, DENIED + LACKING):
                return report.Step(name, "every step", *verdict_on(error)), False
            return step(*verdict_on(error)), True
        kind = replace(KINDS[name], elements={**KINDS[name].elements, **elements}, pause=aws.pause_of(KINDS[name]))
        given.update(kind=kind, holder=aws.patient(holder), statement=kind.statement)
    aws.requests.clear()
    try:
        seen = function(**{each: given[each] for each in inspect.signature(function).parameters})
        return step("ok", seen or ""), True
    except pytest.skip.Exception:
        return step("ok", ""), True
    except Exception as error:
        return step(*verdict_on(error)), True


def run_one_kind(aws, name, steps):
    """None stands for the steps that are about the account."""
    functions = (*probes.FOR_EACH_KIND, *CONTRACT) if name else probes.FOR_THE_ACCOUNT
    for function in (each for each in functions if probes.applies(each, name)):
        try:
            step, can_go_on = attempt(aws, function, name)
        except Stopped:
            return
        finally:
            aws.clean_up()
        if aws.stopping.is_set():
            return
        steps.append(step)
        print(f"{step.verdict:11} {step.kind}: {step.name}\n", end="", flush=True)
        if not can_go_on:
            return


def run_steps(aws, kinds, steps):
    """The kinds run side by side, since each mostly waits. Only this thread sees a signal."""
    aws.to_remove(f"table {aws.prefix}", lambda: aws.client("dynamodb").delete_table(TableName=aws.prefix))
    with defer_signals() as has_a_signal, ThreadPoolExecutor(len(kinds) + 1) as pool:
        runs = [pool.submit(run_one_kind, aws.for_a_kind(), name, steps) for name in (None, *kinds)]
        while wait(runs, timeout=0.02).not_done:
            if has_a_signal():
                aws.stopping.set()
    for each in runs:
        each.result()


def main():
    arguments = parse_arguments()
    try:
        aws = Live(arguments.settle)
    except (BotoCoreError, ClientError) as error:
        sys.exit(f"Cannot tell whose credentials these are, so nothing was created. {error}")
    if aws.account != arguments.account:
        sys.exit(
            f"The credentials are for account {aws.account}, but ACCOUNT is {arguments.account}. Nothing was created."
        )
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    steps, interrupted = [], False
    try:
        announce(aws, arguments.kinds)
        run_steps(aws, arguments.kinds, steps)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        # A terminal that has hung up must not stop the removal.
        with suppress(OSError):
            print("Removing what was created.", flush=True)
        aws.clean_up()
    order = ["account", *arguments.kinds]
    steps.sort(key=lambda step: order.index(step.kind))
    arguments.report.parent.mkdir(parents=True, exist_ok=True)
    arguments.report.write_text(text := report.render(aws, steps, interrupted))
    print(f"\n{text}\nThis report is in {arguments.report}.")
    sys.exit(interrupted or bool(aws.left_behind) or any(each.verdict in report.PROBLEMS for each in steps))


main()
