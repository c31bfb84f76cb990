"""`make demo`: two accounts are onboarded at once, and one is offboarded, in a stand-in for AWS on loopback."""

import json
import os
import sys

from tests.support import playbook
from tests.support.environment import isolate
from tests.support.organisation import ACCOUNTS, Organisation
from tests.support.standin import StandIn


def run(title: str, organisation: Organisation, accounts: list[str], *flags: str, state: str = "present") -> int:
    print(f"\n\n######## {title}\n", flush=True)
    variables = {**organisation.variables(), "account_onboarding_state": state}
    # One log source keeps the diffs short.
    variables["account_onboarding_log_sources"] = "config"
    processes = [
        playbook.start(
            "sharedpolicy.aws.onboard_account",
            *flags,
            "-e",
            json.dumps({**variables, "account_onboarding_account_id": account}),
        )
        for account in accounts
    ]
    runs = [playbook.finish(process) for process in processes]
    for account, finished in zip(accounts, runs):
        print(finished.output if "--diff" in flags else f"{account}: {finished.changed} tasks changed something")
    print("Sids in the bucket's policy:", ", ".join(sid or "(no Sid)" for sid in organisation.bucket.sids()))
    return sum(finished.changed for finished in runs)


def main() -> None:
    isolate()
    with StandIn() as aws:
        os.environ.update(aws.environment(), ANSIBLE_DISPLAY_SKIPPED_HOSTS="false")
        if sys.stdout.isatty():
            os.environ["ANSIBLE_FORCE_COLOR"] = "true"
        organisation = Organisation(aws)
        aws.staleness = 0.5
        first, second = ACCOUNTS
        print("The policies already hold other teams' statements. Reads lag by up to half a second, as on AWS.")
        run(f"Preview {first} with --check --diff", organisation, [first], "--check", "--diff")
        run(f"Onboard {first} and {second} at the same time", organisation, [first, second])
        repeated = run(
            "Do it again: AWS has respelled the policies, but nothing changes", organisation, [first, second]
        )
        run(f"Offboard {first}: only its own values go", organisation, [first], "--diff", state="absent")
        left = [account for account in ACCOUNTS if account in json.dumps(organisation.central_policies())]
        print("Accounts in the central policies:", ", ".join(left))
        sys.exit(bool(repeated or left != [second]))


main()
