"""The resource policy of a DynamoDB table."""

from __future__ import annotations

from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .declared import Call, Calls, DeclaredKind, Errors, ListCall
from .events import creation

_ARN = {"ResourceArn": "{arn}"}
# They act on a stream, a backup, an export, an import or the account.
_NOT_ON_A_TABLE = (
    "dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams",
    "dynamodb:DeleteBackup", "dynamodb:DescribeBackup", "dynamodb:ListBackups", "dynamodb:RestoreTableFromBackup",
    "dynamodb:DescribeExport", "dynamodb:ListExports", "dynamodb:DescribeImport", "dynamodb:ListImports",
    "dynamodb:DescribeEndpoints", "dynamodb:DescribeLimits", "dynamodb:ListContributorInsights",
    "dynamodb:ListGlobalTables", "dynamodb:ListTables",
)  # fmt: skip
_HINTS = {
    "will not allow you to update": (
        "That is DynamoDB's lock-out check: under the new policy the caller could not call dynamodb:PutResourcePolicy "
        "again. This collection never bypasses it. Exempt the caller from the Deny."
    ),
    "unbounded access": "DynamoDB refuses a public statement. Name the principals, or add a condition on them.",
}


class TablePolicy(DeclaredKind):
    kind = "table"
    noun = "DynamoDB table"
    arn_pattern = r"table/(?P<name>[\w.-]+)"
    arn_form = "arn:aws:dynamodb:REGION:ACCOUNT:table/NAME"
    oldest_botocore = (1, 34, 67)
    calls = Calls(
        get=Call("GetResourcePolicy", **_ARN),
        text_at="Policy",
        revision_at="RevisionId",
        put=Call("PutResourcePolicy", **_ARN, Policy="{text}", ExpectedRevisionId="{revision}"),
        if_there_is_none={"ExpectedRevisionId": "NO_POLICY"},
        delete=Call("DeleteResourcePolicy", **_ARN, ExpectedRevisionId="{revision}"),
    )
    dialect = Dialect(
        "dynamodb",
        "a table's policy",
        Grammar(can_be_empty=True, never_actions=_NOT_ON_A_TABLE, checks_actions=True),
        Limits(20480, is_rebuilt=False),
        Meaning(spares_the_root_user=True, **calls.as_actions("dynamodb")),
    )
    errors = Errors(
        no_resource={"ResourceNotFoundException"},
        # DynamoDB gives this code for a revision that is out of date too.
        no_policy={"PolicyNotFoundException"},
        # For 15 s after a write, DynamoDB refuses the next: first with this, and then as throttled.
        read_again={"ResourceInUseException"},
        hints=_HINTS,
    )
    listing = ListCall(Call("ListTables"), "TableNames", prefix="table/")
    events = (*calls.as_events(_ARN), *creation("CreateTable", {"tableName": "{name}|{arn}"}, "resourcePolicy"))
