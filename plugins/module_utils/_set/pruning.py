"""A policy_set with `prune`: its stages, and what is left behind after them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._errors import Refused, StoreError, TargetMissing, TaskError, listing
from .._kinds.naming import any_address
from .._kinds.places import Reference
from .._kinds.target import Target
from .._options.specs import Params
from .._options.undo import undo_options_for_scope
from .._policy.claims import always
from .._policy.removal import Removal
from .._report.outcome import Origin, Outcome
from .._report.result import failure_of, several_errors
from .._run import left_behind
from .._run.attach_request import AttachRequest
from .._run.footprint import Anchor, Mark
from .._run.lookup import FoundPolicy, policy_request
from .._run.policy_request import PolicyRequest, nothing_to_remove
from .._run.request import Request, Settings
from .._run.run import Stage
from .._run.runner import Runner
from . import attachments
from .attachments import ATTACHED, attachments_in, pair_in
from .footprint import SetFootprint
from .requests import ListedIdentity, ListedPolicy, attach_requests, policy_requests
from .search import Prune, Unlisted, look_through_scope
from .way_back import ATTACHMENTS, WayBack


@dataclass
class _Undeclared:
    """A policy, or some of an identity's attachments, that the footprint has and the task no longer declares."""

    way: WayBack
    attachments: set[Mark]
    anchor: Anchor | None = None
    # None if the resource is gone, or cannot be reached.
    request: Request | None = None
    error: TaskError | None = None
    # The attachments that are not detached, since someone else may have attached them.
    in_doubt: set[Mark] = field(default_factory=set)


