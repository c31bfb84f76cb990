"""From a task's options to the address of a policy of any kind."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._aws.arn import Arn, parse_arn
from .._aws.iam import ENTITY_KINDS, is_aws_managed
from .._errors import TaskError
from .address import Address
from .all_kinds import RESOURCES
from .bucket import bucket_address
from .inline import inline_address
from .managed import ManagedPolicy
from .target import Target
from .trust import TrustPolicy

# The kinds that have no ARN, by the option that names them.
_BY_OPTION = {each.kind: each for each in RESOURCES if not each.arn_pattern}


def iam_address(params: Mapping[str, Any]) -> Address:
    named = [option for option in (*ENTITY_KINDS, "managed_policy") if params[option]]
    if params.get("arn"):
        if named or params["trust"] or not _iam_kind(parse_arn(params["arn"], "arn")):
            raise TaskError(
                "arn takes the ARN of a role, user, group or managed policy, and goes only with inline_policy. "
                "For other resources, use resource_policy_statement or s3_policy_statement."
            )
        return any_address(params, to_edit=True)
    parts = [option for option in ("trust", "inline_policy") if params[option]]
    if named == ["managed_policy"] and not parts:
        _require_editable(params["managed_policy"])
        return Address.of(ManagedPolicy, params["managed_policy"])
    if named == ["role"] and parts == ["trust"]:
        return Address.of(TrustPolicy, params["role"])
    if len(named) == 1 and named[0] in ENTITY_KINDS and parts == ["inline_policy"]:
        return inline_address(named[0], params[named[0]], params["inline_policy"])
    raise TaskError(
        "Name one policy: role with trust: true; or role, user or group with inline_policy; or managed_policy. "
        f"The task has {', '.join(named + parts) or 'none of these'}."
    )


def resource_address(params: Mapping[str, Any], *, to_edit: bool = True) -> Address:
    option = _the_one_option(params)
    if option != "arn":
        # `ecr_registry: true` gives no name, so the option's own is used.
        name = option if params[option] is True else params[option].strip()
        return Address.of(_BY_OPTION[option], name)
    arn = parse_arn(params["arn"], "arn")
    if _is_bucket(arn):
        raise TaskError(f"For {arn}, use the module sharedpolicy.aws.s3_policy_statement, with the bucket's name.")
    if _iam_kind(arn):
        raise TaskError(f"For {arn}, use the module sharedpolicy.aws.iam_policy_statement.")
    kinds = [each for each in RESOURCES if each.arn_pattern and each.dialect.service == arn.service]
    if not kinds:
        services = dict.fromkeys(each.dialect.service for each in RESOURCES if each.arn_pattern)
        raise TaskError(
            f"This collection cannot edit the policy of {arn}, so use a tool that owns the whole document. It "
            f"supports {', '.join(services)}, S3 buckets, and IAM roles, users, groups and managed policies."
        )
    for kind in kinds:
        if _has_the_form(arn, kind):
            if to_edit and arn.service == "organizations":
                _require_editable(str(arn))
            return Address.of(kind, arn)
    others = "".join(
        f", and {option} is another option"
        for option, each in _BY_OPTION.items()
        if each.dialect.service == arn.service
    )
    raise TaskError(f"{arn} does not have the form {' or '.join(each.arn_form for each in kinds)}{others}.")


def _has_the_form(arn: Arn, kind: type[Target]) -> bool:
    needs_region = ":REGION:" in kind.arn_form
    needs_account = ":ACCOUNT:" in kind.arn_form
    has_its_parts = bool(arn.region) == needs_region and bool(arn.account) == needs_account
    return has_its_parts and bool(re.fullmatch(kind.arn_pattern, arn.resource))


def _the_one_option(params: Mapping[str, Any]) -> str:
    options = ("arn", *_BY_OPTION)
    given = [each for each in options if str(params.get(each) or "").strip()]
    if len(given) != 1:
        raise TaskError(
            f"Name one policy, with one of {', '.join(options)}. The task has {', '.join(given) or 'none of these'}."
        )
    return given[0]


def any_address(params: Mapping[str, Any], *, to_edit: bool = False) -> Address:
    arn = parse_arn(params["arn"], "arn") if _the_one_option(params) == "arn" else None
    kind = _iam_kind(arn) if arn else None
    if to_edit and params["inline_policy"] is not None and not params["inline_policy"].strip():
        raise TaskError("inline_policy is empty. Check its variable. For a role's trust policy, leave it out.")
    if params["inline_policy"] and kind not in ENTITY_KINDS:
        raise TaskError("inline_policy goes with the ARN of a role, user or group. Remove it, or change arn.")
    if kind is None:
        if arn and _is_bucket(arn):
            return bucket_address({"bucket": str(arn)})
        return resource_address(params, to_edit=to_edit)
    if kind not in ("role", "policy") and not params["inline_policy"]:
        raise TaskError(f"{arn} has no policy of its own. For a user or group, name one in inline_policy.")
    if to_edit:
        _require_editable(str(arn))
    if params["inline_policy"]:
        return inline_address(kind, str(arn), params["inline_policy"])
    return Address.of(TrustPolicy if kind == "role" else ManagedPolicy, str(arn))


def _require_editable(name: str) -> None:
    if is_aws_managed(name):
        raise TaskError(f"{name} is AWS's and cannot be edited. Use a policy of your own.")


def _is_bucket(arn: Arn) -> bool:
    """Access points and S3's other resources have an account in their ARN."""
    return arn.service == "s3" and not arn.account


def _iam_kind(arn: Arn) -> str | None:
    kind = arn.resource.partition("/")[0]
    return kind if arn.service == "iam" and kind in (*ENTITY_KINDS, "policy") else None
