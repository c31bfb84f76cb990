import json

from tests.support.standin import ACCOUNT
from tests.support.standin.rules import RULES, Rules, aws_principals, listed
from tests.support.standin.wire import Refused

from .kind import REGION, Kind, all_in, deleting, keep, page, reply

INVALID = "InvalidParameterValueException"
# No source gives its size limit or how it respells, so those two are assumed.
RULES["vault"] = Rules(20480, INVALID, (INVALID, "The policy is too large"), "Provided principal is not valid")


def arn(name, region=REGION):
    return f"arn:aws:backup:{region}:{ACCOUNT}:backup-vault:{name}"


def create(aws, name="central"):
    return keep(aws, "vault", name).holder(arn(name))


def vault(layer, request):
    """A vault that does not exist looks like a denial."""
    if not (its := all_in(layer, request, "vault").get(request.params["BackupVaultName"])):
        raise Refused("AccessDeniedException", "Insufficient privileges to perform this action.", 403)
    return its


def get(layer, request):
    its = vault(layer, request)
    if not (text := its.shown(layer, request)):
        raise Refused("ResourceNotFoundException", f"Backup Vault {arn(its.name)} has no associated POLICY")
    return reply(Policy=text)


def put(layer, request):
    for statement in listed(json.loads(request.params["Policy"])["Statement"]):
        actions = listed(statement.get("Action", []))
        if any("*" in each for each in actions):
            raise Refused(INVALID, "Provided Policy is not valid. Please input a valid policy and retry the request.")
        is_shared = statement["Effect"] == "Allow" and any(ACCOUNT not in each for each in aws_principals(statement))
        if is_shared and actions != ["backup:CopyIntoBackupVault"]:
            message = "The specified policy cannot be added to the vault due to cross-account sharing restrictions."
            raise Refused("AccessDeniedException", message, 403)
    return vault(layer, request).store(layer, request, request.params["Policy"])


def vaults(layer, request):
    names = all_in(layer, request, "vault")
    return page(
        request,
        "BackupVaultList",
        [{"BackupVaultName": each, "BackupVaultArn": arn(each, request.region)} for each in names],
    )


HANDLERS = {
    "backup:CreateBackupVault": lambda layer, request: reply(
        BackupVaultArn=create(layer.standin, request.params["BackupVaultName"]).arn
    ),
    "backup:DeleteBackupVault": deleting("vault", lambda params: params["BackupVaultName"]),
    "backup:DescribeBackupVault": lambda layer, request: reply(BackupVaultArn=arn(vault(layer, request).name)),
    "backup:GetBackupVaultAccessPolicy": get,
    "backup:PutBackupVaultAccessPolicy": put,
    "backup:DeleteBackupVaultAccessPolicy": lambda layer, request: vault(layer, request).store(layer, request, None),
    "backup:ListBackupVaults": vaults,
}
KINDS = [
    Kind(
        "backup_vault",
        "Backup vault",
        create,
        "backup:CopyIntoBackupVault",
        "backup:GetBackupVaultAccessPolicy",
        "backup:PutBackupVaultAccessPolicy",
        20480,
    )
]
