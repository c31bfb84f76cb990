"""The default version of a managed IAM policy."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote

from .._aws.api import Aws
from .._aws.errors import AwsError
from .._aws.iam import Entity, entity_of_caller, find_policy, iam_name, includes_caller, is_aws_managed, list_policies
from .._errors import TargetMissing, WriteFailed, WriteFailure
from .._policy.dialect import identity_dialect
from .._retry import Done, Retry, retry
from .declared import Errors
from .events import WriteEvent, in_any_case
from .places import iam_key, iam_place
from .target import Listed, Snapshot, Target

_MOST_VERSIONS = 5
_POLICY_ACTIONS = ("iam:CreatePolicyVersion", "iam:GetPolicy", "iam:GetPolicyVersion")
_ERRORS = Errors(no_resource={"NoSuchEntity"}, read_again={"DeleteConflict"})


class ManagedPolicy(Target):
    kind = "managed"
    is_regional = False
    dialect = identity_dialect("iam", "a managed policy", size=6144, can_be_empty=False, policy_actions=_POLICY_ACTIONS)

    def __init__(self, aws: Aws, policy: str) -> None:
        policy = policy.strip()
        self._aws = aws
        self._api = aws.api("iam", f"managed policy {policy}")
        found = {"Arn": policy} if is_aws_managed(policy) else self._find(aws, policy)
        self._arn, self._id = str(found["Arn"]), found.get("PolicyId")
        name = self._arn.rpartition("/")[2]
        self.place = iam_place(aws, f"the managed policy {name}", self._arn, self.lock_key(aws, self._arn))

    @classmethod
    def lock_key(cls, aws: Aws, policy: str) -> str:
        kind = "aws-policy" if is_aws_managed(policy) else "policy"
        return iam_key(aws, f"{kind}/{policy.strip().rpartition('/')[2]}")

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        api = aws.api("iam", "the managed policies", region)
        for each in api.pages("ListPolicies", "Policies", Scope="Local", MaxItems=1000):
            yield cls.listed_without_text(aws, each["Arn"], name=each["Arn"])

    def read(self) -> Snapshot:
        return Snapshot(retry(self._api.runtime, self._read_default_version))

    def _read_default_version(self) -> Done[str] | Retry:
        with _ERRORS.reading(f"managed policy {self._arn}"):
            version = self._api.call("GetPolicy", PolicyArn=self._arn)["Policy"]["DefaultVersionId"]
        try:
            reply = self._api.call("GetPolicyVersion", PolicyArn=self._arn, VersionId=version)
        except AwsError as error:
            if error.code != "NoSuchEntity":
                raise
            # The version is too new to be seen, or was pruned after a stale GetPolicy named it.
            return Retry(error, tries=8)
        return Done(unquote(reply["PolicyVersion"]["Document"]))

    def applies_to_caller(self) -> bool:
        """As an attachment, or as a permissions boundary."""
        caller = entity_of_caller(self._aws)
        if caller is None:
            return False
        entities = []
        for kind in ("role",) if caller.kind == "role" else ("user", "group"):
            noun = kind.title()
            listed = self._api.pages("ListEntitiesForPolicy", f"Policy{noun}s", PolicyArn=self._arn, EntityFilter=noun)
            entities += [Entity(kind, each[f"{noun}Name"]) for each in listed]
        return includes_caller(self._aws, entities)

    def write_events(self) -> list[WriteEvent]:
        about, name = {"policyArn": in_any_case(self._arn)}, self._arn.rpartition("/")[2]
        return [
            WriteEvent("CreatePolicyVersion", {**about, "setAsDefault": "true"}, "policyDocument"),
            WriteEvent("SetDefaultPolicyVersion", about),
            WriteEvent("CreatePolicy", {"policyName": in_any_case(name)}, "policyDocument", creates=True),
        ]

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> str:
        with _ERRORS.writing():
            try:
                reply = self._api.send(
                    "CreatePolicyVersion", timeout, PolicyArn=self._arn, PolicyDocument=text, SetAsDefault=True
                )
            except AwsError as error:
                if error.code != "LimitExceeded" or "version" not in error.detail.lower():
                    raise
                raise WriteFailed(str(error), WriteFailure.TOO_MANY_VERSIONS) from None
        return self._version_name(reply["PolicyVersion"]["VersionId"])

    def delete_a_version(self, ours: Collection[str], timeout: float) -> str | None:
        with _ERRORS.writing():
            try:
                return self._delete_oldest_version(ours, timeout)
            except AwsError as error:
                # Deleting an old version cannot change the policy, so a timeout here is not an unconfirmed write.
                if not error.transient:
                    raise
                return None

    def _delete_oldest_version(self, ours: Collection[str], timeout: float) -> str | None:
        """Deletes the oldest version that this collection made, or else the oldest of all. Never the default one."""
        versions = self._api.send("ListPolicyVersions", timeout, PolicyArn=self._arn)["Versions"]
        if len(versions) < _MOST_VERSIONS:
            return None
        spare = [version["VersionId"] for version in versions if not version["IsDefaultVersion"]]
        own = [version for version in spare if self._version_name(version) in ours]
        oldest = min(own or spare, key=_version_number)
        self._api.send("DeletePolicyVersion", timeout, PolicyArn=self._arn, VersionId=oldest)
        if not own:
            self._api.runtime.warn(
                f"Deleted the oldest version, {oldest}, of {self.place.label}. IAM keeps only {_MOST_VERSIONS}, and no "
                "earlier one is known to come from this collection."
            )
        return self._version_name(oldest)

    def _version_name(self, version_id: str) -> str:
        """The version's id with the policy's own, since a policy that is created again counts from v1 again."""
        return f"{self._id}/{version_id}"

    def _find(self, aws: Aws, policy: str) -> dict[str, Any]:
        name = iam_name(aws, "policy", policy)
        guess = f"arn:{aws.caller.partition}:iam::{aws.caller.account}:policy/{name}"
        found = find_policy(self._api, policy if policy.startswith("arn:") else guess)
        if found:
            return found
        # It may have a path that the task has left out.
        same_name = list_policies(self._api, "Local").get(name.lower())
        if not same_name:
            raise TargetMissing(f"The customer managed policy {name} does not exist in account {aws.caller.account}.")
        return same_name[0]


def _version_number(version_id: str) -> int:
    """An id is "v3", and may go on after a dot."""
    return int(version_id[1:].partition(".")[0])
