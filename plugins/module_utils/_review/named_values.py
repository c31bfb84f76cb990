"""What a value in a policy names: one caller, network or thing, many of them, or the resource's own side."""

from __future__ import annotations

import re

from .._access import patterns, principals
from .._access.clauses import ELEMENTS, OPAQUE, PRINCIPAL, Clause
from .._access.principals import IN_ONE_ACCOUNT
from .._access.scales import parsed
from .._policy import condition_keys as keys
from .case import Case

# The keys that tell from which account or organisation a request comes, or for which one it is made.
ORIGINS = (keys.CALLER, keys.SOURCE, keys.ACCESS_POINT)
ACCOUNT_KEYS = keys.keys_about(*ORIGINS, values=(keys.ACCOUNT,))
ORGANIZATION_KEYS = keys.keys_about(*ORIGINS, values=(keys.ORGANIZATION,))
PATH_KEYS = keys.keys_about(*ORIGINS, values=(keys.PATH,))
WILDCARD = re.compile(r"[*?]|\$\{")
IN_ONE_ORGANIZATION = re.compile("(o-[a-z0-9]+)/")
SESSIONS_OF_ONE_ROLE = re.compile("A[A-Z0-9]{15,}:")
_WIDEST_NETWORK = {4: 16, 6: 32}
# A wildcard may stand for the suffix that a tool gives a role, but not for most of its name.
_ONE_NAME = re.compile(r"(?!AWSReservedSSO_[*?])[^*?]{4,}[*?].*|[^*?]+")
# Each stands for a whole class of callers, or is chosen by the caller.
_NAMING_NO_ONE = ("aws:principaltype", "aws:useragent", "aws:referer")
_ONE_UNIT = re.compile("o-[a-z0-9]+/.*ou-[a-z0-9]+-[a-z0-9]+")
# In lower case, how a longer value has to start.
_IN_THE_OWN_ORGANIZATION = re.escape("${aws:resourceorgid}/")
_IN_THE_OWN_ACCOUNT = "arn:[^:]*:[^:]*:[^:]*:" + re.escape("${aws:resourceaccount}:")


def names_one(case: Case, clause: Clause, value: str) -> bool:
    """Whether the value names one caller, network or thing. An organisation, a boolean, a number or a date does not."""
    if clause.operator == PRINCIPAL:
        return "*" not in value
    if clause.scale == "IpAddress":
        network = parsed(clause.scale, value)
        return network is None or network.prefixlen >= _WIDEST_NETWORK[network.version]
    if clause.scale or clause.operator in (*ELEMENTS, OPAQUE, "Bool", "Null") or clause.name in ORGANIZATION_KEYS:
        return False
    if clause.name in _NAMING_NO_ONE:
        return False
    if not count_of_wildcards(clause, value):
        return True
    if clause.name == principals.ARN:
        # Only the organisation's own callers come under an SCP, so there a role's name is enough.
        has_account = bool(IN_ONE_ACCOUNT.match(value)) or not case.dialect.grammar.has_principal
        _start, slash, name = value.rpartition("/")
        return has_account and (bool(slash and _ONE_NAME.fullmatch(name)) or value.endswith(":root"))
    if clause.name in PATH_KEYS:
        return bool(_ONE_UNIT.match(value))
    if keys.condition_key(clause.name).value == keys.USER_ID:
        return bool(SESSIONS_OF_ONE_ROLE.match(value))
    return clause.name == "aws:sourcearn" and bool(IN_ONE_ACCOUNT.match(value))


def count_of_wildcards(clause: Clause, value: str) -> int:
    return len(patterns.WILDCARD.findall(clause.pattern_of(value)))


def fixed_start(value: str) -> str:
    """All before its first wildcard or variable."""
    return WILDCARD.split(value, maxsplit=1)[0]


def is_the_own_side(clause: Clause, value: str) -> bool:
    """Whether a variable limits callers or sources to the resource's own account or organisation."""
    if value not in clause.variable_values:
        return False
    if clause.name in PATH_KEYS:
        return bool(re.match(_IN_THE_OWN_ORGANIZATION, value.lower()))
    if clause.name in keys.keys_about(keys.CALLER, keys.SOURCE, values=(keys.ARN,)):
        return clause.operator.startswith("Arn") and bool(re.match(_IN_THE_OWN_ACCOUNT, value.lower()))
    return any(compares_with_the_resource(origin, clause, value) for origin in (keys.CALLER, keys.SOURCE))


def compares_with_the_resource(origin: str, clause: Clause, value: str) -> bool:
    """As in aws:PrincipalOrgID = ${aws:ResourceOrgID}, or the other way round. A variable with a default does not."""
    tested = keys.condition_key(clause.name)
    variable = keys.condition_key(value[2:-1] if value.startswith("${") and value.endswith("}") else "")
    is_same_kind = tested.value == variable.value and tested.value in (keys.ACCOUNT, keys.ORGANIZATION)
    return is_same_kind and {tested.about, variable.about} == {origin, keys.RESOURCE}
