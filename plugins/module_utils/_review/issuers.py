"""Issuers of web identities (OIDC providers), and what ties a trust statement to one of their customers.

Most issuers serve everyone who signs up, so a role has to test a claim of the token that says whose it is. The shared
issuers are those of AWS's resource-control-policy-examples, with the addresses and subjects that their vendors give.
"""

from __future__ import annotations

import re

from .named_values import fixed_start

_COGNITO = r"cognito-identity[a-z0-9.-]*\.amazonaws\.com(\.cn)?"
# The ones that a policy names by their host, and not by a provider's ARN.
BUILT_IN = re.compile(rf"{_COGNITO}|accounts\.google\.com|graph\.facebook\.com|www\.amazon\.com")
GITHUB = "token.actions.githubusercontent.com"
_AUDIT_LOG = "oidc-configuration.audit-log.githubusercontent.com"
_GOOGLE = "accounts.google.com"
SESSION_NAME = "sts:RoleSessionName"

_GUID = "[0-9a-f]{8}-[0-9a-f-]{27}"
_ENTRA = r"(sts\.windows\.net|login\.microsoftonline\.(com|us))/"
# From these tenants, Microsoft's own services such as Sentinel act for every customer. The second is for US government.
_MICROSOFTS_SERVICES = re.compile(
    f"{_ENTRA}(33e01921-4d64-4f8c-a055-5bdaffd5e33d|cab8a31a-1906-4287-a0d8-4eef66b95f6e)(/.*)?"
)
# Every personal Microsoft account is in this tenant.
_MICROSOFTS_CONSUMERS = "9188040d-6c67-4c5b-b112-36a304b66dad"
# These serve a single organisation, which their address names.
_OF_ONE_ORGANIZATION = (
    r"oidc\.circleci\.com/org/.+",
    r"api\.bitbucket\.org/2\.0/workspaces/.+",
    r"oidc\.vercel\.com/.+",
    r"[^/]+\.app\.spacelift\.io",
    # GitHub: an enterprise's own issuer, one with data residency, and Enterprise Server.
    r"token\.actions\.githubusercontent\.com/.+",
    r"token\.actions\.[^/]+\.ghe\.com",
    r"[^/]+/_services/token",
    rf"vstoken\.dev\.azure\.com/{_GUID}",
    rf"{_ENTRA}(?!{_MICROSOFTS_CONSUMERS}){_GUID}(/v2\.0)?",
    r"[^/]+\.(okta|oktapreview|okta-emea)\.com(/oauth2/.+)?",
    r"[^/]+\.auth0\.com",
    r"cognito-idp\.[a-z0-9-]+\.amazonaws\.com/.+",
    # Keycloak.
    r"[^/]+(/auth)?/realms/[^/]+",
)
# How a subject with wildcards has to start. NAME is the customer's name or id, with no wildcard in it.
_GITHUB_SUBJECTS = (
    "repo:NAME/", "repo:NAME@", "repository_owner:NAME:", "repository_owner_id:NAME:", "repository:NAME/",
    "repository_id:NAME:", "enterprise:NAME:", "enterprise_id:NAME:", "job_workflow_ref:NAME/",
)  # fmt: skip
# By host, since an address may go on with a path, as api.pulumi.com/oidc does. The first form serves as the example.
_SUBJECTS = {
    GITHUB: _GITHUB_SUBJECTS,
    "vstoken.actions.githubusercontent.com": _GITHUB_SUBJECTS,
    _AUDIT_LOG: ("https://github.com/NAME/",),
    "gitlab.com": ("project_path:NAME/", "project_id:NAME:"),
    "app.terraform.io": ("organization:NAME:",),
    "agent.buildkite.com": ("organization:NAME:",),
    "api.pulumi.com": ("pulumi:deploy:org:NAME:", "pulumi:environments:org:NAME:", "pulumi:*:org:NAME:"),
    "scalr.io": ("account:NAME:",),
    "oidc.codefresh.io": ("account:NAME:",),
    "oidc.vercel.com": ("owner:NAME:",),
    "tokens.cloud.shisho.dev": ("job:NAME:",),
    "proidc.upbound.io": ("mcp:NAME/", "mcp:NAME:"),
    "studio.datachain.ai": ("credentials:NAME/",),
}
_ADDRESS = re.compile(r"[^:/]+\.[^:/]+(:[0-9]+)?(/[^:]*)?")
_NAME = "[^*?$:/@]+"
# Kubernetes gives every pod this subject, followed by its namespace and service account.
_KUBERNETES = "system:serviceaccount:"
# A cluster of EKS, GKE or AKS.
_ONE_CLUSTER = re.compile(r"oidc[.-]eks\.|container\.googleapis\.com/v1/projects/|[^/]+\.oic\.prod-aks\.azure\.com/")
_UUID = re.compile(rf"\{{?{_GUID}")
# For any other issuer: as in group/* or org:example:*, but not org:* or org:example*.
_NAMES_SOMEONE = re.compile("[^:/]+/|[^:/]+:[^:/]+[:/@]|[^:]{20,}:")
_CLAIMS_OF_A_CUSTOMER = {
    "sub", "id", "user_id", "email", "repository", "repository_id", "repository_owner", "repository_owner_id",
    "enterprise_id", "job_workflow_ref", "project_id", "project_path", "namespace_id", "organization_id",
    "organization_slug", "cluster_id", "pipeline_id", "google/organization_number",
}  # fmt: skip
# With other issuers, the audience is whatever the caller asks for.
_AUDIENCE_IS_THE_CUSTOMER = re.compile(rf"{_COGNITO}|sandboxes\.cloud|api\.pulumi\.com")
# The claim to test, and an example of its value, where that is not a subject from the table.
_ADVISED_CLAIMS = {
    _AUDIT_LOG: ("sub", "https://github.com/NAME"),
    "sandboxes.cloud": ("aud", "NAME"),
    "graph.facebook.com": ("id", ""),
    "www.amazon.com": ("user_id", ""),
}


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
    address = issuer.lower().rstrip("/")
    return not is_microsofts(address) and any(re.fullmatch(each, address) for each in _OF_ONE_ORGANIZATION)


