"""The policy of an ECR repository."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Aws
from .._aws.arn import Arn
from .._policy.grammar import Dialect
from .events import ABSENT, WriteEvent, one_of, put_and_delete
from .target import (
    Listed,
    ResourceTarget,
    optional,
    reading,
    regional_place,
    writing,
)

_MISSING = "RepositoryNotFoundException"
_NO_POLICY = "RepositoryPolicyNotFoundException"
_LOCK_OUT = dict.fromkeys(
    ("lock you out", "will prevent you from setting another"),
    "That is ECR's lock-out check: under the new policy the caller could not call ecr:SetRepositoryPolicy again. "
    "This collection never forces such a policy. Exempt the caller from the Deny.",
)
_NO_REASON = {
    "InvalidParameterException": (
        "Where ECR names no reason, the usual ones are a principal that does not exist and an action that is not ECR's."
    )
}


class RepositoryPolicy(ResourceTarget):
    kind = "repository"
    arn_pattern = ("ecr", r"repository/[\w./-]+")
    arn_form = "arn:aws:ecr:REGION:ACCOUNT:repository/NAME"
    dialect = Dialect(
        "ecr",
        "a repository policy",
        can_be_empty=True,
        has_resource=False,
        policy_actions=("ecr:SetRepositoryPolicy", "ecr:GetRepositoryPolicy"),
    )
    size_limit = 10240

    def __init__(self, aws: Aws, arn: Arn) -> None:
        self._holder = f"repository {arn}"
        self._api = aws.api("ecr", self._holder, arn.region)
        self._params = {"registryId": arn.account, "repositoryName": arn.resource.removeprefix("repository/")}
        self.place = regional_place("repository", arn)

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        repositories = aws.api("ecr", "the repositories", region).pages("DescribeRepositories", "repositories")
        return (cls.at(aws, each["repositoryArn"]) for each in repositories)

    def read(self) -> str | None:
        with reading(self._holder, {_MISSING}):
            return optional(lambda: self._api.call("GetRepositoryPolicy", **self._params), "policyText", {_NO_POLICY})

    def write_events(self) -> list[WriteEvent]:
        account, name = self._params["registryId"], self._params["repositoryName"]
        about = {"repositoryName": one_of(name), "registryId": one_of(account, ABSENT)}
        return put_and_delete(about, "SetRepositoryPolicy", "policyText", "DeleteRepositoryPolicy")

    def write(self, text: str | None, timeout: float) -> None:
        with writing(read_again={_MISSING, _NO_POLICY}, unexplained=_NO_REASON, hints=_LOCK_OUT):
            if text is None:
                self._api.send("DeleteRepositoryPolicy", timeout, **self._params)
            else:
                self._api.send("SetRepositoryPolicy", timeout, policyText=text, **self._params)
