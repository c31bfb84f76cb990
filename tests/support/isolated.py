"""`python -m tests.support.isolated COMMAND` runs a command that cannot reach a real AWS account."""

import os
import sys

from .environment import isolate

isolate()
os.execvp(sys.argv[1], sys.argv[1:])
