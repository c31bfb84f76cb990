"""Conditions that limit callers to the resource's own account or organisation by a variable, in place of its id."""

from __future__ import annotations

import re

from .._access.clauses import Clause, Rule
from .._policy import condition_keys as keys
from .exposure import tests_on_values

_ORIGINS = (keys.CALLER, keys.SOURCE)
# In lower case, how a longer value has to start.
_IN_THE_OWN_ORGANIZATION = re.escape("${aws:resourceorgid}/")
_IN_THE_OWN_ACCOUNT = "arn:[^:]*:[^:]*:[^:]*:" + re.escape("${aws:resourceaccount}:")


def is_the_own_side(clause: Clause, value: str) -> bool:
    """As in aws:PrincipalOrgID = ${aws:ResourceOrgID}, or the other way round. A variable with a default is not."""
    if value not in clause.variable_values:
        return False
    value = value.lower()
    tested = keys.condition_key(clause.name)
    if clause.name in keys.keys_about(*_ORIGINS, values=(keys.PATH,)):
        return bool(re.match(_IN_THE_OWN_ORGANIZATION, value))
    if clause.name in keys.keys_about(*_ORIGINS, values=(keys.ARN,)):
        return clause.operator.startswith("Arn") and bool(re.match(_IN_THE_OWN_ACCOUNT, value))
    variable = keys.condition_key(value[2:-1] if value.startswith("${") and value.endswith("}") else "")
    if tested.value != variable.value or tested.value not in (keys.ACCOUNT, keys.ORGANIZATION):
        return False
    return any({tested.about, variable.about} == {origin, keys.RESOURCE} for origin in _ORIGINS)


def from_the_own_side(rules: list[Rule]) -> list[Rule]:
    """The requests that pass such a test of these rules."""
    return [
        Rule((clause.asking_for([value]),))
        for clause in tests_on_values(rules)
        for value in clause.values
        if is_the_own_side(clause, value)
    ]
