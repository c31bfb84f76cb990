from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules
from tests.support.standin.wire import Refused

from .kind import REGION, Kind, all_in, deleting, found, keep, kept, page, reply, revision_of

INVALID, NOT_FOUND = "ValidationException", "ResourceNotFoundException"
# No source gives its answer to an unknown principal, so that is the one for any invalid policy.
RULES["artifact"] = Rules(
    7168,
    INVALID,
    (INVALID, "Member must have length less than or equal to {}"),
    "Policy document isn't a valid policy document",
    rebuilds=False,
)


def arn(name):
    return f"arn:aws:codeartifact:{REGION}:{ACCOUNT}:{name}"


def create(aws, name):
    return keep(aws, "artifact", name).holder(arn(name))


def name_in(params):
    if "repository" in params:
        return f"repository/{params['domain']}/{params['repository']}"
    return f"domain/{params['domain']}"


def resource(layer, request):
    """It answers for another account's too."""
    owners = kept(layer.standin, "artifact", request.params.get("domainOwner", request.account), request.region)
    return found(owners, name_in(request.params), NOT_FOUND, "Domain not found.")


def get(layer, request):
    if not (text := resource(layer, request).shown(layer, request)):
        raise Refused(NOT_FOUND, f"No policy found for (domain): ({request.params['domain']})", 404)
    return reply(policy={"document": text, "revision": revision_of(text)})


def write(layer, request):
    its = resource(layer, request)
    # Deleting a policy that is not there succeeds, whatever the revision.
    if its.policy and request.params.get("policyRevision", revision_of(its.policy)) != revision_of(its.policy):
        raise Refused("ConflictException", "Provided policy version conflicts with the server", 409)
    return its.store(layer, request, request.params.get("policyDocument"))


def handlers(noun, plural):
    def list_all(layer, request):
        names = [each for each in all_in(layer, request, "artifact") if each.startswith(noun.lower())]
        return page(request, plural.lower(), [{"arn": arn(each)} for each in names], "nextToken")

    def described(its):
        return reply(**{noun.lower(): {"arn": arn(its.name), "administratorAccount": getattr(its, "admin", ACCOUNT)}})

    return {
        f"codeartifact:Create{noun}": lambda layer, request: described(
            keep(layer.standin, "artifact", name_in(request.params))
        ),
        f"codeartifact:Delete{noun}": deleting("artifact", name_in),
        f"codeartifact:Describe{noun}": lambda layer, request: described(resource(layer, request)),
        f"codeartifact:Get{noun}PermissionsPolicy": get,
        f"codeartifact:Put{noun}PermissionsPolicy": write,
        f"codeartifact:Delete{noun}PermissionsPolicy": write,
        f"codeartifact:List{plural}": list_all,
    }


def kind(noun, start, action):
    return Kind(
        f"artifact_{noun.lower()}",
        f"CodeArtifact {noun.lower()}",
        lambda aws, name="packages": create(aws, start + name),
        f"codeartifact:{action}",
        f"codeartifact:Get{noun}PermissionsPolicy",
        f"codeartifact:Put{noun}PermissionsPolicy",
        7168,
        has_revisions=True,
    )


HANDLERS = {**handlers("Domain", "Domains"), **handlers("Repository", "Repositories")}
KINDS = [
    kind("Domain", "domain/", "GetAuthorizationToken"),
    kind("Repository", "repository/example/", "ReadFromRepository"),
]