def is_microsofts(issuer: str) -> bool:
    """Its tokens are the same for all customers. Microsoft puts the customer into the session's name."""
    return bool(_MICROSOFTS_SERVICES.fullmatch(issuer.lower()))


def is_identity_pool(issuer: str) -> bool:
    """Cognito's. A pool can give its tokens to guests, and only the claim amr tells them from those who signed in."""
    return bool(re.fullmatch(_COGNITO, issuer.lower()))


def identifies_the_customer(key: str) -> bool:
    issuer, claim = issuer_and_claim(key.lower()) or ("", "")
    if claim == "aud":
        return issuer == _GOOGLE or bool(_AUDIENCE_IS_THE_CUSTOMER.fullmatch(_host(issuer)))
    return claim in _CLAIMS_OF_A_CUSTOMER and not is_microsofts(issuer)


def names_one_customer(key: str, value: str) -> bool:
    """For a key that tells the customer."""
    issuer, claim = issuer_and_claim(key.lower()) or ("", "")
    if (issuer, claim) == (_GOOGLE, "aud"):
        # For a service account, AWS puts its id here. Any other audience is an app, to which anyone can sign in.
        return bool(re.fullmatch("[0-9]{21}", value))
    start = fixed_start(value)
    if start == value or _UUID.match(start):
        return True
    if claim == "sub" and _host(issuer) in _SUBJECTS:
        # GitHub lets an organisation choose the claims of its subjects, and their order.
        earlier_claims = "([^*?:]+:[^*?:]+:)*" if issuer == GITHUB else ""
        forms = (earlier_claims + re.escape(form).replace("NAME", _NAME) for form in _SUBJECTS[_host(issuer)])
        return any(re.match(form, value) for form in forms)
    if value.startswith(_KUBERNETES):
        namespace, _colon, service_account = value.removeprefix(_KUBERNETES).partition(":")
        if _ONE_CLUSTER.match(issuer):
            # The cluster is the customer's own, so any part of a name narrows it.
            return bool(re.search("[a-z0-9]", namespace + service_account))
        return bool(re.fullmatch(_NAME, namespace))
    return bool(_NAMES_SOMEONE.match(start))


def key_to_test(issuer: str) -> tuple[str, str]:
    """The condition key that tells the customer, and an example of its value. That is empty if none is known."""
    host = _host(issuer)
    if is_microsofts(issuer):
        return SESSION_NAME, "MicrosoftSentinel_WORKSPACE"
    if is_identity_pool(issuer):
        return f"{issuer}:aud", "REGION:POOL"
    if _ONE_CLUSTER.match(issuer):
        return f"{issuer}:sub", f"{_KUBERNETES}NAMESPACE:NAME"
    if host in _ADVISED_CLAIMS:
        claim, example = _ADVISED_CLAIMS[host]
        return f"{issuer}:{claim}", example
    return f"{issuer}:sub", f"{_SUBJECTS[host][0]}*" if host in _SUBJECTS else ""


def _host(issuer: str) -> str:
    return issuer.lower().partition("/")[0]


def _bare(name: str) -> str:
    """Without what people copy along with it: the start of the provider's ARN, or of its URL."""
    return re.sub("^(arn:.*:oidc-provider/)?(https?://)?", "", name, flags=re.IGNORECASE)
