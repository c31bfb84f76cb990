"""Issuers of web identities (OIDC providers), and what ties a trust statement to one of their customers.

Most issuers serve everyone who signs up, so a role has to test a claim of the token that says whose it is. The shared
issuers and their claims are those of AWS's resource-control-policy-examples.
"""

from __future__ import annotations

import re

from .._regex import Regex
from .exposure import WILDCARD

_COGNITO = r"cognito-identity[a-z0-9.-]*\.amazonaws\.com(\.cn)?"
# The ones that a policy names by their host, and not by a provider's ARN.
BUILT_IN = Regex(rf"{_COGNITO}|accounts\.google\.com|graph\.facebook\.com|www\.amazon\.com")
GITHUB = "token.actions.githubusercontent.com"

# These serve a single organisation, which their address names.
_OF_ONE_ORGANIZATION = Regex(
    r"oidc\.circleci\.com/org/.+|api\.bitbucket\.org/2\.0/workspaces/.+|oidc\.vercel\.com/.+"
    r"|token\.actions\.githubusercontent\.com/.+|token\.actions\.[^/]+\.ghe\.com|[^/]+\.app\.spacelift\.io"
)
# How a subject with wildcards has to start. NAME is the customer's name or id, with no wildcard in it.
_GITHUB_SUBJECTS = (
    "repo:NAME/", "repo:NAME@", "repository_owner:NAME:", "repository_owner_id:NAME:", "repository:NAME/",
    "repository_id:NAME:", "enterprise:NAME:", "enterprise_id:NAME:", "job_workflow_ref:NAME/",
)  # fmt: skip
_SUBJECTS = {
    GITHUB: _GITHUB_SUBJECTS,
    "vstoken.actions.githubusercontent.com": _GITHUB_SUBJECTS,
    "oidc-configuration.audit-log.githubusercontent.com": ("https://github.com/NAME/",),
    "gitlab.com": ("project_path:NAME/", "project_id:NAME:"),
    "app.terraform.io": ("organization:NAME:",),
    "agent.buildkite.com": ("organization:NAME:",),
    "api.pulumi.com": ("pulumi:deploy:org:NAME:", "pulumi:environments:org:NAME:", "pulumi:*:org:NAME:"),
    "scalr.io": ("account:NAME:",),
    "oidc.codefresh.io": ("account:NAME:",),
    "oidc.vercel.com": ("owner:NAME:",),
    "tokens.cloud.shisho.dev": ("job:NAME:",),
    "proidc.upbound.io": ("mcp:NAME:", "mcp:NAME/"),
    "studio.datachain.ai/api": ("credentials:NAME/",),
}
_ADDRESS = Regex(r"[^:/]+\.[^:/]+(:[0-9]+)?(/[^:]*)?")
_NAME = "[^*?$:/@]+"
# Kubernetes gives every pod this subject, followed by its namespace and service account.
_KUBERNETES = "system:serviceaccount:"
_EKS = Regex(r"oidc[.-]eks\.")
_UUID = Regex(r"\{?[0-9a-f]{8}-[0-9a-f-]{27}")
# For any other issuer: as in group/* or org:example:*, but not org:* or org:example*.
_NAMES_SOMEONE = Regex("[^:/]+/|[^:/]+:[^:/]+[:/@]|[^:]{20,}:")
_CLAIMS_OF_A_CUSTOMER = {
    "sub", "id", "user_id", "email", "repository", "repository_id", "repository_owner", "repository_owner_id",
    "enterprise_id", "job_workflow_ref", "project_id", "project_path", "namespace_id", "organization_id",
    "organization_slug", "cluster_id", "pipeline_id", "google/organization_number",
}  # fmt: skip
# With other issuers, the audience is whatever the caller asks for.
_AUDIENCE_IS_THE_CUSTOMER = Regex(rf"{_COGNITO}|sandboxes\.cloud|api\.pulumi\.com")


def issuer_of(principal: str) -> str | None:
    """From a name under Principal. None unless it is a provider of web identities."""
    kind, _colon, name = principal.partition(":")
    if kind != "Federated" or ":saml-provider/" in name:
        return None
    return _bare(name)


def issuer_and_claim(key: str) -> tuple[str, str] | None:
    """From a condition key. None unless it is a claim of a token."""
    issuer, _colon, claim = key.rpartition(":")
    issuer = _bare(issuer)
    return (issuer, claim) if _ADDRESS.fullmatch(issuer) else None


def serves_one_organization(issuer: str) -> bool:
    return bool(_OF_ONE_ORGANIZATION.fullmatch(issuer.lower()))


def identifies_the_customer(key: str) -> bool:
    issuer, claim = issuer_and_claim(key.lower()) or ("", "")
    return claim in _CLAIMS_OF_A_CUSTOMER or (claim == "aud" and bool(_AUDIENCE_IS_THE_CUSTOMER.fullmatch(issuer)))


def names_one_customer(key: str, value: str) -> bool:
    """For a key that tells the customer."""
    issuer, claim = issuer_and_claim(key.lower()) or ("", "")
    start = WILDCARD.split(value, maxsplit=1)[0]
    if start == value or _UUID.match(start):
        return True
    if claim == "sub" and issuer in _SUBJECTS:
        # GitHub lets an organisation choose the claims of its subjects, and their order.
        earlier_claims = "([^*?:]+:[^*?:]+:)*" if issuer == GITHUB else ""
        forms = (earlier_claims + re.escape(form).replace("NAME", _NAME) for form in _SUBJECTS[issuer])
        return any(re.match(form, value) for form in forms)
    if value.startswith(_KUBERNETES):
        namespace, _colon, service_account = value.removeprefix(_KUBERNETES).partition(":")
        if _EKS.match(issuer):
            # The cluster is the customer's own, so any part of a name narrows it.
            return bool(re.search("[a-z0-9]", namespace + service_account))
        return bool(re.fullmatch(_NAME, namespace))
    return bool(_NAMES_SOMEONE.match(start))


def example_subject(issuer: str) -> str | None:
    if _EKS.match(issuer):
        return f"{_KUBERNETES}NAMESPACE:NAME"
    forms = _SUBJECTS.get(issuer.lower())
    return f"{forms[0]}*" if forms else None


def _bare(name: str) -> str:
    """Without what people copy along with it: the start of the provider's ARN, or of its URL."""
    return re.sub("^(arn:.*:oidc-provider/)?(https?://)?", "", name, flags=re.IGNORECASE)
