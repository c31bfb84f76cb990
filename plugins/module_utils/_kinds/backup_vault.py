"""The access policy of an AWS Backup vault."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.errors import AwsError
from .._errors import TargetMissing, TaskError, listing
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .._policy.document import Statement, as_list, name_of, principals
from .._policy.plan import Plan
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import creation
from .target import Snapshot

_NAME = {"BackupVaultName": "{name}"}
_COPY = "backup:CopyIntoBackupVault"
_ONLY_COPIES = f"AWS Backup lets another account have only {_COPY}."


def _cautions(statement: Statement) -> Iterator[str]:
    if any("*" in each for each in as_list(statement.get("Action", []))):
        yield "AWS documents that a vault's policy takes no wildcard in an action. Name each action."


class VaultPolicy(DeclaredKind):
    kind = "backup_vault"
    noun = "Backup vault"
    # The name of EFS's own vault has slashes.
    arn_pattern = r"backup-vault:(?P<name>[\w/-]+)"
    arn_form = "arn:aws:backup:REGION:ACCOUNT:backup-vault:NAME"
    calls = Calls(
        get=Call("GetBackupVaultAccessPolicy", **_NAME),
        text_at="Policy",
        describe=Call("DescribeBackupVault", **_NAME),
        put=Call("PutBackupVaultAccessPolicy", **_NAME, Policy="{text}"),
        delete=Call("DeleteBackupVaultAccessPolicy", **_NAME),
    )
    dialect = Dialect(
        "backup",
        "a vault's policy",
        Grammar(can_be_empty=True, cautions=_cautions),
        # AWS documents no limit. This is the usual one of a resource's policy.
        Limits(20480, is_fixed=False),
        Meaning(is_about_its_resource=False, **calls.as_actions("backup")),
    )
    errors = Errors(
        no_resource={"ResourceNotFoundException"},
        no_policy={"ResourceNotFoundException"},
        hints={"cross-account sharing restrictions": _ONLY_COPIES},
    )
    listing = ListCall(Call("ListBackupVaults"), "BackupVaultList", arn="BackupVaultArn")
    events = (*calls.as_events(_NAME), *creation("CreateBackupVault", _NAME))

    def read(self) -> Snapshot:
        try:
            return super().read()
        except AwsError as error:
            # Backup denies a request about a vault that does not exist. Only its list tells that from a real denial.
            if error.denied and self._is_not_listed():
                raise TargetMissing(f"The {self._resource} does not exist.") from None
            raise

    def _is_not_listed(self) -> bool:
        try:
            vaults = list(self._api.pages("ListBackupVaults", "BackupVaultList"))
        except TaskError:
            return False
        return all(each["BackupVaultArn"] != self.place.arn for each in vaults)

    def cautions(self, plan: Plan) -> Iterator[str]:
        yield from super().cautions(plan)
        own_account = self._names["account"]
        for change in plan.changes:
            statement = change.after
            if not statement or statement["Effect"] != "Allow":
                continue
            others = [each for each in principals(statement, "AWS") if each != "*" and own_account not in each]
            actions = [each for each in as_list(statement.get("Action", "*")) if each.lower() != _COPY.lower()]
            if others and actions:
                yield f"Statement {name_of(statement)!r}: {_ONLY_COPIES} It is likely to refuse {listing(actions)}."
