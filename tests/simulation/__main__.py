"""`python -m tests.simulation` runs many schedules; with --seed it replays one and prints its events."""

import argparse
import sys
from collections import Counter

from tests.simulation.scenario import Scenario

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10_000)
parser.add_argument("--seed", type=int)
parser.add_argument("--without", choices=["trust_rule", "lease"], help="switch a part of the protocol off")
args = parser.parse_args()

totals, failing = Counter(), []
seeds = range(args.seeds) if args.seed is None else [args.seed]
for seed in seeds:
    scenario = Scenario(seed, **({args.without: False} if args.without else {}))
    problems, counts = scenario.verdict()
    totals += counts
    failing += [seed] if problems else []
    if args.seed is not None:
        print(scenario.faults, *scenario.world.log, *problems, sep="\n")
print(*(f"{count:8} {name}" for name, count in totals.most_common()), sep="\n")
print(f"{len(failing)} of {len(seeds)} schedules broke a promise", *failing[:10])
sys.exit(bool(failing))
