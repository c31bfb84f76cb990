"""`python -m tests.support.serve FILE` serves an organisation until it is ended, and writes its details to FILE."""

import json
import os
import sys
import time
from pathlib import Path

from .environment import isolate
from .organisation import Organisation
from .standin import StandIn

LONGEST_LIFE_SECONDS = 900

isolate()
with StandIn() as aws:
    organisation = Organisation(aws)
    aws.staleness = 0.2
    details = {
        "pid": os.getpid(),
        "environment": {**aws.environment(), "AWS_EC2_METADATA_DISABLED": "true"},
        "key": organisation.key.arn,
        "topic": organisation.topic.arn,
        "bucket_policy": organisation.bucket.policy(),
    }
    draft = Path(sys.argv[1] + ".new")
    draft.write_text(json.dumps(details))
    draft.replace(sys.argv[1])
    time.sleep(LONGEST_LIFE_SECONDS)