class Pruning:
    def __init__(
        self, prune: Prune, task: Params, policies: list[ListedPolicy], identities: list[ListedIdentity], runner: Runner
    ) -> None:
        """Searches the scope and reads the footprint. It writes nothing."""
        self._prune, self._task, self._runner = prune, task, runner
        self._policies, self._identities = policies, identities
        self._search = look_through_scope(prune, {each.policy.key for each in policies}, runner)
        own_policies = [each for each in policies if self._is_the_owner(each.item.edit.owner)]
        own_identities = [each for each in identities if self._is_the_owner(each.item.own.get("owner", prune.owner))]
        self._footprint = SetFootprint(self._search, task, own_policies, own_identities, runner)
        self._attach_requests = attach_requests(identities)
        self._own_attach_requests = {each.key: self._attach_requests[each.key] for each in own_identities}
        self._dropped: list[_Undeclared] = []
        # By key, the requests for the listed policies, whoever they are listed for.
        self._listed: dict[str, Request] = {}
        self._about_to_attach: set[Mark] = set()
        self._is_recorded = False

    def stages(self) -> list[Stage]:
        """Pruning comes last, so a grant that moves to another policy is there before it goes from the old one."""
        self._read_the_attachments()
        listed = [*self._listed_policies(), *self._attach_requests.values()]
        self._dropped = self._look_for_the_dropped()
        taken_back = [each.request for each in self._dropped if each.request]
        unrecorded = self._unrecorded()
        announces = len(listed) + len(taken_back) + len(unrecorded) > 1
        return [
            Stage(listed, announces=announces, before_applying=self._record),
            Stage(taken_back, announces=announces, independent=True),
            Stage(unrecorded, announces=announces),
        ]

    def conclude(self, outcome: Outcome) -> str:
        """Brings the footprint up to date. Returns the task's message if it has failed."""
        runtime, guards = self._runner.runtime, self._prune.settings.guards
        is_through = not outcome.stopped_by and not runtime.abandoned()
        left = self._left_behind(outcome) if is_through else []
        failures = [failure_of(outcome), left_behind.failure_for(left, guards, runtime)]
        try:
            if runtime.check_mode:
                self._footprint.note_the_preview()
            elif self._is_recorded:
                self._forget(outcome, gives_up=is_through and left_behind.is_accepted(guards))
            elif _is_refused_for_want_of_a_footprint(outcome):
                # Otherwise two playbooks without a footprint would refuse each other's policies for ever.
                self._footprint.record(self._own_attach_requests, ())
        except StoreError as error:
            failures.append(f"The footprint could not be brought up to date. Run the task again. {error}")
        return "\n".join(filter(None, failures))

    def _is_the_owner(self, owner: str) -> bool:
        return owner.strip().lower() == self._prune.owner.lower()

    def _read_the_attachments(self) -> None:
        """Only IAM can tell which managed policy a name in `attach` means."""
        requests = list(self._attach_requests.values())
        found = zip(requests, self._runner.run_all(lambda each: each.pairs, requests, "Reading attachments"))
        if errors := [f"{each.origin.name}: {error}" for each, error in found if isinstance(error, TaskError)]:
            raise TaskError(several_errors(errors))

    def _is_another_playbooks(self, key: str, keys_of_others: set[str]) -> bool:
        if self._prune.is_emptied:
            return False
        return key in keys_of_others or self._footprint.is_declared_by_an_earlier_preview(key)

    def _listed_policies(self) -> Iterable[Request]:
        """A policy that is listed only for other owners gets an extra item, so that the same write prunes it."""
        ours, extra = self._footprint.ways, {}
        for each in self._policies:
            key, target, aws = each.policy.key, each.policy.target, each.policy.aws
            if isinstance(target, TargetMissing) or key in self._footprint.declared or key in extra:
                continue
            place = target.place
            if key in ours or self._search.covers(place.owner or aws.caller.account, target.kind, place.region):
                self._footprint.stored.read_stores_of([Anchor.at(place, each.item.settings.lock, aws)])
                settings = replace(each.item.settings, guards=self._prune.settings.guards)
                extra[key] = replace(each, item=replace(each.item, edit=self._prune.edit, settings=settings))
        of_others = self._footprint.keys_of_others
        extra = {key: each for key, each in extra.items() if not self._is_another_playbooks(key, of_others)}
        requests = policy_requests([*self._policies, *extra.values()])
        for key in extra:
            if key not in ours and isinstance(request := requests[key], PolicyRequest):
                requests[key] = replace(request, more_findings=self._prune.if_in_no_footprint)
        self._listed = {each.policy.key: requests[each.policy.key] for each in self._policies}
        return requests.values()

    def _look_for_the_dropped(self) -> list[_Undeclared]:
        footprint, requests = self._footprint, self._attach_requests
        named = attachments.named_pairs(requests, attaches=True) | attachments.named_pairs(requests, attaches=False)
        marks = [each for each in attachments_in(footprint.stored.marks) if pair_in(each) not in named]
        dropped = [
            _Undeclared(way, {each for each in marks if each.where == key})
            for key, way in footprint.ways.items()
            if key not in self._listed
        ]
        dropped = [each for each in dropped if each.attachments or each.way.kind != ATTACHMENTS]
        counts_as = self._detaching_counts_as(dropped)
        errors = self._runner.run_all(lambda each: self._reach(each, counts_as), dropped, "Looking up what was dropped")
        for each, error in zip(dropped, errors):
            each.error = error
        footprint.stored.read_stores_of(each.anchor for each in dropped if each.anchor)
        of_others = self._footprint.keys_of_others
        pairs_of_others = set(map(pair_in, attachments_in(footprint.stored.marks_of_others)))
        for each in dropped:
            if each.way.kind != ATTACHMENTS and self._is_another_playbooks(each.way.key, of_others):
                each.request = each.error = None
            elif isinstance(each.request, AttachRequest) and not self._prune.is_emptied:
                arns = [arn for arn in each.request.take_back if (each.way.key, arn.lower()) not in pairs_of_others]
                each.request = replace(each.request, take_back=arns)
        return dropped

    def _detaching_counts_as(self, dropped: list[_Undeclared]) -> Removal:
        losing = frozenset(str(each.way) for each in dropped if any(mark.kind == ATTACHED for mark in each.attachments))
        members = frozenset(str(way) for way in self._footprint.ways.values() if way.kind == ATTACHMENTS)
        emptied = (
            f"The task's list is empty, so all that {self._prune.owner} has attached would be detached. Check the "
            "variable that the list comes from."
        )
        return Removal(losing, losing, members, emptied=emptied if self._prune.is_emptied else "")

    def _reach(self, dropped: _Undeclared, counts_as: Removal) -> None:
        way, runtime = dropped.way, self._runner.own_runtime()
        reached = way.follow(self._task, self._connections_to(way.account), runtime)
        try:
            reached.anchor.lock.look()
            dropped.anchor = reached.anchor
        except StoreError:
            pass  # The request says so, if it needs the store.
        if way.kind == ATTACHMENTS:
            dropped.in_doubt = attachments.in_doubt(way, reached, dropped.attachments)
            dropped.request = attachments.taking_back(way, reached, dropped.attachments, counts_as)
            return
        found = FoundPolicy.open(any_address({**vars(Reference()), **way.reference}), reached.aws)
        if not isinstance(found.target, TargetMissing):
            dropped.request = self._removal(found, found.target, reached.settings, reached.undo_options)

    def _connections_to(self, account: str) -> list[Mapping[str, Any]]:
        ways = self._footprint.declared
        items = [(each.policy.key, each.item.settings) for each in self._policies]
        items += [(each.key, each.item.settings) for each in self._identities]
        found = [settings.connection for key, settings in items if key in ways and ways[key].account == account]
        found += [options for each, options in self._search.connections.items() if each == account]
        return list({repr(each): each for each in found}.values())

    def _unrecorded(self) -> list[Request]:
        """For what the search has found outside the footprint."""
        ours, of_others = self._footprint.ways, self._footprint.keys_of_others
        found = {key: each for key, each in self._search.unlisted.items() if key not in ours}
        theirs = {key: each for key, each in found.items() if self._is_another_playbooks(key, of_others)}
        names = {each.target.place.label for each in theirs.values()}
        if self._prune.is_emptied or self._footprint.stored.is_new:
            marks = attachments_in(self._footprint.stored.marks_of_others)
            names |= {f"the attachments of {each.where.partition('#')[0]}" for each in marks}
        if names:
            self._runner.runtime.warn(
                f"prune leaves {listing(names, most=5)} to another playbook of {self._prune.owner}, whose footprint "
                "has them. If there is no such playbook any more, list them here for one run, and then drop them."
            )
        return [self._removal_of_unrecorded(each) for key, each in found.items() if key not in theirs]

    def _removal_of_unrecorded(self, unlisted: Unlisted) -> Request:
        settings = replace(self._prune.settings, connection=unlisted.connection)
        undo_options = undo_options_for_scope(unlisted.connection, self._task)
        request = self._removal(unlisted.policy, unlisted.target, settings, undo_options)
        # A preview that cannot read the store has warned of that, and cannot tell.
        is_unknown = self._runner.runtime.check_mode and (self._footprint.is_denied or not unlisted.anchor)
        if self._prune.is_emptied or is_unknown:
            return request
        return replace(request, more_findings=self._prune.if_in_no_footprint)

    def _removal(self, found: FoundPolicy, target: Target, settings: Settings, undo_options: Params) -> PolicyRequest:
        request = policy_request(found.aws, target, always(self._prune.edit), settings, Origin("prune", undo_options))
        if self._prune.is_emptied and found.key in self._search.unlisted:
            request = replace(request, more_findings=partial(self._prune.if_of_another_region, target.kind))
        return replace(request, if_missing=partial(nothing_to_remove, request.runtime))

    def _record(self, outcome: Outcome) -> None:
        footprint, requests = self._footprint, self._own_attach_requests
        to_attach = attachments.marks_for(requests, ATTACHED, are_attached=False)
        if to_attach and footprint.is_denied:
            raise TaskError("prune cannot record what it attaches. Allow the caller to use the lock store.")
        self._about_to_attach = to_attach - footprint.stored.marks
        try:
            if self._prune.is_emptied:
                footprint.record_the_retirement()
            else:
                footprint.record(requests, to_attach)
        except StoreError as error:
            if any(change.is_needed for each in outcome.progress for change in each.planned):
                raise
            self._runner.runtime.warn(f"The footprint is not recorded, so prune cannot take these back later. {error}")
        else:
            self._is_recorded = True

    def _left_behind(self, outcome: Outcome) -> list[str]:
        """It moves the errors of what could not be taken back out of the outcome, so that they can be accepted."""
        left = list(self._footprint.unread)
        for each in self._dropped:
            progress = outcome.by_origin[each.request.origin] if each.request else None
            if progress and progress.error and not progress.is_in_doubt and not isinstance(progress.error, Refused):
                each.error, progress.error = progress.error, None
            if each.error:
                arns = listing(mark.what[0] for mark in each.attachments)
                left.append(f"{arns or f'The statements of {self._prune.owner}'} on {each.way}. {each.error}")
            elif each.in_doubt:
                left.append(
                    f"{listing(mark.what[0] for mark in each.in_doubt)} on {each.way}. Nothing tells whether "
                    f"{self._prune.owner} attached that. If it is to go, name it in detach."
                )
        return left

    def _forget(self, outcome: Outcome, *, gives_up: bool) -> None:
        keys = {key for key, each in self._listed.items() if outcome.by_origin[each.origin].is_finished}
        keys -= self._footprint.declared.keys()
        marks: set[Mark] = set()
        for each in self._dropped:
            progress = outcome.by_origin[each.request.origin] if each.request else None
            is_done = progress.is_finished if progress else not each.error
            if is_done or (gives_up and each.error):
                marks |= each.attachments if gives_up else each.attachments - each.in_doubt
                keys |= set() if each.way.kind == ATTACHMENTS else {each.way.key}
            elif progress:
                detached = attachments.changed_pairs(each.way.key, progress)
                marks |= {mark for mark in each.attachments if pair_in(mark) in detached}
        to_detach = attachments.named_pairs(self._attach_requests, attaches=False)
        for key, request in self._attach_requests.items():
            progress = outcome.by_origin[request.origin]
            its_marks = {each for each in attachments_in(self._footprint.stored.marks) if each.where == key}
            if progress.is_finished:
                marks |= {each for each in its_marks if pair_in(each) in to_detach}
            elif not progress.is_in_doubt:
                # If someone else attaches one of these meanwhile, it is theirs.
                attached = attachments.changed_pairs(key, progress)
                marks |= {each for each in its_marks & self._about_to_attach if pair_in(each) not in attached}
        self._footprint.forget(keys, marks)


def _is_refused_for_want_of_a_footprint(outcome: Outcome) -> bool:
    findings = (found for each in outcome.progress for change in each.planned for found in change.review.findings)
    return not outcome.passed_review and any(each.rule == "no_footprint" for each in findings)
