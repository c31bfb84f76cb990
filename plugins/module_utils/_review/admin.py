"""`admin`: a principal can newly change a policy, hand out access in another way, or destroy data or a resource."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._access import buckets, principals
from .._access.budget import Budget, Spent
from .._access.clauses import ACTION, PRINCIPAL, RESOURCE, Clause, Rule, lacking
from .._access.moves import Move, upward
from .._access.wording import in_a_sentence, principals_in_words
from .._policy import condition_keys as keys
from .._policy.finding import Finding
from .case import Case
from .codes import undecided

# By service. s3:PutObjectAcl is left out: most grants for uploads have it, and new buckets ignore ACLs.
_HANDING_OUT = {
    "s3": "PutBucketPolicy DeleteBucketPolicy PutBucketAcl PutBucketPublicAccessBlock PutBucketOwnershipControls",
    "dynamodb": "PutResourcePolicy DeleteResourcePolicy",
    "kinesis": "PutResourcePolicy DeleteResourcePolicy",
    "backup": "PutBackupVaultAccessPolicy DeleteBackupVaultAccessPolicy",
    "oam": "PutSinkPolicy",
    "codeartifact": """
        PutDomainPermissionsPolicy DeleteDomainPermissionsPolicy
        PutRepositoryPermissionsPolicy DeleteRepositoryPermissionsPolicy
    """,
    "ec2": "ModifyVpcEndpoint",
    "identitystore": "CreateGroupMembership",
    "kms": "PutKeyPolicy CreateGrant",
    "sqs": "SetQueueAttributes AddPermission RemovePermission",
    "sns": "SetTopicAttributes AddPermission RemovePermission",
    "ecr": "SetRepositoryPolicy DeleteRepositoryPolicy PutRegistryPolicy DeleteRegistryPolicy",
    "secretsmanager": "PutResourcePolicy DeleteResourcePolicy",
    "events": "PutPermission RemovePermission",
    "glue": "PutResourcePolicy DeleteResourcePolicy",
    "logs": "PutResourcePolicy DeleteResourcePolicy PutDestinationPolicy",
    "lambda": "AddPermission",
    "organizations": "UpdatePolicy AttachPolicy DetachPolicy DisablePolicyType PutResourcePolicy",
    "sso": """
        PutInlinePolicyToPermissionSet AttachManagedPolicyToPermissionSet CreateAccountAssignment
        AttachCustomerManagedPolicyReferenceToPermissionSet
    """,
    "iam": """
        AttachRolePolicy AttachUserPolicy AttachGroupPolicy PutRolePolicy PutUserPolicy PutGroupPolicy
        DetachRolePolicy DetachUserPolicy DetachGroupPolicy DeleteRolePolicy DeleteUserPolicy DeleteGroupPolicy
        CreatePolicyVersion SetDefaultPolicyVersion UpdateAssumeRolePolicy AddUserToGroup
        PutRolePermissionsBoundary PutUserPermissionsBoundary
        DeleteRolePermissionsBoundary DeleteUserPermissionsBoundary
        CreateAccessKey CreateLoginProfile UpdateLoginProfile PassRole
    """,
}
# What destroys a resource, or its data in bulk or for good. Deleting one object, item or message is everyday work.
# s3:PutBucketVersioning is left out, as AWS's statement for replication has it.
_DESTROYING = {
    "s3": """
        DeleteBucket DeleteObjectVersion PutLifecycleConfiguration BypassGovernanceRetention
        PutBucketObjectLockConfiguration
    """,
    "dynamodb": "DeleteTable DeleteTableReplica UpdateTimeToLive UpdateContinuousBackups",
    "kinesis": "DeleteStream DecreaseStreamRetentionPeriod",
    "backup": "DeleteBackupVault DeleteRecoveryPoint UpdateRecoveryPointLifecycle DeleteBackupVaultLockConfiguration",
    "oam": "DeleteSink",
    "codeartifact": "DeleteDomain DeleteRepository DeletePackage DeletePackageVersions DisposePackageVersions",
    "kms": "ScheduleKeyDeletion DisableKey DeleteImportedKeyMaterial",
    "sqs": "DeleteQueue PurgeQueue",
    "sns": "DeleteTopic",
    "ecr": "DeleteRepository BatchDeleteImage PutLifecyclePolicy",
    "secretsmanager": "DeleteSecret",
    "events": "DeleteEventBus",
    "glue": "DeleteCatalog DeleteDatabase DeleteTable BatchDeleteTable",
    "logs": "DeleteLogGroup DeleteLogStream DeleteDestination",
    "iam": "DeleteRole DeleteUser DeleteGroup DeletePolicy",
}
_HANDS_OUT = [f"{service}:{name}" for service, names in _HANDING_OUT.items() for name in names.split()]
_DESTROYS = [f"{service}:{name}" for service, names in _DESTROYING.items() for name in names.split()]
# s3:* on objects is the usual way to hand over a prefix. So these count only where a statement singles them out.
_ON_OBJECTS = ("s3:DeleteObjectVersion", "s3:BypassGovernanceRetention")
_NOT_ON_A_BUCKET = ["s3:PutAccessPointPolicy", "s3:PutAccountPublicAccessBlock"]
# Passing one named role, or making one's own key, is routine. These count where they reach any role or user.
_ON_ANYONE = {
    "iam:PassRole": "role",
    "iam:CreateAccessKey": "user",
    "iam:CreateLoginProfile": "user",
    "iam:UpdateLoginProfile": "user",
}
_FOR_ONE_GRANT = re.compile("kms:(grant(?!isforawsresource)|encryption)")
_MOST_NAMED = 6


def admin(case: Case) -> Iterator[Finding]:
    if case.dialect.meaning.is_ceiling:
        return  # An SCP, an RCP or an endpoint's policy grants nothing.
    actions = _actions_for(case.dialect.action_service)
    for sides in case.readings:
        if not any(_within(allow, actions) for allow in sides.allows_after):
            continue
        for move in upward(sides.old, sides.new, case.search()):
            if move.high == "allow" and (finding := _finding(case, move, actions)):
                yield finding


def _actions_for(service: str) -> list[str]:
    """Those that would hand out access, or destroy something. `service` is empty for a policy that governs any."""
    if not service:
        return [*_HANDS_OUT, *_DESTROYS, *_NOT_ON_A_BUCKET]
    return [each for each in (*_HANDS_OUT, *_DESTROYS) if each.startswith(f"{service}:")]


def _within(allow: Rule, actions: list[str]) -> list[str]:
    """Those of the actions that the statement could allow."""
    clause, listed = allow.element(ACTION), allow.listed(ACTION)
    if listed and not listed.patterns.globs:
        return [each for each in actions if each.lower() in listed.members]
    if not listed or not listed.members.isdisjoint({"*", "s3:*"}):
        actions = [each for each in actions if each not in _ON_OBJECTS]
    try:
        return [each for each in actions if not clause or clause.holds(each, Budget())]
    except Spent:
        return actions


def _requests_for(case: Case, action: str, allow: Rule) -> Rule:
    """By a user or a role, directly. A grant that a service makes for one of its resources hands out nothing."""
    absent = [key for key in case.sides.tested if keys.is_never_in(keys.FOR_A_POLICY, key)]
    if action == "kms:CreateGrant":
        absent = [key for key in absent if not _FOR_ONE_GRANT.match(key)]
    clauses = [Clause(ACTION, ACTION, (action,)), *_resources_for(case, action, allow), *case.from_now_on.clauses]
    return Rule((*clauses, *lacking(absent), Clause(PRINCIPAL, PRINCIPAL, ("Service:*",), negated=True)))


def _resources_for(case: Case, action: str, allow: Rule) -> list[Clause]:
    if action in _ON_OBJECTS:
        bucket = case.arn if case.arn and case.dialect.meaning.holds_objects else f"arn:{case.partition}:s3:::*"
        return [Clause(RESOURCE, RESOURCE, (f"{bucket}/*",))]
    is_about_itself = case.dialect.grammar.has_principal and case.dialect.meaning.is_about_its_resource
    if case.arn and is_about_itself and "Package" not in action:
        return [Clause(RESOURCE, RESOURCE, (case.arn,))]
    if action in _ON_ANYONE:
        return [_on_anyone(_ON_ANYONE[action], allow, case.partition)]
    service = action.partition(":")[0]
    of_the_service = Clause(RESOURCE, RESOURCE, (f"arn:{case.partition}:{service}:*",))
    if action in _NOT_ON_A_BUCKET:
        return [of_the_service, Clause(RESOURCE, RESOURCE, (f"arn:{case.partition}:s3:::*",), negated=True)]
    return [of_the_service, *buckets.never_on_an_object(action, case.partition)]


def _on_anyone(role_or_user: str, allow: Rule, partition: str) -> Clause:
    """A role or user whose name only a wildcard matches, in a stranger's account or one that the statement names."""
    named = allow.element(RESOURCE)
    if named and not named.negated and len(named.variable_values) == len(named.values):
        # A variable, as in user/${aws:username}, stands for the caller's own name. So there is no such resource.
        return Clause(RESOURCE, RESOURCE, ())
    accounts = {principals.account_of(each) or "" for each in named.values} if named else set()
    accounts = {principals.STRANGER, *filter(str.isdigit, accounts)}
    arns = (f"arn:{partition}:iam::{each}:{role_or_user}/~anyone" for each in sorted(accounts))
    return Clause(RESOURCE, RESOURCE, tuple(arns))


