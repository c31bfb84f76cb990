from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, compact
from tests.support.standin.wire import Refused
from tests.support.world import document

from .kind import REGION, Kind, all_in, deleting, keep, page, reply

INVALID = "InvalidParameterException"
# No source gives its size limit, or its answer to an unknown principal.
RULES["sink"] = Rules(20480, INVALID, (INVALID, "The policy is too large"), "Policy validation failed")
FIRST = compact(
    document({"Effect": "Allow", "Principal": {"AWS": ACCOUNT}, "Action": "oam:UpdateLink", "Resource": "*"})
)


def create(aws, name="0a1b2c3d-0000-4000-8000-0123456789ab", policy=FIRST):
    arn = f"arn:aws:oam:{REGION}:{ACCOUNT}:sink/{name}"
    return keep(aws, "sink", arn, policy).holder(arn)


def not_found():
    """The same for no sink and no policy."""
    return Refused("ResourceNotFoundException", "Resource not found.", 404)


def sink(layer, request, parameter="SinkIdentifier"):
    if not (its := all_in(layer, request, "sink").get(request.params[parameter])):
        raise not_found()
    return its


def get(layer, request):
    if not (text := sink(layer, request).shown(layer, request)):
        raise not_found()
    return reply(Policy=text)


def put(layer, request):
    if "\n" in request.params["Policy"]:
        raise Refused(INVALID, "Policy validation failed")
    return sink(layer, request).store(layer, request, request.params["Policy"])


def create_sink(layer, request):
    if all_in(layer, request, "sink"):
        raise Refused("ServiceQuotaExceededException", "An account has one sink in a region.", 402)
    return reply(Arn=create(layer.standin, f"sink-{request.params['Name'][-8:]}", policy=None).arn)


HANDLERS = {
    "oam:CreateSink": create_sink,
    "oam:DeleteSink": deleting("sink", lambda params: params["Identifier"]),
    "oam:GetSink": lambda layer, request: reply(Arn=sink(layer, request, "Identifier").name),
    "oam:GetSinkPolicy": get,
    "oam:PutSinkPolicy": put,
    "oam:ListSinks": lambda layer, request: page(
        request, "Items", [{"Arn": each} for each in all_in(layer, request, "sink")]
    ),
}
KINDS = [
    Kind(
        "oam_sink",
        "Monitoring sink",
        create,
        "oam:CreateLink",
        "oam:GetSinkPolicy",
        "oam:PutSinkPolicy",
        20480,
        can_be_empty=False,
    )
]
