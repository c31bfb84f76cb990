from xml.sax.saxutils import escape

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, compact
from tests.support.standin.wire import Reply
from tests.support.world import BASELINE

from .kind import REGION, Kind, all_in, deleting, found, keep

RULES["endpoint"] = Rules(
    20480, "InvalidPolicyDocument", ("InvalidPolicyDocument", "The policy exceeds {} characters"), rebuilds=False
)
DEFAULT = {"Action": "*", "Effect": "Allow", "Principal": "*", "Resource": "*"}
NARROWED = {**BASELINE, "Principal": {"AWS": ACCOUNT}}


def create(aws, name="vpce-0123456789abcdef0", statement=NARROWED, endpoint_type="Interface"):
    version = {} if statement == DEFAULT else {"Version": "2012-10-17"}
    endpoint = keep(
        aws,
        "endpoint",
        name,
        statement and compact({**version, "Statement": [statement]}),
        pending_until=0,
        endpoint_type=endpoint_type,
    )
    return endpoint.holder(f"arn:aws:ec2:{REGION}:{ACCOUNT}:vpc-endpoint/{name}")


def create_endpoint(layer, request):
    name = request.params["VpcId"].replace("vpc", "vpce")
    create(layer.standin, name, endpoint_type=request.params.get("VpcEndpointType", "Gateway")).write(
        request.params["PolicyDocument"]
    )
    return Reply(200, f"<Response><vpcEndpoint><vpcEndpointId>{name}</vpcEndpointId></vpcEndpoint></Response>".encode())


def endpoint(layer, request, name):
    return found(all_in(layer, request, "endpoint"), name, "InvalidVpcEndpointId.NotFound")


def describe(layer, request):
    name = request.params.get("VpcEndpointId.1")
    items = "".join(
        f"<item><vpcEndpointId>{each.name}</vpcEndpointId>"
        f"<vpcEndpointType>{each.endpoint_type}</vpcEndpointType>"
        f"<state>{'pending' if layer.standin.now() < each.pending_until else 'available'}</state>"
        f"<policyDocument>{escape(each.shown(layer, request) or '')}</policyDocument></item>"
        for each in ([endpoint(layer, request, name)] if name else all_in(layer, request, "endpoint").values())
    )
    return Reply(200, f"<Response><vpcEndpointSet>{items}</vpcEndpointSet></Response>".encode())


def modify(layer, request):
    its = endpoint(layer, request, request.params["VpcEndpointId"])
    its.store(layer, request, request.params.get("PolicyDocument") or compact({"Statement": [DEFAULT]}))
    its.pending_until = layer.standin.now() + layer.standin.endpoint_delay
    return Reply(200, b"<Response><return>true</return></Response>")


HANDLERS = {
    "ec2:CreateVpcEndpoint": create_endpoint,
    "ec2:DeleteVpcEndpoints": deleting("endpoint", lambda params: params["VpcEndpointId.1"]),
    "ec2:DescribeVpcEndpoints": describe,
    "ec2:ModifyVpcEndpoint": modify,
}
KINDS = [
    Kind(
        "vpc_endpoint",
        "VPC endpoint",
        create,
        "s3:GetObject",
        "ec2:DescribeVpcEndpoints",
        "ec2:ModifyVpcEndpoint",
        20480,
        can_be_empty=False,
    )
]
