"""`python measure.py COMMAND` runs a command, and prints the peak memory of its largest process.

It is a process of its own because Linux counts a parent's memory towards its child's peak.
"""

import resource
import subprocess
import sys

status = subprocess.call(sys.argv[1:])
print("PEAK", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(status)
