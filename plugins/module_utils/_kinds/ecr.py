"""The policies of ECR's repositories, and of the registry that an account has in each region."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.api import Aws
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import ABSENT, creation
from .places import Reference, own_arn, place_without_arn
from .target import Listed

_NAMES = {"registryId": "{account}", "repositoryName": "{name}"}
_LOCK_OUT = dict.fromkeys(
    ("lock you out", "will prevent you from setting another"),
    "That is ECR's lock-out check: under the new policy the caller could not call ecr:SetRepositoryPolicy again. "
    "This collection never forces such a policy. Exempt the caller from the Deny.",
)
_USUAL_REASONS = "Where ECR names no reason, the usual ones are a principal that does not exist"


class RepositoryPolicy(DeclaredKind):
    kind = noun = "repository"
    arn_pattern = r"repository/(?P<name>[\w./-]+)"
    arn_form = "arn:aws:ecr:REGION:ACCOUNT:repository/NAME"
    works_across_accounts = True
    calls = Calls(
        get=Call("GetRepositoryPolicy", **_NAMES),
        text_at="policyText",
        put=Call("SetRepositoryPolicy", **_NAMES, policyText="{text}"),
        delete=Call("DeleteRepositoryPolicy", **_NAMES),
    )
    dialect = Dialect(
        "ecr",
        "a repository policy",
        Grammar(can_be_empty=True, has_resource=False),
        Limits(10240),
        Meaning(**calls.as_actions("ecr")),
    )
    errors = Errors(
        no_resource={"RepositoryNotFoundException"},
        no_policy={"RepositoryPolicyNotFoundException"},
        unexplained={"InvalidParameterException": f"{_USUAL_REASONS} and an action that is not ECR's."},
        hints=_LOCK_OUT,
    )
    listing = ListCall(Call("DescribeRepositories"), "repositories", arn="repositoryArn")
    events = (
        *calls.as_events({**_NAMES, "registryId": "{account}|" + ABSENT}),
        *creation("CreateRepository", {"repositoryName": "{name}"}),
    )


class RegistryPolicy(DeclaredKind):
    kind = "ecr_registry"
    noun = "ECR registry"
    calls = Calls(
        get=Call("GetRegistryPolicy"),
        text_at="policyText",
        put=Call("PutRegistryPolicy", policyText="{text}"),
        delete=Call("DeleteRegistryPolicy"),
    )
    dialect = Dialect(
        "ecr",
        "a registry policy",
        Grammar(can_be_empty=True),
        Limits(10240),
        Meaning(is_about_its_resource=False, **calls.as_actions("ecr")),
    )
    errors = Errors(
        no_policy={"RegistryPolicyNotFoundException"},
        unexplained={
            "InvalidParameterException": f"{_USUAL_REASONS}, and an action other than those for replication while the "
            "registry's policy scope is V1."
        },
    )
    events = calls.as_events({})

    def __init__(self, aws: Aws, _name: str, region: str = "") -> None:
        """The registry has no ARN, so this does not call the base class, which needs one."""
        region = region or aws.named_region("the ECR registry")
        self._resource, self._names = self.noun, {}
        self._api = aws.api("ecr", "the registry", region)
        self.place = place_without_arn("the policy of the ECR registry", own_arn(aws, "ecr", region, "registry"))

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        yield Listed(None, lambda: cls(aws, cls.kind, region).read().text)

    @classmethod
    def reference_to(cls, _arn: str | None, _name: str | None, region: str | None) -> Reference:
        return Reference(ecr_registry=True, region=region)
