"""What a footprint of policy_set says about managed policies: which of them the owner has attached itself."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._aws.arn import parse_arn
from .._aws.iam import Entity
from .._errors import TargetMissing
from .._policy.removal import Removal
from .._report.outcome import Origin, Progress
from .._review.changes import Attachment
from .._run.attach_request import AttachRequest
from .._run.footprint import Mark
from .._run.managed_policies import ManagedPolicies
from .way_back import Reached, WayBack

# Kinds of mark. Each has a managed policy's ARN, and the key of a role, user or group. One that was attached before
# the owner declared it has no mark.
ATTACHED, MAYBE_ATTACHED = "attached", "maybe attached"


def attachments_in(marks: Collection[Mark]) -> set[Mark]:
    return {each for each in marks if each.kind in (ATTACHED, MAYBE_ATTACHED)}


def pair_in(mark: Mark) -> tuple[str, str]:
    return mark.where, mark.what[0].lower()


def named_pairs(requests: Mapping[str, AttachRequest], *, attaches: bool) -> set[tuple[str, str]]:
    pairs = ((key, pair) for key, request in requests.items() for pair in request.pairs)
    return {(key, pair.policy_arn.lower()) for key, pair in pairs if pair.attaches == attaches}


def marks_for(requests: Mapping[str, AttachRequest], kind: str, *, are_attached: bool) -> set[Mark]:
    """For the policies in `attach` that are attached already, or for those that are not."""
    pairs = ((key, pair) for key, request in requests.items() for pair in request.pairs if pair.attaches)
    return {Mark(kind, (pair.policy_arn,), key) for key, pair in pairs if pair.listed == are_attached}


def changed_pairs(key: str, progress: Progress) -> set[tuple[str, str]]:
    return {(key, each.policy_arn.lower()) for each in progress.done if isinstance(each, Attachment)}


def taking_back(way: WayBack, reached: Reached, marks: Collection[Mark], counts_as: Removal) -> AttachRequest:
    aws, entity = reached.aws, _entity(way)
    aws.runtime.subject = f"the attachments of {entity} in {way.account}"
    ours = sorted(each.what[0] for each in marks if each.kind == ATTACHED)
    origin = Origin("prune", reached.undo_options)
    return AttachRequest(aws, ManagedPolicies(aws), [entity], [], [], reached.settings, origin, ours, counts_as)


def in_doubt(way: WayBack, reached: Reached, marks: Collection[Mark]) -> set[Mark]:
    """Those that are still attached, while nothing tells who attached them."""
    ours = {pair_in(each) for each in marks if each.kind == ATTACHED}
    doubtful = {each for each in marks if pair_in(each) not in ours}
    try:
        attached = ManagedPolicies(reached.aws).attached_to(_entity(way)) if doubtful else {}
    except TargetMissing:
        return set()
    return {each for each in doubtful if each.what[0].lower() in attached}


def _entity(way: WayBack) -> Entity:
    resource = parse_arn(way.reference["arn"], "The footprint").resource
    return Entity(resource.partition("/")[0], resource.rpartition("/")[2])
