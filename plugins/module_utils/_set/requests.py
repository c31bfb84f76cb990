"""From the items of policy_set to its requests: one for each policy, and one for each identity's attachments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._aws.api import Aws
from .._aws.iam import Entity, iam_name
from .._errors import TargetMissing, TaskError, errors_start_with
from .._groups import grouped
from .._kinds.places import iam_key
from .._options.specs import item_name
from .._options.undo import undo_options_for_item
from .._policy.canonical import Canon
from .._report.outcome import Origin
from .._report.result import several_errors
from .._run.attach_request import AttachRequest
from .._run.lookup import FoundPolicy, request_for
from .._run.managed_policies import ManagedPolicies, list_all, shared_listing
from .._run.request import Request
from .._run.runner import Runner
from .combine import one_edit, strictest
from .items import AttachmentItem, Item, PolicyItem


@dataclass(frozen=True)
class ListedPolicy:
    item: PolicyItem
    policy: FoundPolicy


@dataclass(frozen=True)
class ListedIdentity:
    item: AttachmentItem
    aws: Aws
    entity: Entity

    @property
    def key(self) -> str:
        """The same for every way of naming the role, user or group."""
        return iam_key(self.aws, f"{self.entity.kind}/{self.entity.name}#attachments")


def look_up_items(
    items: Sequence[PolicyItem | AttachmentItem], runner: Runner
) -> tuple[list[ListedPolicy], list[ListedIdentity]]:
    def look_up(item: PolicyItem | AttachmentItem) -> ListedPolicy | ListedIdentity:
        if isinstance(item, PolicyItem):
            return ListedPolicy(item, FoundPolicy.look_up(item.address, item.settings.connection, runner.own_runtime()))
        aws, kind = Aws(item.settings.connection, runner.own_runtime(), item.arn), item.arn.resource.partition("/")[0]
        return ListedIdentity(item, aws, Entity(kind, iam_name(aws, kind, str(item.arn))))

    found = runner.run_all(look_up, items, "Looking up policies")
    if errors := [
        f"{item_name(item.number)}: {each}" for item, each in zip(items, found) if isinstance(each, TaskError)
    ]:
        raise TaskError(several_errors(errors))
    policies = [each for each in found if isinstance(each, ListedPolicy)]
    return policies, [each for each in found if isinstance(each, ListedIdentity)]


def policy_requests(listed: list[ListedPolicy]) -> dict[str, Request]:
    """One request for each policy, by its key, however many items name it."""
    requests: dict[str, Request] = {}
    for key, group in grouped(listed, lambda each: each.policy.key).items():
        policy, items = group[0].policy, [each.item for each in group]
        origin = _origin(items)
        with errors_start_with(f"{origin.name}: "):
            edit = one_edit(items, Canon() if isinstance(policy.target, TargetMissing) else policy.target.canon)
            requests[key] = request_for(policy, edit, strictest([each.settings for each in items]), origin)
    return requests


def attach_requests(listed: list[ListedIdentity]) -> dict[str, AttachRequest]:
    """One request for each role, user or group, by its key, however many items name it."""
    groups = grouped(listed, lambda each: each.key)
    listing = shared_listing() if len(groups) > 1 else list_all
    requests = {}
    for key, group in groups.items():
        aws, entity, items = group[0].aws, group[0].entity, [each.item for each in group]
        aws.runtime.subject = f"the attachments of {entity} in {items[0].arn.account}"
        settings = strictest([each.settings for each in items])
        attach = [name for each in items for name in each.attach]
        detach = [name for each in items for name in each.detach]
        policies = ManagedPolicies(aws, listing, assume_created=settings.assume_created)
        requests[key] = AttachRequest(aws, policies, [entity], attach, detach, settings, _origin(items))
    return requests


def _origin(items: Sequence[Item]) -> Origin:
    name = item_name(*(each.number for each in items))
    return Origin(name, undo_options_for_item(items[0].own, items[0].settings.connection))
