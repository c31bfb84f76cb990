"""policy_search_info over 100 accounts, and over 1,000 policies of mixed kinds, at 30 ms a request."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.common import Cost, measure, play, print_row, stand_in
from tests.support import world
from tests.support.kinds import KINDS
from tests.support.organisation import many
from tests.support.standin import ACCOUNT

LATENCY = 0.03
PARTNER = "555566667777"
# Each of these takes at least one request of its own. Trust and inline policies come with their listings.
MAKERS = {
    "bucket": world.bucket,
    "queue": world.queue,
    "topic": world.topic,
    "key": world.key,
    "secret": world.secret,
    "repository": world.repository,
    "managed": world.managed,
    "event_bus": KINDS["event_bus"].create,
}


def search_for(directory: str, matches: int, **scope: object) -> Path:
    search = {"sharedpolicy.aws.policy_search_info": {"mentions": PARTNER, **scope}, "register": "found"}
    complete = {"ansible.builtin.assert": {"that": f"found.matches | length == {matches} and not found.unreadable"}}
    return play(directory, search, complete)


def name_the_partner(holder: world.Holder, kind: str) -> None:
    holder.put(*(holder.policy() or world.document())["Statement"], KINDS[kind].statement("Ours", PARTNER))


def many_policies(directory: str) -> None:
    with stand_in() as aws:
        for kind, create in MAKERS.items():
            for number in range(1000 // len(MAKERS)):
                name_the_partner(create(aws, f"policy{number}"), kind)
        aws.latency = LATENCY
        report("1,000 policies in one account", measure(aws, search_for(directory, 1000), {}))


def many_accounts(directory: str) -> None:
    with stand_in() as aws:
        accounts = many(100)
        aws.organization = {"r-a1b2": [ACCOUNT, *accounts]}
        for account in accounts:
            world.assumable_role(aws, account)
            name_the_partner(world.bucket(aws, f"logs-{account}", account=account), "bucket")
            name_the_partner(world.queue(aws, account=account), "queue")
            name_the_partner(world.role(aws, account=account), "trust")
        # The stand-in sets up each service of an account on first use, which AWS does not have to.
        measure(aws, search_for(directory, 300, accounts=accounts), {})
        aws.latency = LATENCY
        for work, count in (("1 account with 3 matches", 1), ("100 such accounts", 100)):
            report(work, measure(aws, search_for(directory, 3 * count, accounts=accounts[:count]), {}))


def report(work: str, cost: Cost) -> None:
    print_row([work, f"{cost.seconds:.1f} s", cost.requests, cost.megabytes, cost.output.count(" done.")])


def main() -> None:
    print_row(["Work", "Time", "Requests", "Peak MB", "Lines of progress"], header=True)
    with tempfile.TemporaryDirectory() as directory:
        many_accounts(directory)
        many_policies(directory)


main()
