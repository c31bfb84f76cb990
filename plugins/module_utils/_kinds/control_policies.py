"""Service and resource control policies of AWS Organizations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from .._aws.api import Aws
from .._aws.arn import HOME_REGIONS, Arn
from .._aws.errors import ignoring
from .._errors import TargetMissing, TaskError
from .._policy.dialect import PLAIN_SIDS, Dialect, Grammar, Limits, Meaning
from .._policy.document import Statement, as_list
from .declared import Errors
from .events import PRESENT, WriteEvent, creation, one_of
from .places import Place, require_owner
from .target import Listed, Snapshot, Target

# Organizations allows two reads a second, for the whole organisation.
_SECONDS_BETWEEN_READS = 0.5
_MISSING = "PolicyNotFoundException"
_CEILING = Meaning(governs="", is_about_its_resource=False, is_ceiling=True)


def _check_rcp(statement: Statement) -> None:
    if statement["Effect"] != "Deny":
        raise TaskError("An RCP of your own holds only Deny statements. Deny what is not to be allowed.")
    if statement.get("Principal") not in ("*", {"AWS": "*"}, {"AWS": ["*"]}):
        raise TaskError('An RCP takes only Principal: "*". Narrow it with a Condition on aws:PrincipalArn.')
    if "*" in as_list(statement.get("Action", "*")):
        raise TaskError('An RCP takes neither NotAction nor Action: "*". Name the services, as in s3:*.')


def _rcp_cautions(statement: Statement) -> Iterator[str]:
    if statement.get("Principal") != "*":
        yield 'AWS documents only Principal: "*" for an RCP. If it refuses {AWS: "*"}, write that instead.'


class _ControlPolicy(Target):
    is_regional = False
    belongs_to_the_organization = True
    type_name: ClassVar[str]

    def __init__(self, aws: Aws, arn: Arn) -> None:
        self._aws, self._arn, self._id = aws, arn, arn.resource.rpartition("/")[2]
        self._resource = f"{self.kind.upper()} {self._id}"
        self._api = aws.api("organizations", self._resource)
        home = HOME_REGIONS.get(arn.partition)
        owner = None if arn.account == "aws" else arn.account
        # In China, Organizations is not in IAM's region. The lock stays there, where earlier releases look for it.
        events = "cn-northwest-1" if arn.partition == "aws-cn" else None
        self.place = Place(
            f"the {self._resource}", str(arn), str(arn), arn.partition, home, owner, events_region=events
        )

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        api = aws.api("organizations", f"the {cls.kind.upper()}s", region)
        with ignoring("AWSOrganizationsNotInUseException"):
            policies = api.pages("ListPolicies", "Policies", Filter=cls.type_name)
            yield from (cls.listed_without_text(aws, each["Arn"]) for each in policies if not each["AwsManaged"])

    def read(self) -> Snapshot:
        self._aws.pace("organizations:DescribePolicy", _SECONDS_BETWEEN_READS)
        with ignoring(_MISSING):
            policy = self._api.call("DescribePolicy", PolicyId=self._id)["Policy"]
            # AWS found the policy by its id alone. A wrong ARN with the right id would give it a second lock record.
            if (arn := policy["PolicySummary"]["Arn"]) != self.place.arn:
                raise TaskError(f"The policy {self._id} is {arn}, not {self.place.arn}. Correct the ARN.")
            return Snapshot(policy["Content"])
        # A caller in another organisation is also told that the policy does not exist, so check the account first.
        if self.place.owner:
            require_owner(self._aws, self._arn)
        raise TargetMissing(f"The {self._resource} does not exist.")

    def write_events(self) -> list[WriteEvent]:
        return [
            WriteEvent("UpdatePolicy", {"policyId": one_of(self._id, self.place.arn), "content": PRESENT}, "content"),
            *creation("CreatePolicy", {"response.policy.policySummary.id": one_of(self._id)}, "content"),
        ]

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> None:
        with Errors(read_again={_MISSING, "PolicyChangesInProgressException"}).writing():
            self._api.send("UpdatePolicy", timeout, PolicyId=self._id, Content=text)


class ServiceControlPolicy(_ControlPolicy):
    kind = "scp"
    type_name = "SERVICE_CONTROL_POLICY"
    arn_pattern = r"policy/(o-\w+/)?service_control_policy/[\w-]+"
    arn_form = "arn:aws:organizations::ACCOUNT:policy/ORG/service_control_policy/ID"
    dialect = Dialect(
        "organizations",
        "an SCP",
        Grammar(can_be_empty=False, has_principal=False, sids=PLAIN_SIDS),
        Limits(10240, is_rebuilt=False),
        _CEILING,
    )


class ResourceControlPolicy(_ControlPolicy):
    kind = "rcp"
    type_name = "RESOURCE_CONTROL_POLICY"
    arn_pattern = r"policy/(o-\w+/)?resource_control_policy/[\w-]+"
    arn_form = "arn:aws:organizations::ACCOUNT:policy/ORG/resource_control_policy/ID"
    oldest_botocore = (1, 35, 60)
    dialect = Dialect(
        "organizations",
        "an RCP",
        Grammar(can_be_empty=False, sids=PLAIN_SIDS, check=_check_rcp, cautions=_rcp_cautions),
        Limits(5120, is_rebuilt=False),
        replace(_CEILING, is_shut_by_service=True),
    )
