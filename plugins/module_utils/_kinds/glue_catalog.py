"""The Glue Data Catalog of an account in one region."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from .._aws.api import Aws
from .._errors import TaskError
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .._policy.document import Statement, as_list, principals, statements_of
from .._policy.plan import Plan
from .declared import Call, Calls, DeclaredKind, Errors
from .places import own_arn
from .target import Listed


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


class CatalogPolicy(DeclaredKind):
    kind = "glue_catalog"
    noun = "Glue catalog"
    arn_pattern = "catalog"
    arn_form = "arn:aws:glue:REGION:ACCOUNT:catalog"
    calls = Calls(
        get=Call("GetResourcePolicy"),
        text_at="PolicyInJson",
        may_lack_the_text=True,
        revision_at="PolicyHash",
        # Without EnableHybrid, Glue refuses every write once Lake Formation has shared something.
        put=Call("PutResourcePolicy", PolicyInJson="{text}", PolicyHashCondition="{revision}", EnableHybrid="TRUE"),
        if_there_is_none={"PolicyExistsCondition": "NOT_EXIST"},
        delete=Call("DeleteResourcePolicy", PolicyHashCondition="{revision}"),
    )
    dialect = Dialect(
        "glue",
        "a catalog's policy",
        Grammar(can_be_empty=True, check=_check),
        Limits(10240),
        Meaning(is_about_its_resource=False, **calls.as_actions("glue")),
    )
    errors = Errors(no_policy={"EntityNotFoundException"}, read_again={"ConditionCheckFailureException"})
    events = calls.as_events({})

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        yield cls.listed_without_text(aws, str(own_arn(aws, "glue", region, "catalog")))

    def cautions(self, plan: Plan) -> Iterator[str]:
        def can_share(statements: list[Statement]) -> bool:
            return not statements or any(map(_lets_ram_share, statements))

        if can_share(statements_of(plan.before)) and not can_share(statements_of(plan.after)):
            yield (
                "Once a catalog has a policy, Lake Formation can share from it only if that policy allows "
                "ram.amazonaws.com glue:ShareResource. If this account shares data that way, add such a statement."
            )
