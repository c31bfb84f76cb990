import json

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, aws_principals, compact, listed
from tests.support.standin.wire import Refused
from tests.support.world import document

from .kind import REGION, Kind, all_in, deleting, found, keep, page, reply

INVALID = "InvalidParameterException"
RULES["logs"] = Rules(51200, INVALID, (INVALID, "Member must have length less than or equal to {}"))
RULES["destination"] = Rules(5120, INVALID, (INVALID, "Member must have length less than or equal to {}"))


def arn(name):
    return f"arn:aws:logs:{REGION}:{ACCOUNT}:destination:{name}"


def create_policy(aws, name="shared-delivery"):
    return keep(aws, "logs", name).holder(None, logs_policy=name, region=REGION)


def create_destination(aws, name="central", by_organization=True):
    keep(aws, "destination", f"{name}-with-a-longer-name")
    first = {"Sid": "", "Effect": "Allow", "Principal": {"AWS": ACCOUNT}, "Action": "logs:*", "Resource": arn(name)}
    if by_organization:
        first["Condition"] = {"StringEquals": {"aws:PrincipalOrgID": "o-a1b2c3d4e5"}}
    return keep(aws, "destination", name, compact(document(first))).holder(arn(name))


def only_with_ids(text):
    """It shows accounts as ARNs, and does not take those back."""
    if any(name.startswith("arn:") for each in listed(json.loads(text)["Statement"]) for name in aws_principals(each)):
        raise Refused(INVALID, "Principal section of policy contains ARN instead of account ID")
    return text


def describe_policies(layer, request):
    shown = {name: each.shown(layer, request) for name, each in all_in(layer, request, "logs").items()}
    policies = [{"policyName": name, "policyDocument": text} for name, text in shown.items() if text]
    return page(request, "resourcePolicies", policies, "nextToken")


def put_policy(layer, request):
    name, policies = request.params["policyName"], all_in(layer, request, "logs")
    if sum(bool(each.policy) for other, each in policies.items() if other != name) >= 10:
        raise Refused("LimitExceededException", "Resource limit exceeded.")
    text = only_with_ids(request.params["policyDocument"])
    return keep(layer.standin, "logs", name, region=request.region).store(layer, request, text)


def delete_policy(layer, request):
    return found(all_in(layer, request, "logs"), request.params["policyName"], "ResourceNotFoundException").store(
        layer, request, None
    )


def describe_destinations(layer, request):
    destinations = [
        {"destinationName": name, "arn": arn(name), **({"accessPolicy": text} if text else {})}
        for name, each in all_in(layer, request, "destination").items()
        for text in [each.shown(layer, request)]
        if name.startswith(request.params.get("DestinationNamePrefix", ""))
    ]
    return page(request, "destinations", destinations, "nextToken")


def check_conditions(statement):
    keys = {key for tests in statement.get("Condition", {}).values() for key in tests}
    if keys - {"aws:PrincipalOrgID", "aws:PrincipalOrgPaths"}:
        raise Refused(INVALID, "Only aws:PrincipalOrgID and aws:PrincipalOrgPaths condition keys are allowed")
    if not keys and (statement.get("Principal") == "*" or "*" in aws_principals(statement)):
        raise Refused(INVALID, "Principal section of policy contains * instead of account ID")


def put_destination_policy(layer, request):
    destination = found(all_in(layer, request, "destination"), request.params["destinationName"], INVALID)
    text = only_with_ids(request.params["accessPolicy"])
    for statement in listed(json.loads(text)["Statement"]):
        check_conditions(statement)
    if (
        destination.policy
        and "PrincipalOrg" in text
        and "PrincipalOrg" not in destination.policy
        and "forceUpdate" not in request.params
    ):
        raise Refused(INVALID, "Update the subscription filters first, or set the Force flag.")
    return destination.store(layer, request, text)


HANDLERS = {
    "logs:PutDestination": lambda layer, request: reply(
        destination={"arn": arn(keep(layer.standin, "destination", request.params["destinationName"]).name)}
    ),
    "logs:DeleteDestination": deleting("destination", lambda params: params["destinationName"]),
    "logs:DescribeResourcePolicies": describe_policies,
    "logs:PutResourcePolicy": put_policy,
    "logs:DeleteResourcePolicy": delete_policy,
    "logs:DescribeDestinations": describe_destinations,
    "logs:PutDestinationPolicy": put_destination_policy,
}
KINDS = [
    Kind(
        "logs_policy",
        "Logs resource policy",
        create_policy,
        "logs:PutLogEvents",
        "logs:DescribeResourcePolicies",
        "logs:PutResourcePolicy",
        51200,
        elements={"Principal": {"Service": ["delivery.logs.amazonaws.com"]}},
        needs_a_source=True,
        has_holder=False,
        names_roles=False,
    ),
    Kind(
        "logs_destination",
        "Logs destination",
        create_destination,
        "logs:PutSubscriptionFilter",
        "logs:DescribeDestinations",
        "logs:PutDestinationPolicy",
        5120,
        can_be_empty=False,
        only_organization_keys=True,
        names_roles=False,
    ),
]
