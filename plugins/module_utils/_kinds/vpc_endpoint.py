"""A VPC endpoint. With no policy of its own it lets everything through, so it is never reset."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._aws.api import Aws
from .._errors import TargetMissing, TaskError, listing
from .._policy.dialect import Dialect, Grammar, Limits, Meaning, ResourceFacts
from .._policy.document import Statement, name_of, statements_of
from .._policy.plan import Plan
from .._policy.shared import names_everyone
from .._policy.text import minify
from .._retry import Done, Retry, retry
from .declared import Call, Calls, DeclaredKind, Errors
from .events import PRESENT, WriteEvent, creation
from .places import own_arn
from .target import Listed, Snapshot, listed_with_text

_THIS_ENDPOINT = {"ModifyVpcEndpointRequest.VpcEndpointId": "{id}"}
_DOCUMENT = "ModifyVpcEndpointRequest.PolicyDocument"
_OPEN = {"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*"}


class EndpointPolicy(DeclaredKind):
    kind = "vpc_endpoint"
    noun = "VPC endpoint"
    arn_pattern = r"vpc-endpoint/(?P<id>[\w-]+)"
    arn_form = "arn:aws:ec2:REGION:ACCOUNT:vpc-endpoint/ID"
    dialect = Dialect(
        "ec2",
        "an endpoint's policy",
        Grammar(can_be_empty=False, why_not_empty=" Resetting it would open the endpoint to everyone."),
        Limits(20480),
        Meaning(governs="", is_about_its_resource=False, is_ceiling=True, stands_alone=True, is_shut_by_service=True),
    )
    settle = 60
    calls = Calls(
        get=Call("DescribeVpcEndpoints", VpcEndpointIds=["{id}"]),
        put=Call("ModifyVpcEndpoint", VpcEndpointId="{id}", PolicyDocument="{text}"),
    )
    errors = Errors(
        no_resource={"InvalidVpcEndpointId.NotFound", "InvalidVpcEndpoint.NotFound"},
        read_again={"InvalidState", "IncorrectState"},
    )
    events = (
        WriteEvent("ModifyVpcEndpoint", {**_THIS_ENDPOINT, "ModifyVpcEndpointRequest.ResetPolicy": "true"}),
        WriteEvent("ModifyVpcEndpoint", {**_THIS_ENDPOINT, _DOCUMENT: PRESENT}, _DOCUMENT),
        *creation(
            "CreateVpcEndpoint",
            {"response.CreateVpcEndpointResponse.vpcEndpoint.vpcEndpointId": "{id}"},
            "CreateVpcEndpointRequest.PolicyDocument",
        ),
    )

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        for each in aws.api("ec2", "the VPC endpoints", region).pages("DescribeVpcEndpoints", "VpcEndpoints"):
            arn = own_arn(aws, "ec2", region, f"vpc-endpoint/{each['VpcEndpointId']}")
            yield listed_with_text(str(arn), each.get("PolicyDocument"))

    def read(self) -> Snapshot:
        endpoint = self._describe()
        text = endpoint.get("PolicyDocument") or minify({"Version": "2008-10-17", "Statement": [_OPEN]})
        return Snapshot(text, facts=ResourceFacts(is_gateway=endpoint.get("VpcEndpointType") == "Gateway"))

    def cautions(self, plan: Plan) -> Iterator[str]:
        after = statements_of(plan.after)
        written = [change.after for change in plan.changes if change.after]
        with_principals = [name_of(each) for each in written if not names_everyone(each.get("Principal"))]
        if plan.facts.is_gateway and with_principals:
            yield (
                f'{listing(with_principals)} names a principal, but a gateway endpoint needs Principal: "*". There an '
                "account id means only its root user, so its roles are cut off once the default statement is gone. "
                'Use Principal: "*" with a condition on aws:PrincipalAccount or aws:PrincipalArn.'
            )
            return

        allows = [name_of(each) for each in written if each["Effect"] == "Allow" and not self._is_open(each)]
        if not allows:
            return
        default = next(filter(self._is_open, after), None)
        if default:
            yield (
                f"{listing(allows)} has no effect while statement {name_of(default)!r} lets everything through. Once "
                f"every user of the endpoint has a statement, take that out with replaces: [{minify(default)}]."
            )

    def _is_open(self, statement: Statement) -> bool:
        is_for_everyone = names_everyone(statement.get("Principal"))
        return is_for_everyone and self.canon.same({**statement, "Principal": "*", "Sid": ""}, _OPEN)

    def put_into_effect(self, timeout: float | None) -> None:
        def available() -> Done[None] | Retry:
            is_pending = self._describe()["State"].lower() == "pending"
            return Retry("It is still pending.", seconds=timeout or 0) if is_pending else Done(None)

        if timeout is not None:
            try:
                retry(self._api.runtime, available, longest_pause=5, waiting_for=f"the {self._resource}")
            except TaskError as error:
                raise TaskError(
                    f"The policy is stored, but may not be in effect yet. {error} Check the endpoint's state. If it is "
                    "often that slow, raise wait_timeout.",
                    changed=True,
                ) from None

    def _describe(self) -> dict[str, Any]:
        with self.errors.reading(self._resource):
            found = self._call(self.calls.get)["VpcEndpoints"]
        if not found or found[0]["State"].lower() == "deleted":
            raise TargetMissing(f"The {self._resource} does not exist.")
        return dict(found[0])
