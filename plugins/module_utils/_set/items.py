"""From the options of policy_set to what each of its items wants. Nothing here sends a request."""

from __future__ import annotations

from dataclasses import dataclass

from .._aws.arn import Arn, is_arn, parse_arn
from .._aws.iam import ENTITY_KINDS, checked_name
from .._errors import TaskError, errors_start_with
from .._kinds.address import Address
from .._kinds.naming import any_address
from .._lock.backends import check_lock
from .._options.layers import WAYS_TO_GIVE_STATEMENTS, laid_over
from .._options.resolve import edit_in, settings_in
from .._options.scope import parse_scope
from .._options.specs import ITEM, REFERENCE, Params, item_name
from .._policy.accounts import account_id
from .._policy.claims import Edit
from .._policy.document import as_list
from .._policy.owner import checked_owner
from .._policy.typed_lists import policies_in
from .._policy.undo import is_undo_item
from .._run.request import Settings
from .._runtime import Runtime
from .search import Prune

_ONLY_FOR_STATEMENTS = ("inline_policy", "logs_policy", "ecr_registry", "sid", "merge", "replaces", "adopt")


@dataclass(frozen=True)
class Item:
    """An item of `policies`. One that both edits a policy and attaches becomes two of these."""

    number: int
    # The options that it sets itself.
    own: Params
    settings: Settings


@dataclass(frozen=True)
class PolicyItem(Item):
    address: Address
    edit: Edit


@dataclass(frozen=True)
class AttachmentItem(Item):
    # Of the role, user or group.
    arn: Arn
    attach: list[str]
    detach: list[str]


def parse_items(params: Params, runtime: Runtime) -> list[PolicyItem | AttachmentItem]:
    items: list[PolicyItem | AttachmentItem] = []
    for number, own in enumerate(params["policies"], 1):
        with errors_start_with(f"{item_name(number)}: "):
            options = laid_over({**dict.fromkeys(ITEM), **params}, own)
            _check_item(options, own)
            has_attachments = "attach" in own or "detach" in own
            if not has_attachments or any(name in own for name in WAYS_TO_GIVE_STATEMENTS):
                check_lock(options["lock"])
                address = any_address(options, to_edit=True)
                edit = edit_in(options, address.dialect, runtime.clock.time())
                items.append(PolicyItem(number, own, settings_in(options), address, edit))
            elif stray := [name for name in _ONLY_FOR_STATEMENTS if name in own]:
                raise TaskError(f"{stray[0]} has no meaning for attach and detach. Remove it, or add statements.")
            if has_attachments:
                items.append(_attachment_item(number, own, options))
    return items


def parse_prune(params: Params, runtime: Runtime) -> Prune | None:
    if params["prune"] is None:
        if params["exclusive"] and not params["policies"]:
            runtime.warn("policies is empty, so nothing changes. To remove all that the owner has, add prune.")
        return None
    if params["owner"] is None or not params["exclusive"]:
        raise TaskError("prune removes one owner's statements from unlisted policies, so it needs owner and exclusive.")
    for number, item in enumerate(params["policies"], 1):
        if any(isinstance(each, dict) and is_undo_item(each) for each in as_list(item.get("edits", []))):
            raise TaskError(f"{item_name(number)} is part of an undo, which is no full list. Leave prune out.")
    with errors_start_with("prune: "):
        scope = parse_scope(params["prune"], runtime)
    return Prune(
        checked_owner(params["owner"]),
        scope,
        settings_in(params),
        is_emptied=not params["policies"],
        is_replacing=params["on_conflict"] == "replace",
    )


def _check_item(options: Params, own: Params) -> None:
    # The task's statements could be meant for the role's trust policy, or only for the other items.
    inherited = [name for name in WAYS_TO_GIVE_STATEMENTS if name not in own and options[name] is not None]
    if inherited and ("attach" in own or "detach" in own) and ":role/" in (options["arn"] or ""):
        raise TaskError(
            f"It attaches or detaches, so it is unclear whether the task's {inherited[0]} is meant for this role's "
            f"trust policy. Move {inherited[0]} from the task to the items that need it."
        )
    for name in (*REFERENCE, "attach", "detach"):
        if name in own and (own[name] is None or not str(own[name]).strip()):
            raise TaskError(f"{name} has no value. Check the variable that it comes from, or leave {name} out.")
    if options["assume_role"]:
        parse_arn(options["assume_role"]["arn"], "assume_role")
    if (options["expected_account"] or "").strip():
        account_id(options["expected_account"], "expected_account")


def _attachment_item(number: int, own: Params, options: Params) -> AttachmentItem:
    arn = parse_arn(options["arn"] or "", "arn")
    kind = arn.resource.partition("/")[0]
    if arn.service != "iam" or kind not in ENTITY_KINDS:
        raise TaskError(f"attach and detach need the ARN of a role, user or group in arn, not {arn}.")
    checked_name(arn.resource.rpartition("/")[2], kind)
    attach, detach = policies_in(options["attach"], "attach"), policies_in(options["detach"], "detach")
    if options["state"] == "absent":
        attach, detach = [], [*attach, *detach]
    if attach and options["expires"] is not None:
        raise TaskError("An attachment cannot expire. Give expires only to the items with statements.")
    for option, names in (("attach", attach), ("detach", detach)):
        for name in filter(is_arn, names):
            parse_arn(name, option)  # Raises if it is malformed.
    return AttachmentItem(number, own, settings_in(options), arn, attach, detach)
