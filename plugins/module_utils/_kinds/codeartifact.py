"""The policies of CodeArtifact's domains and repositories."""

from __future__ import annotations

from collections.abc import Mapping

from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import ABSENT, WriteEvent

_DOMAIN = {"domain": "{domain}", "domainOwner": "{account}"}
_REPOSITORY = {**_DOMAIN, "repository": "{name}"}


def _calls(noun: str, names: Mapping[str, str]) -> Calls:
    """CodeArtifact has no revision that means "no policy", so the first write cannot use compare-and-swap."""
    return Calls(
        get=Call(f"Get{noun}PermissionsPolicy", **names),
        text_at="policy.document",
        revision_at="policy.revision",
        describe=Call(f"Describe{noun}", **names),
        put=Call(f"Put{noun}PermissionsPolicy", **names, policyDocument="{text}", policyRevision="{revision}"),
        delete=Call(f"Delete{noun}PermissionsPolicy", **names, policyRevision="{revision}"),
    )


def _events(calls: Calls, **names: str) -> list[WriteEvent]:
    """CodeArtifact logs some calls with domainName in place of the request's domain, so both spellings count."""
    events = []
    for suffix in ("Name", ""):
        about = {name + suffix: value for name, value in names.items()}
        events += calls.as_events({**about, "domainOwner": "{account}|" + ABSENT})
    return events


class _CodeArtifactPolicy(DeclaredKind):
    works_across_accounts = True
    errors = Errors(
        no_resource={"ResourceNotFoundException"},
        no_policy={"ResourceNotFoundException"},
        read_again={"ConflictException"},
        unexplained={
            "ValidationException": "Check that each principal exists, and that each action fits its Resource."
        },
    )


class ArtifactDomainPolicy(_CodeArtifactPolicy):
    kind = "artifact_domain"
    noun = "CodeArtifact domain"
    arn_pattern = r"domain/(?P<domain>[\w-]+)"
    arn_form = "arn:aws:codeartifact:REGION:ACCOUNT:domain/NAME"
    dialect = Dialect(
        "codeartifact",
        "a CodeArtifact domain's policy",
        Grammar(can_be_empty=True),
        Limits(7168, is_rebuilt=False),
        # It governs the domain's repositories too. A Put ignores the policy, so only reading can be locked out.
        Meaning(
            is_about_its_resource=False,
            policy_actions=("codeartifact:GetDomainPermissionsPolicy",),
            delete_action="codeartifact:DeleteDomainPermissionsPolicy",
        ),
    )
    calls = _calls("Domain", _DOMAIN)
    listing = ListCall(Call("ListDomains"), "domains", arn="arn")
    events = _events(calls, domain="{domain}")


class ArtifactRepositoryPolicy(_CodeArtifactPolicy):
    kind = "artifact_repository"
    noun = "CodeArtifact repository"
    arn_pattern = r"repository/(?P<domain>[\w-]+)/(?P<name>[\w.-]+)"
    arn_form = "arn:aws:codeartifact:REGION:ACCOUNT:repository/DOMAIN/NAME"
    dialect = Dialect(
        "codeartifact",
        "a CodeArtifact repository's policy",
        Grammar(can_be_empty=True),
        Limits(7168, is_rebuilt=False),
        Meaning(
            also_about=("package/",),
            policy_actions=("codeartifact:GetRepositoryPermissionsPolicy",),
            delete_action="codeartifact:DeleteRepositoryPermissionsPolicy",
        ),
    )
    calls = _calls("Repository", _REPOSITORY)
    listing = ListCall(Call("ListRepositories"), "repositories", arn="arn")
    events = _events(calls, domain="{domain}", repository="{name}")

    def _more_names(self) -> dict[str, str]:
        # The ARN has the domain's account. In a shared domain, the repository is another account's.
        return {"owner": self._call(Call("DescribeRepository", **_REPOSITORY))["repository"]["administratorAccount"]}
