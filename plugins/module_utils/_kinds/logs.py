"""CloudWatch Logs: a resource policy, which has a name but no ARN, and a destination's policy."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Api, Aws
from .._aws.arn import is_arn
from .._errors import TargetMissing, TaskError, listing
from .._policy.accounts import account_of_root
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .._policy.document import Statement, parse_stored, principals, statements_of
from .._policy.plan import Plan
from .._policy.shared import names_everyone
from .._policy.text import minify
from .declared import Call, Calls, DeclaredKind, Errors
from .places import Reference, own_arn, place_without_arn
from .target import Listed, Snapshot, listed_with_text

_DELIVERY_POLICY = "AWSLogDeliveryWrite20150319"
_ORGANIZATION_KEYS = {"aws:principalorgid", "aws:principalorgpaths"}
_NEVER_FORCED = dict.fromkeys(
    ("forceUpdate", "ForceUpdate", "force update", "Force flag"),
    "Moving a destination from accounts to an organisation can stop its senders, so this collection never forces that. "
    "Update their subscription filters, and make that one change with aws logs put-destination-policy --force-update.",
)


def _with_account_ids(text: str) -> str:
    """Logs shows an account as its root's ARN, and refuses that ARN when it comes back, in any statement."""
    policy = parse_stored(text, "the new policy")
    for statement in statements_of(policy):
        for element in ("Principal", "NotPrincipal"):
            ids = [account_of_root(each) or each for each in principals(statement, "AWS", element)]
            if ids:
                statement[element]["AWS"] = ids if isinstance(statement[element]["AWS"], list) else ids[0]
    return minify(policy)


def _check_destination(statement: Statement) -> None:
    for principal in principals(statement, "AWS"):
        if is_arn(principal) and not account_of_root(principal):
            raise TaskError(
                f"A destination's policy names accounts, and no role or user such as {principal}. Give its account."
            )


def _destination_cautions(statement: Statement) -> Iterator[str]:
    keys = [key for tests in statement.get("Condition", {}).values() for key in tests]
    other_keys = [key for key in keys if key.lower() not in _ORGANIZATION_KEYS]
    if other_keys:
        yield (
            f"Logs is reported to refuse a condition on {listing(other_keys)} in a destination's policy. "
            "Use only aws:PrincipalOrgID and aws:PrincipalOrgPaths."
        )
    if names_everyone(statement.get("Principal")) and not keys:
        yield (
            'Logs is reported to refuse the principal "*" without a condition. Name the accounts, or add a condition '
            "on aws:PrincipalOrgID."
        )


class LogsPolicy(DeclaredKind):
    kind = "logs_policy"
    dialect = Dialect(
        "logs",
        "a Logs resource policy",
        Grammar(can_be_empty=True),
        Limits(51200, as_sent=_with_account_ids),
        Meaning(is_about_its_resource=False),
    )
    calls = Calls(
        get=Call("DescribeResourcePolicies"),
        put=Call("PutResourcePolicy", policyName="{name}", policyDocument="{text}"),
        delete=Call("DeleteResourcePolicy", policyName="{name}"),
    )
    errors = Errors(
        read_again={"ResourceNotFoundException"},
        hints={"LimitExceededException": "A region holds 10 resource policies. Put the statement into one of those."},
    )
    events = calls.as_events({"policyName": "{name}"})

    def __init__(self, aws: Aws, name: str) -> None:
        if is_arn(name):
            raise TaskError(
                f"logs_policy takes a policy's name, not the ARN {name}. Policies on a single log group are not "
                "supported, and a destination's ARN goes in arn."
            )
        self._names, region = {"name": name}, aws.named_region(f"the Logs resource policy {name}")
        self._api = aws.api("logs", f"resource policy {name}", region)
        key = own_arn(aws, "logs", region, f"resource-policy:{name}")
        self.place = place_without_arn(f"the Logs resource policy {name}", key, name)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        policies = cls._all(aws.api("logs", "the resource policies", region))
        return (listed_with_text(None, text, name) for name, text in policies.items())

    @classmethod
    def reference_to(cls, _arn: str | None, name: str | None, region: str | None) -> Reference:
        return Reference(logs_policy=name, region=region)

    @classmethod
    def _all(cls, api: Api) -> dict[str, str]:
        policies = api.pages(cls.calls.get.operation, "resourcePolicies")
        return {each["policyName"]: each["policyDocument"] for each in policies}

    def read(self) -> Snapshot:
        return Snapshot(self._all(self._api).get(self._names["name"]))

    def cautions(self, plan: Plan) -> Iterator[str]:
        if sids := [each.sid for each in plan.changes if each.after and principals(each.after, "AWS")]:
            yield (
                f"{listing(sids)} names an account or role, but a Logs resource policy is for AWS's services alone. "
                "To let another account send logs, use a destination."
            )
        if self._names["name"] == _DELIVERY_POLICY:
            yield "AWS edits this policy itself, without the lock, when a log delivery is set up. Prefer another."


class DestinationPolicy(DeclaredKind):
    kind = "logs_destination"
    noun = "Logs destination"
    arn_pattern = r"destination:(?P<name>[^:*]+)"
    arn_form = "arn:aws:logs:REGION:ACCOUNT:destination:NAME"
    dialect = Dialect(
        "logs",
        "a destination's policy",
        Grammar(can_be_empty=False, check=_check_destination, cautions=_destination_cautions),
        Limits(5120, as_sent=_with_account_ids),
        Meaning(),
    )
    calls = Calls(
        get=Call("DescribeDestinations", DestinationNamePrefix="{name}"),
        put=Call("PutDestinationPolicy", destinationName="{name}", accessPolicy="{text}"),
    )
    errors = Errors(hints=_NEVER_FORCED)
    events = calls.as_events({"destinationName": "{name}"})

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        destinations = aws.api("logs", "the destinations", region).pages("DescribeDestinations", "destinations")
        return (listed_with_text(each["arn"], each.get("accessPolicy")) for each in destinations)

    def read(self) -> Snapshot:
        get = self.calls.get
        for each in self._api.pages(get.operation, "destinations", **get.params(self._names)):
            if each["destinationName"] == self._names["name"]:
                return Snapshot(each.get("accessPolicy") or None)
        raise TargetMissing(f"The {self._resource} does not exist.")
