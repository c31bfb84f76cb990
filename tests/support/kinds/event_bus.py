import json

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, listed
from tests.support.standin.wire import Refused

from .kind import REGION, Kind, all_in, deleting, found, keep, page, reply

RULES["bus"] = Rules(
    10240,
    "ValidationException",
    ("PolicyLengthExceededException", "Maximum policy size of {} bytes exceeded"),
    unique_sids=True,
)


def arn(name, region=REGION):
    return f"arn:aws:events:{region}:{ACCOUNT}:event-bus/{name}"


def create(aws, name="central", region=REGION):
    return keep(aws, "bus", name, region=region).holder(arn(name, region))


def bus(layer, request):
    name = request.params.get("Name") or request.params["EventBusName"]
    return found(all_in(layer, request, "bus"), name, "ResourceNotFoundException", f"Event bus {name} does not exist.")


def buses(layer, request):
    return page(request, "EventBuses", [{"Arn": arn(name, request.region)} for name in all_in(layer, request, "bus")])


def put_permission(layer, request):
    text = request.params["Policy"]
    for statement in listed(json.loads(text)["Statement"]):
        if not statement.get("Sid"):
            raise Refused("ValidationException", "Missing required field Sid")
        for element in statement.keys() & {"NotPrincipal", "NotAction", "NotResource"}:
            raise Refused("ValidationException", f"Has prohibited field {element}")
    return bus(layer, request).store(layer, request, text)


HANDLERS = {
    "events:CreateEventBus": lambda layer, request: reply(
        EventBusArn=create(layer.standin, request.params["Name"]).arn
    ),
    "events:DeleteEventBus": deleting("bus", lambda params: params["Name"]),
    "events:DescribeEventBus": lambda layer, request: reply(Policy=bus(layer, request).shown(layer, request)),
    "events:PutPermission": put_permission,
    "events:RemovePermission": lambda layer, request: bus(layer, request).store(layer, request, None),
    "events:ListEventBuses": buses,
}
KINDS = [
    Kind(
        "event_bus",
        "Event bus",
        create,
        "events:PutEvents",
        "events:DescribeEventBus",
        "events:PutPermission",
        10240,
        needs_sids=True,
    )
]
