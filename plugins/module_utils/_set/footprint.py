"""Finds the footprint of a policy_set that has `prune`, and records in it what the task declares."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._aws.api import Aws
from .._errors import StoreError, TargetMissing, listing
from .._kinds.places import Place, iam_key, iam_place
from .._kinds.target import Target
from .._lock.backends import store_of
from .._options.specs import Params
from .._policy.owner import ROLES_OWNER
from .._run.attach_request import AttachRequest
from .._run.footprint import DECLARED, POLICY, Anchor, Footprint, Mark
from .._run.runner import Runner
from .attachments import ATTACHED, MAYBE_ATTACHED, attachments_in, marks_for, pair_in
from .items import Item
from .requests import ListedIdentity, ListedPolicy
from .search import ScopeSearch
from .way_back import ATTACHMENTS, WayBack

# The kind of mark that a run with an empty list leaves, until all is taken back.
_RETIRING = "retiring"


class SetFootprint:
    def __init__(
        self,
        search: ScopeSearch,
        task: Params,
        policies: Collection[ListedPolicy],
        identities: Collection[ListedIdentity],
        runner: Runner,
    ) -> None:
        """The items are the owner's own."""
        self._search, self._prune, self._runner = search, search.prune, runner
        # Each by key, for what the task declares.
        self.declared: dict[str, WayBack] = {}
        self._anchors: dict[str, Anchor] = {}
        self._targets: dict[str, Target] = {}
        for policy in policies:
            if not isinstance(target := policy.policy.target, TargetMissing):
                self._targets[target.place.key] = target
                self._add(
                    policy.item, target.kind, target.place, target.reference.as_options(), policy.policy.aws, task
                )
        for identity in identities:
            place = iam_place(identity.aws, "the attachments", "", identity.key)
            self._add(identity.item, ATTACHMENTS, place, {"arn": str(identity.item.arn)}, identity.aws, task)

        # A sentence for each store that an empty list has to look into, and cannot.
        self.unread: list[str] = []
        self._own_store: Anchor | None = None
        owner = self._prune.owner
        # The onboarding role keeps footprints of another form under its own owner's name.
        name = f"{owner}-set" if owner.lower() == ROLES_OWNER.lower() else owner
        self.stored = Footprint(name, list(self._anchors.values()), runner)
        if not self._prune.is_emptied:
            of_others = self.keys_of_others
            self.stored.choose(lambda key: key in of_others or self._has_statements(key))
        self.stored.read_stores_of(each.anchor for each in search.unlisted.values() if each.anchor)
        if self._prune.is_emptied:
            self._read_the_accounts_stores()
        self.stored.take_in_if(self._is_retired)
        self._warn_if_out_of_reach()

    @property
    def is_denied(self) -> bool:
        """Whether there are stores to keep it in, but one cannot be read."""
        return not self.stored.is_kept and all(store_of(each.lock, each.aws) for each in self._anchors.values())

    @property
    def ways(self) -> dict[str, WayBack]:
        """By key, all that is in the footprint or is about to be."""
        return {**{each.where: WayBack.in_mark(each) for each in self.stored.of_kind(POLICY)}, **self.declared}

    @property
    def keys_of_others(self) -> set[str]:
        return {each.where for each in self.stored.marks_of_others}

    def is_declared_by_an_earlier_preview(self, key: str) -> bool:
        """A preview records nothing, while in the real run an earlier task or item will have."""
        runtime = self._runner.runtime
        return runtime.check_mode and bool(runtime.previews.after_earlier_tasks(self._preview_key(key), None, ""))

    def note_the_preview(self) -> None:
        previews = self._runner.runtime.previews
        for key in self.declared:
            previews.after_earlier_tasks(self._preview_key(key), None, "")
            previews.note(self._preview_key(key), DECLARED)

    def record(self, requests: Mapping[str, AttachRequest], about_to_attach: Collection[Mark]) -> None:
        marks = {way.mark for way in self.declared.values()} | set(about_to_attach)
        known = set(map(pair_in, attachments_in(self.stored.marks)))
        is_first = self.stored.is_new and self.stored.is_kept
        if is_first and marks_for(requests, ATTACHED, are_attached=True) and (kind := self._who_attached()):
            marks |= {each for each in marks_for(requests, kind, are_attached=True) if pair_in(each) not in known}
        self.stored.marks -= set(self.stored.of_kind(_RETIRING))
        self.stored.declare(marks, is_complete=True)

    def record_the_retirement(self) -> None:
        """A run that follows has to find what this one leaves, although the search may then lead to none of it."""
        marks = {each for each in self.stored.marks if each.kind != DECLARED}
        marks |= {Mark(_RETIRING, (), key) for key in self.ways}
        if self._own_store and not self.ways.keys() <= self._search.unlisted.keys():
            marks.add(Mark(DECLARED, (), self._own_store.key))
        if marks:
            self.stored.save(marks)

    def forget(self, keys: Collection[str], attachments: Collection[Mark]) -> None:
        """An identity that is no longer declared goes with its last attachment."""
        marks = {each for each in self.stored.marks.difference(attachments) if each.where not in keys}
        in_use = {*self.declared, *(each.where for each in attachments_in(marks))}
        unused = {key for key, way in self.ways.items() if way.kind == ATTACHMENTS and key not in in_use}
        marks = {each for each in marks if each.where not in unused}
        if not any(each.kind == POLICY for each in marks):
            marks = set()
        if marks != self.stored.marks:
            self.stored.save(marks)

    def _add(self, item: Item, kind: str, place: Place, names: Params, aws: Aws, task: Params) -> None:
        if place.key not in self.declared:
            self.declared[place.key] = WayBack.of_item(kind, place, names, aws, item.own, task)
            self._anchors[place.key] = Anchor.at(place, item.settings.lock, aws)

    def _has_statements(self, key: str) -> bool:
        try:
            return key in self._targets and self._prune.has_statements_in(self._targets[key].policy())
        except TargetMissing:
            return False

    def _who_attached(self) -> str | None:
        """With no footprint yet: the kind of mark for the declared managed policies that are attached already."""
        written = [key for key in self._targets if self._has_statements(key)]
        if self._targets and not written:
            # This is the playbook's first run, so someone else has.
            return None
        records = [self._anchors[key].lock.look().record for key in written]
        # If the stores still know of those statements, they were not emptied: an earlier release has done it all.
        has_records = records and all(self._prune.has_statements_on_record(each) for each in records)
        return ATTACHED if has_records else MAYBE_ATTACHED

    def _read_the_accounts_stores(self) -> None:
        """A footprint with attachments is in the store for IAM, in the account of each of its identities."""
        runner, settings = self._runner, self._prune.settings
        own_account = Aws(settings.connection, runner.runtime).caller.account
        connections = {own_account: settings.connection, **self._search.connections}

        def readable_store(account: str) -> Anchor:
            aws = Aws(connections[account], runner.runtime)
            place = iam_place(aws, "the attachments", "", iam_key(aws, "root#retiring"))
            anchor = Anchor.at(place, settings.lock, aws)
            anchor.lock.look()
            return anchor

        anchors = {}
        for account, found in zip(connections, runner.run_all(readable_store, list(connections), "Finding footprints")):
            if isinstance(found, Anchor):
                anchors[account] = found
            elif runner.runtime.check_mode and isinstance(found, StoreError):
                runner.runtime.warn(f"This preview lacks what {self._prune.owner} has attached in {account}. {found}")
            else:
                self.unread.append(f"Whatever {self._prune.owner} has attached in account {account}. {found}")
        self._own_store = anchors.get(own_account)
        self.stored.read_stores_of(anchors.values())

    def _is_retired(self, marks: set[Mark]) -> bool:
        """Whether this run's empty list, or an earlier run's, is meant for that footprint."""
        ways = [WayBack.in_mark(each) for each in marks if each.kind == POLICY]
        if any(each.kind == _RETIRING for each in marks):
            return True
        return self._prune.is_emptied and self._is_found_by_an_empty_list(ways)

    def _is_found_by_an_empty_list(self, ways: Collection[WayBack]) -> bool:
        policies = [each for each in ways if each.kind != ATTACHMENTS]
        return any(map(self._is_in_scope, policies or ways))

    def _is_in_scope(self, way: WayBack) -> bool:
        if way.kind == ATTACHMENTS:
            own_account = Aws(self._prune.settings.connection, self._runner.runtime).caller.account
            return way.account in (own_account, *self._search.connections)
        return way.key in self._search.unlisted or self._search.covers(way.account, way.kind, way.region)

    def _warn_if_out_of_reach(self) -> None:
        ways, warn = self.declared.values(), self._runner.runtime.warn
        if not self.stored.is_kept and not self.is_denied:
            if outside := [str(each) for each in ways if each.kind == ATTACHMENTS or not self._is_in_scope(each)]:
                warn(
                    f"With lock.backend: none there is no footprint, so prune does not reach {listing(outside, most=5)}"
                    ". If you drop one of these from policies, its statements or attachments stay."
                )
        elif ways and not self._is_found_by_an_empty_list(ways):
            warn(
                "The scope of prune has none of the listed policies, so an empty list would not find them. Add the "
                "account, region and kind of one to prune."
            )

    def _preview_key(self, key: str) -> str:
        return f"footprint of {self._prune.owner.lower()} at {key}"
