"""The headers with which AWS's services write to a bucket. A policy's author can choose them only for other callers."""

from __future__ import annotations

from .._access.clauses import Clause, lacking
from .._access.log_writers import LOG_WRITERS
from .._access.principals import account_of
from .services import short_name

_ACL, _ENCRYPTION = "s3:x-amz-acl", "s3:x-amz-server-side-encryption"
_KMS_KEY, _CUSTOMERS_KEY = f"{_ENCRYPTION}-aws-kms-key-id", f"{_ENCRYPTION}-customer-algorithm"
_OPTIONAL = (_ACL, _ENCRYPTION, _KMS_KEY, "s3:x-amz-storage-class", "s3:x-amz-grant-full-control")
_LOAD_BALANCERS = "logdelivery.elasticloadbalancing"

# The logs of S3 and of load balancers take only SSE-S3, and S3 leaves even that to the bucket's default.
_NEVER_SENT = {"logging.s3": (_ENCRYPTION, _KMS_KEY), _LOAD_BALANCERS: (_KMS_KEY,)}
# From the policies in AWS's guides, and from public policies that are known to let the logs through.
_SENT = {
    "cloudtrail": (_ACL, _ENCRYPTION, _KMS_KEY),
    "config": (_ACL, _ENCRYPTION, _KMS_KEY),
    "guardduty": (_ENCRYPTION, _KMS_KEY),
    "macie": (_ENCRYPTION, _KMS_KEY),
    "delivery.logs": (_ACL,),
    "logs": (_ACL,),
    "s3": (_ACL,),
    "storage-lens.s3": (_ACL,),
    _LOAD_BALANCERS: (_ACL, _ENCRYPTION),
}


def _service(principal: str) -> str:
    """Empty for a principal that is no service."""
    if LOG_WRITERS.get(account_of(principal) or "") == "load balancer logs":
        return _LOAD_BALANCERS
    return short_name(principal) if principal.startswith("Service:") else ""


def never_sent_by(principal: str) -> tuple[str, ...]:
    """No service has a customer's own key to send."""
    service = _service(principal)
    return (_CUSTOMERS_KEY, *_NEVER_SENT.get(service, ())) if service else ()


def known_of(principal: str, tested: list[str]) -> list[Clause]:
    """What is sure of its requests, as far as the `tested` keys go."""
    clauses = list(lacking(never_sent_by(principal)))
    if _service(principal) == _LOAD_BALANCERS:
        clauses.append(Clause(_ENCRYPTION, "StringEquals", ("AES256",), if_exists=True))
    if _ACL in _SENT.get(_service(principal), ()):
        clauses.append(Clause(_ACL, "StringEquals", ("bucket-owner-full-control",), if_exists=True))
    return [each for each in clauses if each.name in tested]


def in_doubt(principal: str) -> list[str]:
    """The headers that a service is not known to send, nor to leave out."""
    service = _service(principal)
    known = (*_SENT.get(service, ()), *never_sent_by(principal))
    return [each for each in _OPTIONAL if each not in known] if service else []
