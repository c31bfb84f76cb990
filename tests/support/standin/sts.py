"""Who the caller is, and which roles it may assume."""

import json
import time
from fnmatch import fnmatchcase

from moto.iam.models import iam_backends

from . import rules
from .wire import Refused


def answer(standin, request):
    caller = standin.callers[request.access_key]
    if request.operation == "GetCallerIdentity":
        arn = caller.arn or f"arn:{request.partition}:iam::{caller.account}:user/tester"
        return request.success(f"<Account>{caller.account}</Account><Arn>{arn}</Arn><UserId>tester</UserId>")
    arn = request.params["RoleArn"]
    account = arn.split(":")[4]
    roles = [role for role in iam_backends[account][request.partition].roles.values() if role.arn == arn]
    if not roles or not _trusts(roles[0], caller.account, request.params.get("ExternalId")):
        raise Refused("AccessDenied", f"Not authorized to perform: sts:AssumeRole on resource: {arn}", 403)
    lifetime = int(request.params.get("DurationSeconds", 3600))
    keys = standin.add_caller(account, lifetime=lifetime)
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(standin.now() + lifetime))
    session = f"arn:{request.partition}:sts::{account}:assumed-role/{roles[0].name}/session"
    return request.success(
        f"<Credentials><AccessKeyId>{keys['access_key']}</AccessKeyId><SessionToken>assumed-token</SessionToken>"
        f"<SecretAccessKey>{keys['secret_key']}</SecretAccessKey><Expiration>{expiry}</Expiration>"
        f"</Credentials><AssumedRoleUser><Arn>{session}</Arn><AssumedRoleId>id</AssumedRoleId></AssumedRoleUser>"
    )


def _trusts(role, account, external_id):
    return any(
        statement["Effect"] == "Allow"
        and any(fnmatchcase(principal, f"*{account}*") for principal in rules.aws_principals(statement))
        and statement.get("Condition", {}).get("StringEquals", {}).get("sts:ExternalId", external_id) == external_id
        for statement in rules.listed(json.loads(role.assume_role_policy_document)["Statement"])
    )
