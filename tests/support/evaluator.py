"""A small IAM evaluator: the oracle for what a policy allows. It shares no code with the collection."""

from fnmatch import fnmatchcase

from .standin.rules import listed


def allows(policy, principal, action, resource, context=None):
    context = {key.lower(): value for key, value in (context or {}).items()}
    statements = listed(policy["Statement"]) if policy else []
    return {each["Effect"] for each in statements if _applies(each, principal, action, resource, context)} == {"Allow"}


def _applies(statement, principal, action, resource, context):
    tests = [(op, key, values) for op, keys in statement.get("Condition", {}).items() for key, values in keys.items()]
    return (
        _names(statement.get("Principal", "*"), principal)
        and any(fnmatchcase(action.lower(), each.lower()) for each in listed(statement["Action"]))
        and any(fnmatchcase(resource, each) for each in listed(statement.get("Resource", "*")))
        and all(_holds(operator, context.get(key.lower()), values) for operator, key, values in tests)
    )


def _names(element, principal):
    names = ["*"] if element == "*" else [name for values in element.values() for name in listed(values)]
    return bool({"*", principal, f"arn:aws:iam::{principal}:root"} & set(names))


def _holds(operator, actual, values):
    wanted = [str(value).lower() if isinstance(value, bool) else value for value in listed(values)]
    patterns = "Like" in operator or "Arn" in operator
    matches = actual is not None and any(fnmatchcase(actual, each) if patterns else actual == each for each in wanted)
    return matches != ("Not" in operator)
