"""policy_set on 1, 60 and 600 bucket policies at 30 ms a request, beside single tasks and the amazon.aws recipe."""

from __future__ import annotations

import statistics
import tempfile
from typing import Any

from benchmarks.common import PLAYBOOKS, Cost, measure, play, print_row, stand_in, statement
from tests.support import world
from tests.support.organisation import many
from tests.support.standin import ACCOUNT, StandIn
from tests.support.tasks import Tasks

LATENCY = 0.03
SID = "OursOwnedByPayments"


def buckets(aws: StandIn, accounts: list[str]) -> list[world.Holder]:
    """One for each entry, with a neighbour's statement, in accounts whose lock tables exist."""
    aws.latency = 0
    made = []
    for account in accounts:
        name = f"bucket-{len(aws.kept.setdefault('buckets', []))}"
        aws.kept["buckets"].append(name)
        made.append(world.bucket(aws, name, account=account).put(in_bucket(name, "Theirs")))
    for account in set(accounts) - aws.kept.setdefault("with a table", set()):
        aws.kept["with a table"].add(account)
        world.assumable_role(aws, account)
        name = f"first-in-{account}"
        Tasks(aws)(
            world.bucket(aws, name, account=account), statement=in_bucket(name, "A"), assume_role=role_in(account)
        )
    aws.latency = LATENCY
    return made


def role_in(account: str) -> str:
    return f"arn:aws:iam::{account}:role/OrganizationAccountAccessRole"


def in_bucket(name: str, sid: str = SID) -> dict[str, Any]:
    return {**statement(sid), "Resource": f"arn:aws:s3:::{name}/{sid}/*"}


def as_a_set(holders: list[world.Holder], accounts: list[str]) -> list[dict[str, Any]]:
    items = [{"arn": each.arn, "statements": [in_bucket(each.options["bucket"])]} for each in holders]
    for item, account in zip(items, accounts):
        item.update({} if account == ACCOUNT else {"assume_role": role_in(account)})
    return [{"sharedpolicy.aws.policy_set": {"owner": "Payments", "exclusive": True, "policies": items}}]


def as_single_tasks(holders: list[world.Holder], _accounts: list[str]) -> list[dict[str, Any]]:
    options = [{**each.options, "statement": in_bucket(each.options["bucket"])} for each in holders]
    return [{"sharedpolicy.aws.s3_policy_statement": each} for each in options]


def by_the_recipe(holders: list[world.Holder], _accounts: list[str]) -> list[dict[str, Any]]:
    recipe = str(PLAYBOOKS / "tasks/recipe_statement.yml")
    variables = [{**each.options, "item": in_bucket(each.options["bucket"])} for each in holders]
    return [{"ansible.builtin.import_tasks": recipe, "vars": each} for each in variables]


def main() -> None:
    # The recipe lists all buckets in every task, so it goes first, while there are few.
    rows = [
        ("60 times the amazon.aws recipe", by_the_recipe, [ACCOUNT] * 60, 1),
        ("`policy_set`, 1 policy", as_a_set, [ACCOUNT], 3),
        ("`policy_set`, 60 policies", as_a_set, [ACCOUNT] * 60, 3),
        ("60 single tasks", as_single_tasks, [ACCOUNT] * 60, 1),
        ("`policy_set`, 600 policies", as_a_set, [ACCOUNT] * 600, 1),
        ("`policy_set`, 200 policies in 200 accounts", as_a_set, many(200), 1),
    ]
    print_row(["Work", "Time", "Requests", "Peak MB"], header=True)
    with stand_in() as aws, tempfile.TemporaryDirectory() as directory:
        for work, tasks_for, accounts, repeats in rows:
            costs: list[Cost] = []
            for _ in range(repeats):
                holders = buckets(aws, accounts)
                costs.append(measure(aws, play(directory, *tasks_for(holders, accounts)), {}))
                if any(each.sids() != ["Theirs", SID] for each in holders):
                    raise SystemExit(f"{work} left a policy that is not as asked.")
            seconds = statistics.median(each.seconds for each in costs)
            print_row([work, f"{seconds:.2f} s", costs[-1].requests, max(each.megabytes for each in costs)])


main()
