"""Most policies deny requests that lack TLS. No real caller is held up by that, so a report keeps it short."""

from __future__ import annotations

from collections.abc import Sequence

_VERSIONS_IN_USE = ("1.1", "1.2", "1.3")


def missing_tls(operator: str, key: str, values: Sequence[str]) -> str | None:
    """For a test that holds only for requests without TLS, or with an old version: what they lack."""
    operator = operator.removesuffix("IfExists")
    if (operator, key.lower(), [each.lower() for each in values]) == ("Bool", "aws:securetransport", ["false"]):
        return "TLS"
    is_old_version = (operator, key.lower()) == ("NumericLessThan", "s3:tlsversion")
    if is_old_version and len(values) == 1 and values[0] in _VERSIONS_IN_USE:
        return f"TLS {values[0]} or later"
    return None