def _finding(case: Case, move: Move, candidates: list[str]) -> Finding | None:
    allow = move.allow or move.part
    actions = _within(allow, candidates)
    if not actions:
        return None
    # To name the owner's account gives nothing by itself. Every key policy does it, so that IAM policies count.
    owner = case.owner() if any(map(principals.is_root, allow.principal_names)) else None
    others = tuple(each for each in allow.principal_names if each != principals.root_of(owner or "", case.partition))
    callers = [Rule((Clause(PRINCIPAL, PRINCIPAL, others),))] if owner else []
    answers = {action: move.find(_requests_for(case, action, allow), *callers) for action in actions}
    if sure := [action for action, answer in answers.items() if answer.example]:
        message = (
            f"Statement {allow.sid!r} lets {_who(case, allow, others)} {_powers(sure)}. "
            "Unless that is meant, list only the actions that are needed."
        )
        return Finding("admin", "admin", allow.sid, message)
    if possible := [action for action, answer in answers.items() if answer.possible]:
        return undecided("admin", allow.sid, f"Statement {allow.sid!r} may newly allow {_named(possible)}.")
    return None


def _powers(actions: list[str]) -> str:
    by_power = {
        "hand out or take away access": [each for each in actions if each not in _DESTROYS],
        "destroy data or the resource": [each for each in actions if each in _DESTROYS],
    }
    return ", and ".join(f"{power}, with {_named(its)}" for power, its in by_power.items() if its)


def _who(case: Case, allow: Rule, others: tuple[str, ...]) -> str:
    if not case.dialect.grammar.has_principal:
        return "whoever has this policy"
    if not allow.principal_names or "*" in allow.principal_names:
        return "every caller that it admits"
    return principals_in_words(each for each in others if not each.startswith("Service:"))


def _named(actions: list[str]) -> str:
    """Names only the first few. More come only from a wildcard, which the report shows."""
    if len(actions) > _MOST_NAMED:
        return f"{len(actions)} actions such as {in_a_sentence(actions[:2])}"
    return in_a_sentence(actions)
