"""moto keeps the stream, and checks nothing in its policy."""

import json

from moto.kinesis.models import kinesis_backends

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, aws_principals, listed
from tests.support.standin.wire import Refused

from .kind import REGION, Kept, Kind, found, reply

INVALID = "InvalidArgumentException"
RULES["stream"] = Rules(
    20000,
    INVALID,
    (INVALID, "Policy validation error: Resource policy size should be greater than 0 and less than {} bytes"),
    "Invalid principal in policy document.",
    unique_sids=True,
)
ACTIONS = "DescribeStream DescribeStreamSummary GetRecords GetShardIterator ListShards PutRecord PutRecords"


def arn(name):
    return f"arn:aws:kinesis:{REGION}:{ACCOUNT}:stream/{name}"


def create(aws, name="events"):
    aws.client("kinesis").create_stream(StreamName=name, ShardCount=1)
    return stream(ACCOUNT, REGION, arn(name)).holder(arn(name))


def stream(account, region, its_arn):
    name = its_arn.rpartition("/")[2]
    message = f"Stream {name} under account {account} not found."
    its = found(kinesis_backends[account][region].streams, name, "ResourceNotFoundException", message)
    return vars(its).setdefault("kept", Kept("stream", name))


def asked_for(request):
    return stream(request.account, request.region, request.params["ResourceARN"])


def check(statement, own_arn):
    principal = statement.get("Principal", {})
    if " " in statement.get("Sid", ""):
        raise Refused(INVALID, "The following Statement Ids are invalid")
    if "NotAction" in statement:
        raise Refused(INVALID, "Policy validation error: Has prohibited field NotAction")
    if principal == "*" or "*" in aws_principals(statement):
        raise Refused(INVALID, "The resource policy cannot contain the wildcard principal.")
    if "Service" in principal:
        raise Refused(INVALID, "The resource policy cannot contain Service principals.")
    if wrong := [each for each in listed(statement["Action"]) if each.removeprefix("kinesis:") not in ACTIONS.split()]:
        raise Refused(INVALID, f"The resource policy cannot contain invalid actions: {wrong}.")
    if listed(statement.get("Resource")) != [own_arn]:
        raise Refused(INVALID, "The resource policy's resource must be the same as the resource ARN.")


def put(layer, request):
    for statement in listed(json.loads(request.params["Policy"])["Statement"]):
        check(statement, request.params["ResourceARN"])
    return asked_for(request).store(layer, request, request.params["Policy"])


def delete(layer, request):
    if not asked_for(request).policy:
        raise Refused("ResourceNotFoundException", "No resource policy found for resource ARN.")
    return asked_for(request).store(layer, request, None)


HANDLERS = {
    "kinesis:GetResourcePolicy": lambda layer, request: reply(Policy=asked_for(request).shown(layer, request) or "{}"),
    "kinesis:PutResourcePolicy": put,
    "kinesis:DeleteResourcePolicy": delete,
}
KINDS = [
    Kind(
        "stream",
        "Kinesis stream",
        create,
        "kinesis:PutRecord",
        "kinesis:GetResourcePolicy",
        "kinesis:PutResourcePolicy",
        20000,
        elements={"Resource": [arn("events")]},
    )
]
