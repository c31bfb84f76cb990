"""moto keeps the table. It lacks the pause between two writes of its policy, and every check."""

import json

from moto.dynamodb.models import dynamodb_backends

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, aws_principals, listed
from tests.support.standin.wire import Refused

from .kind import REGION, Kept, Kind, found, reply, revision_of

INVALID, NO_POLICY = "ValidationException", "PolicyNotFoundException"
RULES["table"] = Rules(
    20480,
    INVALID,
    (INVALID, "One or more parameter values were invalid: Maximum policy size of {} bytes exceeded"),
    "One or more parameter values were invalid: Invalid principal in policy document.",
    unique_sids=True,
)
SCHEMA = {
    "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
    "BillingMode": "PAY_PER_REQUEST",
}


def create(aws, name="orders"):
    arn = aws.client("dynamodb").create_table(TableName=name, **SCHEMA)["TableDescription"]["TableArn"]
    return table(ACCOUNT, REGION, arn).holder(arn)


def table(account, region, arn):
    name = arn.rpartition("/")[2]
    message = f"Requested resource not found: Table: {name} not found"
    its = found(dynamodb_backends[account][region].tables, name, "ResourceNotFoundException", message)
    return vars(its).setdefault("kept", Kept("table", name, changed_at=0))


def get(layer, request):
    if not (text := table(request.account, request.region, request.params["ResourceArn"]).shown(layer, request)):
        raise Refused(NO_POLICY, "Resource-based policy not found for the provided ResourceArn")
    return reply(Policy=text, RevisionId=revision_of(text))


def check(statement, params):
    if "Condition" in statement or not (statement.get("Principal") == "*" or "*" in aws_principals(statement)):
        return
    if statement["Effect"] == "Allow":
        raise Refused(INVALID, "Resource-based policy grants unbounded access in one or more elements.")
    locks_out = {"*", "dynamodb:*", "dynamodb:PutResourcePolicy"} & set(listed(statement.get("Action")))
    if locks_out and not params.get("ConfirmRemoveSelfResourceAccess"):
        message = "The new resource policy will not allow you to update the resource policy in the future."
        raise Refused("AccessDeniedException", message)


def write(layer, request):
    params, standin = request.params, layer.standin
    its, text = table(request.account, request.region, params["ResourceArn"]), params.get("Policy")
    revision = revision_of(its.policy) or "NO_POLICY"
    if params.get("ExpectedRevisionId", revision) != revision:
        raise Refused(
            NO_POLICY, "Resource-based policy not found: Requested update for policy with another revision id"
        )
    for statement in listed(json.loads(text)["Statement"]) if text else ():
        check(statement, params)
    if (age := standin.now() - its.changed_at) < standin.table_policy_pause:
        if age < standin.table_policy_pause / 10:
            raise Refused("ResourceInUseException", "Table is pending previous resource-based policy update")
        raise Refused("ThrottlingException", "Resource-based policy modified within the previous 15000 milliseconds.")
    its.store(layer, request, text)
    its.changed_at = standin.now()
    return reply(RevisionId=revision_of(its.policy))


HANDLERS = {
    "dynamodb:GetResourcePolicy": get,
    "dynamodb:PutResourcePolicy": write,
    "dynamodb:DeleteResourcePolicy": write,
}
KINDS = [
    Kind(
        "table",
        "DynamoDB table",
        create,
        "dynamodb:GetItem",
        "dynamodb:GetResourcePolicy",
        "dynamodb:PutResourcePolicy",
        20480,
        pause=15,
        has_revisions=True,
    )
]
