"""What the requests of an AWS service carry, when it acts as itself.

A service's *source* is the account or resource for which it acts. The table of condition keys says which keys name a
source, and which keys a service never sends. This file has what differs from one service to the next.
"""

from __future__ import annotations

import re

from .._access.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Rule
from .._policy import condition_keys as keys

ANY_SERVICE = Clause(PRINCIPAL, PRINCIPAL, ("Service:*",))
_CLOUDTRAIL = Clause(PRINCIPAL, PRINCIPAL, ("Service:cloudtrail.amazonaws.com",))
SOURCE_KEYS = keys.keys_about(keys.SOURCE)
# Where SES puts the account for which it stores mail, in the statement of its older guide.
SOURCE_KEY_OF_SES = "aws:referer"
# A bucket's ARN has no account, but its name belongs to one.
ONE_BUCKET = re.compile("arn:[^:]*:s3:[^:]*:[^:]*:[^*?]+")

# Each of these tables is by the service whose policy it is, and follows AWS's guides. A service that is in neither of
# the first two may or may not send its source.
_SENDING_A_SOURCE = {
    "s3": """
        billingreports cloudfront cloudtrail config delivery.logs guardduty logging.s3 logs macie s3 ses storage-lens.s3
    """,
    "kms": "cloudfront cloudtrail config delivery.logs guardduty logs macie",
    "sns": "budgets cloudtrail cloudwatch config events.rds s3 ses",
    "sqs": "events s3 sns",
    "ecr": "codebuild",
    "logs": "delivery.logs",
    "secretsmanager": "*",
}
# The principals for which the guides give a statement with no condition on the source.
ALLOWED_WITHOUT_A_SOURCE = {
    # IAM lets no one pass a role to a service from another account.
    "sts": ("Service:*",),
    "s3": ("Service:logdelivery.elasticloadbalancing.amazonaws.com",),
    "sns": ("Service:events.amazonaws.com",),
    "glue": ("Service:ram.amazonaws.com",),
}
# Requests that the guides allow with no condition, although that service sends its source with others.
EXCEPTIONS = {
    "kms": [Rule((_CLOUDTRAIL, Clause(ACTION, ACTION, ("kms:DescribeKey", "kms:Decrypt"))))],
    "logs": [Rule((Clause(RESOURCE, RESOURCE, ("arn:*:logs:*:*:log-group:/aws/events/*",)),))],
}


def short_name(principal: str) -> str:
    """Such as `logs`, for Service:logs.eu-west-1.amazonaws.com."""
    name = principal.removeprefix("Service:").lower()
    return re.sub(r"(\.[a-z]+(-[a-z]+)+-[0-9]+)?\.amazonaws\.com(\.cn)?$", "", name)


def sends_a_source(principal: str, to: str) -> bool:
    """Whether that is known of a principal such as Service:logs.eu-west-1.amazonaws.com, calling the service `to`."""
    return not {short_name(principal), "*"}.isdisjoint(_SENDING_A_SOURCE.get(to, "").split())


def tests_the_source(tests: list[Clause]) -> bool:
    return any(each.name in SOURCE_KEYS for each in tests)


def is_encryption_context(key: str) -> bool:
    """Services tell KMS for which of their resources they use a key, as in kms:EncryptionContext:aws:logs:arn."""
    return key.startswith("kms:") and keys.condition_key(key).about == keys.SOURCE
