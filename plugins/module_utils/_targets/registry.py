"""The ECR registry of an account in one region."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from .._aws.api import Api, Aws
from .._policy.grammar import Dialect
from .events import WriteEvent, put_and_delete
from .reference import Reference
from .target import (
    Listed,
    ResourceTarget,
    optional,
    own_arn,
    place_without_arn,
    writing,
)

_NO_POLICY = {"RegistryPolicyNotFoundException"}


class RegistryPolicy(ResourceTarget):
    kind = "ecr_registry"
    dialect = Dialect(
        "ecr",
        "a registry policy",
        can_be_empty=True,
        is_about_its_holder=False,
        policy_actions=("ecr:PutRegistryPolicy", "ecr:GetRegistryPolicy"),
    )
    size_limit = 10240

    def __init__(self, aws: Aws, _name: str) -> None:
        region = aws.named_region("the ECR registry")
        self._api = aws.api("ecr", "the registry", region)
        self.place = place_without_arn("the policy of the ECR registry", own_arn(aws, "ecr", region, "registry"))

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        yield Listed(None, partial(cls._text, aws.api("ecr", "the registry", region)))

    @classmethod
    def reference_to(cls, _arn: str | None, _name: str | None, region: str | None) -> Reference:
        return Reference(ecr_registry=True, region=region)

    @staticmethod
    def _text(api: Api) -> str | None:
        return optional(lambda: api.call("GetRegistryPolicy"), "policyText", _NO_POLICY)

    def read(self) -> str | None:
        return self._text(self._api)

    def write_events(self) -> list[WriteEvent]:
        return put_and_delete({}, "PutRegistryPolicy", "policyText", "DeleteRegistryPolicy")

    def write(self, text: str | None, timeout: float) -> None:
        reasons = (
            "Where ECR names no reason, the usual ones are a principal that does not exist, and an action other than "
            "those for replication while the registry's policy scope is V1."
        )
        with writing(read_again=_NO_POLICY, unexplained={"InvalidParameterException": reasons}):
            if text is None:
                self._api.send("DeleteRegistryPolicy", timeout)
            else:
                self._api.send("PutRegistryPolicy", timeout, policyText=text)
