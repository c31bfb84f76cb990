"""`make check-simulator`: the engine's two properties, with iam-simulate as the oracle."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from ansible_collections.sharedpolicy.aws.plugins.filter.access_diff import access_diff
from tests.access import generate

PAIRS, REQUESTS = 1000, 20


def main():
    trials = []
    for seed in range(PAIRS):
        rng = random.Random(seed)
        sides = generate.pair(rng)
        rows = [row for each in access_diff(*sides).values() for row in each]
        trials += [(seed, sides, row["example"], row) for row in rows if "example" in row]
        trials += [(seed, sides, generate.request(rng), rows) for _ in range(REQUESTS)]
    questions = [{"policy": side, "request": in_full(request)} for _seed, sides, request, _ in trials for side in sides]
    command = ["node", Path(__file__).with_suffix(".mjs")]
    output = subprocess.run(command, cwd=sys.argv[1], input=json.dumps(questions), text=True, stdout=-1, check=True)
    decisions = json.loads(output.stdout)

    counts = Counter()
    for (seed, _sides, request, expected), *move in zip(trials, decisions[::2], decisions[1::2]):
        is_example = isinstance(expected, dict)
        rows = [row for row in ([expected] if is_example else expected) if [row["before"], row["after"]] == move]
        if None in move:
            verdict = "refused by iam-simulate"
        elif is_example:
            verdict = "true" if rows else "WRONG"
        elif move[0] == move[1]:
            verdict = "unchanged"
        else:
            verdict = "in a row" if any(generate.falls_under(row, request) for row in rows) else "WRONG"
        counts["examples" if is_example else "random requests", verdict] += 1
        if verdict == "WRONG":
            print(f"seed {seed}: iam-simulate says {move} for {request}")
    print(*(f"{count:6} {kind}: {verdict}" for (kind, verdict), count in sorted(counts.items())), sep="\n")
    checked = min(counts["examples", "true"], counts["random requests", "in a row"])
    sys.exit(checked < PAIRS / 2 or any(verdict == "WRONG" for _kind, verdict in counts))


def in_full(request):
    """iam-simulate does not derive keys from the principal."""
    principal = request["principal"]
    derived = (
        {"aws:PrincipalArn": principal, "aws:PrincipalAccount": principal.split(":")[4]} if ":" in principal else {}
    )
    # A session comes with its role's ARN.
    return {**request, "context": {**derived, **request["context"]}}


main()
