"""The inline policy of an IAM Identity Center permission set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from .._aws.api import Api, Aws
from .._aws.arn import Arn
from .._aws.errors import AwsError
from .._aws.iam import entity_of_caller
from .._aws.organizations import closed_accounts
from .._errors import TaskError, listing
from .._policy.dialect import identity_dialect
from .._retry import Done, Retry, retry
from .declared import Errors
from .events import WriteEvent, one_of, put_and_delete
from .places import Place, Reference
from .target import Listed, Snapshot, Target

_ERRORS = Errors(no_resource={"ResourceNotFoundException"}, read_again={"ConflictException"})
_POLICY_ACTIONS = (
    "sso:PutInlinePolicyToPermissionSet", "sso:GetInlinePolicyForPermissionSet", "sso:ProvisionPermissionSet",
)  # fmt: skip
# Provisioning cannot start while another is under way. A task waits for that even with `wait: false`.
_LEAST_SECONDS_TO_START = 120
_WHO_HAS_ACCESS = (
    "Every account and replica region sees the instance, but only the management account and a delegated "
    "administrator can use its permission sets, in its primary region."
)
_WHY_PROVISIONING_FAILS = (
    "If an account is closed, remove its assignment, or allow organizations:ListAccounts so that the task can skip it. "
    "For the management account, the caller also needs IAM rights on Identity Center's roles there."
)


class PermissionSetPolicy(Target):
    kind = "permission_set"
    arn_pattern = r"permissionSet/[\w.-]+/[\w./-]+"
    arn_form = "arn:aws:sso:::permissionSet/INSTANCE/ID"
    dialect = identity_dialect(
        "sso", "a permission set's policy", size=10240, can_be_empty=True, policy_actions=_POLICY_ACTIONS
    )
    needs_provisioning = True
    belongs_to_the_organization = True

    def __init__(self, aws: Aws, arn: Arn) -> None:
        region, self._resource = aws.named_region("Identity Center"), f"permission set {arn}"
        self._aws = aws
        self._api = aws.api("sso-admin", self._resource, region)
        instance = f"arn:{arn.partition}:sso:::instance/{arn.resource.split('/')[1]}"
        self._params = {"InstanceArn": instance, "PermissionSetArn": str(arn)}
        # From another region or organisation, the permission set would seem not to exist.
        found = [each for each in self._api.pages("ListInstances", "Instances") if each["InstanceArn"] == instance]
        if not found:
            raise TaskError(f"The caller sees no {instance} in {region}. Set region to Identity Center's own.")
        owner = found[0].get("OwnerAccountId", aws.caller.account)
        self.place = Place(f"the policy of {self._resource}", str(arn), str(arn), arn.partition, region, owner)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        api = aws.api("sso-admin", "the permission sets", region)
        for instance in api.pages("ListInstances", "Instances"):
            which = {"InstanceArn": instance["InstanceArn"]}
            try:
                for arn in api.pages("ListPermissionSets", "PermissionSets", **which):
                    yield Listed(arn, partial(cls._text, api, {**which, "PermissionSetArn": arn}))
            except AwsError as error:
                if not error.denied:
                    raise
                # A replica's permission sets belong to the primary region, and are searched there.
                if instance.get("PrimaryRegion", region) == region:
                    raise error.with_advice(_WHO_HAS_ACCESS) from None

    @classmethod
    def reference_to(cls, arn: str | None, _name: str | None, region: str | None) -> Reference:
        return Reference(arn, region=region)

    @staticmethod
    def _text(api: Api, params: dict[str, str]) -> str | None:
        with _ERRORS.reading(f"permission set {params['PermissionSetArn']}"):
            return api.call("GetInlinePolicyForPermissionSet", **params).get("InlinePolicy") or None

    def read(self) -> Snapshot:
        try:
            return Snapshot(self._text(self._api, self._params))
        except AwsError as error:
            if error.denied:
                raise error.with_advice(_WHO_HAS_ACCESS) from None
            raise

    def applies_to_caller(self) -> bool:
        """Identity Center names the role of a permission set AWSReservedSSO_NAME_SUFFIX."""
        caller = entity_of_caller(self._aws)
        if caller is None or not caller.name.startswith("AWSReservedSSO_"):
            return False
        name = self._api.call("DescribePermissionSet", **self._params)["PermissionSet"]["Name"]
        return caller.name.rpartition("_")[0] == f"AWSReservedSSO_{name}"

    def write_events(self) -> list[WriteEvent]:
        about = {"permissionSetArn": one_of(self.place.arn)}
        put, delete = "PutInlinePolicyToPermissionSet", "DeleteInlinePolicyFromPermissionSet"
        return put_and_delete(about, put, "inlinePolicy", delete)

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> None:
        with _ERRORS.writing():
            if text is None:
                self._api.send("DeleteInlinePolicyFromPermissionSet", timeout, **self._params)
            else:
                self._api.send("PutInlinePolicyToPermissionSet", timeout, InlinePolicy=text, **self._params)

    def not_reached(self) -> list[str]:
        """The accounts that lack the stored policy. Closed ones are left out, as they can never be provisioned."""
        behind = self._accounts_behind()
        if closed := [account for account in behind if account in self._closed_accounts]:
            self._api.runtime.warn(
                f"These accounts are closed, and cannot be provisioned: {listing(closed, most=5)}. They keep an "
                "older policy in case they are reopened. Remove their assignments."
            )
        return [account for account in behind if account not in closed]

    @cached_property
    def _closed_accounts(self) -> set[str]:
        """For a caller who may not ask, every account counts as open."""
        try:
            return closed_accounts(self._aws)
        except AwsError as error:
            if not error.denied:
                raise
            return set()

    def _accounts_behind(self) -> list[str]:
        status: dict[str, Any] = {"ProvisioningStatus": "LATEST_PERMISSION_SET_NOT_PROVISIONED", **self._params}
        return list(self._api.pages("ListAccountsForProvisionedPermissionSet", "AccountIds", **status))

    def put_into_effect(self, timeout: float | None) -> None:
        runtime = self._api.runtime
        try:
            what = f"the provisioning of {self._resource}"
            seconds_to_start = max(timeout or 0, _LEAST_SECONDS_TO_START)
            request = retry(runtime, partial(self._provision, seconds_to_start), waiting_for=what)
            retry(runtime, partial(self._provisioned, request, timeout), longest_pause=5, waiting_for=what)
        except TaskError as error:
            raise TaskError(
                f"The policy is stored, but not in effect. {error} The next run provisions it again.", changed=True
            ) from None

    def _provision(self, seconds: float) -> Done[dict[str, Any]] | Retry:
        self._api.runtime.stop_if_abandoned()
        try:
            reply = self._api.call("ProvisionPermissionSet", TargetType="ALL_PROVISIONED_ACCOUNTS", **self._params)
        except AwsError as error:
            # Another provisioning is under way. It may have begun before our write, so ours is still needed.
            if error.code == "ConflictException":
                return Retry(error, seconds=seconds)
            raise
        return Done(reply["PermissionSetProvisioningStatus"])

    def _provisioned(self, request: dict[str, Any], timeout: float | None) -> Done[None] | Retry:
        if timeout is None:
            return Done(None)
        self._api.runtime.stop_if_abandoned()
        which = {"InstanceArn": self._params["InstanceArn"], "ProvisionPermissionSetRequestId": request["RequestId"]}
        status = self._api.call("DescribePermissionSetProvisioningStatus", **which)["PermissionSetProvisioningStatus"]
        if status["Status"] == "FAILED":
            only_closed_accounts_failed = self._accounts_behind() and not self.not_reached()
            if only_closed_accounts_failed:
                return Done(None)
            reason = status.get("FailureReason", "no reason given").rstrip(".")
            raise TaskError(f"Provisioning failed: {reason}. {_WHY_PROVISIONING_FAILS}")
        if status["Status"] == "SUCCEEDED":
            return Done(None)
        return Retry(f"Provisioning has not ended after {timeout:g} s.", seconds=timeout)
