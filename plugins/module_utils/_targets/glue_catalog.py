"""The Glue Data Catalog of an account in one region."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from .._aws.api import Aws
from .._aws.arn import Arn
from .._aws.errors import AwsError
from .._errors import TaskError
from .._policy.document import Statement, as_list, principals, statements_of
from .._policy.grammar import Dialect
from .._policy.plan import Plan
from .events import WriteEvent, put_and_delete
from .target import (
    Listed,
    ResourceTarget,
    own_arn,
    regional_place,
    require_owner,
    writing,
)

_NO_POLICY = "EntityNotFoundException"


def _check(statement: Statement) -> None:
    if "*" in as_list(statement.get("Resource")):
        raise TaskError(
            'A catalog\'s policy takes no Resource: "*". Name its own ARNs, as in arn:aws:glue:REGION:ACCOUNT:*.'
        )


def _lets_ram_share(statement: Statement) -> bool:
    actions = [str(each).lower() for each in as_list(statement.get("Action", []))]
    return (
        statement.get("Effect") == "Allow"
        and "ram.amazonaws.com" in principals(statement, "Service")
        and any(fnmatchcase("glue:shareresource", each) for each in actions)
    )


class CatalogPolicy(ResourceTarget):
    kind = "glue_catalog"
    arn_pattern = ("glue", "catalog")
    arn_form = "arn:aws:glue:REGION:ACCOUNT:catalog"
    dialect = Dialect(
        "glue",
        "a catalog's policy",
        can_be_empty=True,
        check=_check,
        is_about_its_holder=False,
        policy_actions=("glue:PutResourcePolicy", "glue:GetResourcePolicy"),
    )
    size_limit = 10240

    def __init__(self, aws: Aws, arn: Arn) -> None:
        require_owner(aws, arn)
        self._api = aws.api("glue", f"catalog {arn}", arn.region)
        self.place = regional_place("Glue catalog", arn)
        # Of the last read, which is the one that a write is planned from.
        self._hash: str | None = None

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        yield cls.at(aws, str(own_arn(aws, "glue", region, "catalog")))

    def read(self) -> str | None:
        try:
            reply = self._api.call("GetResourcePolicy")
        except AwsError as error:
            if error.code != _NO_POLICY:
                raise
            reply = {}
        self._hash = reply.get("PolicyHash")
        return reply.get("PolicyInJson") or None

    def write_events(self) -> list[WriteEvent]:
        return put_and_delete({}, "PutResourcePolicy", "policyInJson", "DeleteResourcePolicy")

    def write(self, text: str | None, timeout: float) -> None:
        """With Glue's own compare-and-swap, which also protects a writer that takes no lock."""
        unchanged = {"PolicyHashCondition": self._hash} if self._hash else {"PolicyExistsCondition": "NOT_EXIST"}
        with writing(read_again={_NO_POLICY, "ConditionCheckFailureException"}):
            if text is None:
                self._api.send("DeleteResourcePolicy", timeout, **unchanged)
            else:
                # Without EnableHybrid, Glue refuses every write once Lake Formation has shared something.
                self._api.send("PutResourcePolicy", timeout, PolicyInJson=text, EnableHybrid="TRUE", **unchanged)

    def cautions(self, plan: Plan) -> Iterator[str]:
        def can_share(statements: list[Statement]) -> bool:
            return not statements or any(map(_lets_ram_share, statements))

        if can_share(statements_of(plan.before)) and not can_share(statements_of(plan.after)):
            yield (
                "Once a catalog has a policy, Lake Formation can share from it only if that policy allows "
                "ram.amazonaws.com glue:ShareResource. If this account shares data that way, add such a statement."
            )
