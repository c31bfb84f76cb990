"""A small IAM evaluator: the oracle for what a policy allows. It shares no code with the collection."""

import ipaddress
import operator
import re
from datetime import datetime

from .standin.rules import listed

ORDER = {
    "Equals": operator.eq,
    "LessThan": operator.lt,
    "LessThanEquals": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEquals": operator.ge,
}
# A star or a question mark that comes from a variable is no wildcard, so it goes by another character for a while.
HIDE_WILDCARDS, SHOW_WILDCARDS = str.maketrans("*?", "\1\2"), str.maketrans("\1\2", "*?")


def allows(policy, principal, action, resource, context=None):
    return decision(policy, principal, action, resource, context) == "allow"


def decision(policy, principal, action, resource, context=None, *, owner=None, iam_allows=True, **more):
    """Without `iam_allows`, a caller from the account `owner` has no IAM policy of its own for the request."""
    statements = listed(policy["Statement"]) if policy else []
    on_its_own = not iam_allows and principal.split(":")[4:5] == [owner]
    effects = set()
    for each in statements:
        by_account = each["Effect"] == "Deny" or not on_its_own
        if applies(each, principal, action, resource, context, by_account=by_account, **more):
            effects.add(each["Effect"])
    return "deny" if "Deny" in effects else "allow" if effects else "none"


def applies(statement, principal, action, resource, context=None, *, made_by=None, by_account=True, exempting="any"):
    """A session has its role in `context`, under aws:PrincipalArn. A federated user can be `made_by` a user.

    `exempting` says which of a caller's identities NotPrincipal has to list: "any", one by its "name", or "all".
    """
    context = {key.lower(): value for key, value in (context or {}).items()}
    # From the outside in: the account, then a session's role or a federated user's maker, then the caller itself.
    identities = [principal]
    if principal.startswith("arn:") and "provider/" not in principal:
        arn = context["aws:principalarn"] if ":assumed-role/" in principal else principal
        context.update({"aws:principalarn": arn, "aws:principalaccount": principal.split(":")[4]})
        if ":user/" in principal:
            context.setdefault("aws:username", principal.rpartition("/")[2])
        identities = [f"arn:aws:iam::{principal.split(':')[4]}:root", made_by or arn, principal]
    elements = {
        "Action": lambda element: any(_like(action.lower(), each.lower()) for each in listed(element)),
        "Resource": lambda element: any(_arn_like(resource, _filled(each, context)) for each in listed(element)),
    }
    tests = [(op, key, values) for op, keys in statement.get("Condition", {}).items() for key, values in keys.items()]
    return (
        _is_for(statement, identities, by_account, exempting)
        and all(test(statement[name]) for name, test in elements.items() if name in statement)
        and not any(test(statement["Not" + name]) for name, test in elements.items() if "Not" + name in statement)
        and all(_holds(name, context.get(key.lower()), values, context) for name, key, values in tests)
    )


def _is_for(statement, identities, by_account, exempting):
    without_account = identities[1:] or identities
    if "Principal" in statement:
        names = _names(statement["Principal"])
        delegated = by_account and identities[0] in names
        return "*" in names or delegated or any(each in names for each in identities if not each.endswith(":root"))
    if "NotPrincipal" not in statement:
        return True
    names = _names(statement["NotPrincipal"])
    if exempting == "all" and ":federated-user/" in identities[-1]:
        return identities[0] not in names or names.isdisjoint(without_account)
    if exempting == "all":
        # A role acts only through a session, which would have to be listed too.
        return ":role/" in identities[-1] or not names.issuperset(identities)
    return names.isdisjoint(["*", *(identities if exempting == "any" else without_account)])


def _names(element):
    names = ["*"] if element == "*" else [name for values in element.values() for name in listed(values)]
    return {f"arn:aws:iam::{name}:root" if name.isdigit() else name for name in names}


def _filled(pattern, context):
    """A variable with neither a value nor a default makes its pattern match nothing. A value is plain text."""

    def value(variable):
        key, default = variable.groups()
        text = key if key in "*?$" else context.get(key.lower(), "\n" if default is None else default)
        return text.translate(HIDE_WILDCARDS)

    return re.sub(r"\$\{(.*?)(?:, '(.*?)')?\}", value, pattern)


def _like(text, pattern):
    expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return bool(re.fullmatch(expression.replace("\1", r"\*").replace("\2", r"\?"), text))


def _arn_like(text, pattern):
    """Field by field, unless the pattern ends early with a star."""
    wanted = pattern.split(":", 5)
    fields = text.split(":", len(wanted) - 1)
    is_cut_short = len(wanted) < 6 and not pattern.endswith("*") and ":" in fields[-1]
    return len(fields) == len(wanted) and not is_cut_short and all(map(_like, fields, wanted))


def _holds(name, actual, values, context):
    wanted = [_filled(str(each).lower() if isinstance(each, bool) else str(each), context) for each in listed(values)]
    qualifier, _colon, name = name.rpartition(":")
    if name == "Null":
        return str(actual is None).lower() in wanted
    if actual is None and name.endswith("IfExists"):
        return True
    negated, name = "Not" in name, name.removesuffix("IfExists").replace("Not", "")
    results = [any(_passes(name, one, each) for each in wanted) != negated for one in listed(actual or [])]
    if actual == "":
        results = [any(_passes(name, "", each) for each in wanted) != negated]
    return all(results) if qualifier == "ForAllValues" or (negated and not qualifier) else any(results)


def _passes(name, actual, wanted):
    if name == "IpAddress":
        return ipaddress.ip_address(actual) in ipaddress.ip_network(wanted)
    if name.startswith("Numeric"):
        return ORDER[name.removeprefix("Numeric")](float(actual), float(wanted))
    if name.startswith("Date"):
        return ORDER[name.removeprefix("Date")](*map(datetime.fromisoformat, (actual, wanted)))
    if name.startswith("Arn"):
        return _arn_like(actual, wanted)
    if name == "StringLike":
        return _like(actual, wanted)
    wanted = wanted.translate(SHOW_WILDCARDS)
    return actual.lower() == wanted.lower() if name == "StringEqualsIgnoreCase" else actual == wanted
