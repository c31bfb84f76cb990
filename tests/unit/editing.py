"""The pure core, end to end: options and a policy in, a plan out."""

import difflib

from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.bucket import BucketPolicy
from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.inline import InlinePolicy
from ansible_collections.sharedpolicy.aws.plugins.module_utils._kinds.trust import TrustPolicy
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.canonical import Canon
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.edit import parse_edit
from ansible_collections.sharedpolicy.aws.plugins.module_utils._policy.plan import describe, make_plan

DIALECTS = {"s3": BucketPolicy.dialect, "trust": TrustPolicy.dialect, "identity": InlinePolicy.dialect}
S3 = Canon("aws", "s3")


def plan(policy, holder="s3", partition="aws", **options):
    dialect = DIALECTS[holder]
    return make_plan(policy, parse_edit(dialect, **options), dialect, Canon(partition, dialect.service))


def said(planned):
    return [each.message for each in planned.findings]


def changed_lines(policy, **options):
    """What --diff marks with - and +."""
    sides = describe(plan(policy, **options), S3)
    lines = list(difflib.unified_diff(sides.before.splitlines(), sides.after.splitlines()))[2:]
    return [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]
