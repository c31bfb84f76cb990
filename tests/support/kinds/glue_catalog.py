import json

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, compact
from tests.support.standin.wire import Refused
from tests.support.world import document

from .kind import REGION, Kind, keep, reply, revision_of

RULES["glue"] = Rules(
    10240, "InvalidInputException", ("InvalidInputException", "Resource policy size exceeds {} bytes")
)
ARN = f"arn:aws:glue:{REGION}:{ACCOUNT}:catalog"
SHARING = {
    "Sid": "Ram",
    "Effect": "Allow",
    "Principal": {"Service": "ram.amazonaws.com"},
    "Action": "glue:ShareResource",
    "Resource": ARN,
}


def create(aws):
    return keep(aws, "glue", "", compact(document(SHARING))).holder(ARN)


def catalog(layer, request):
    return keep(layer.standin, "glue", "", region=request.region)


def get(layer, request):
    if not (text := catalog(layer, request).shown(layer, request)):
        raise Refused("EntityNotFoundException", "Policy not found")
    return reply(PolicyInJson=json.dumps(json.loads(text), indent=2), PolicyHash=revision_of(text))


def write(layer, request):
    """As in an account whose Lake Formation has shared something."""
    its, params = catalog(layer, request), request.params
    if "PolicyInJson" in params and params.get("EnableHybrid") != "TRUE":
        raise Refused("InvalidInputException", "This account has Lake Formation shares. Set EnableHybrid.")
    expected = (
        None
        if params.get("PolicyExistsCondition") == "NOT_EXIST"
        else params.get("PolicyHashCondition", revision_of(its.policy))
    )
    if expected != revision_of(its.policy):
        raise Refused("ConditionCheckFailureException")
    return its.store(layer, request, params.get("PolicyInJson"))


HANDLERS = {"glue:GetResourcePolicy": get, "glue:PutResourcePolicy": write, "glue:DeleteResourcePolicy": write}
KINDS = [
    Kind(
        "glue_catalog",
        "Glue catalog",
        create,
        "glue:GetDatabases",
        "glue:GetResourcePolicy",
        "glue:PutResourcePolicy",
        10240,
        elements={"Resource": [ARN]},
        has_holder=False,
        has_revisions=True,
    )
]
