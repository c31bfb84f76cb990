"""How an item of policy_set reached its policy or identity, so that `prune` can go back there once the item is gone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from .._aws.api import Aws
from .._errors import TaskError
from .._kinds.places import Place
from .._options.layers import laid_over
from .._options.resolve import settings_in
from .._options.specs import Params
from .._options.undo import undo_options_for_item
from .._run.footprint import Anchor, Mark, policy_mark, way_to
from .._run.request import Settings
from .._runtime import Runtime

# The kind of a role, user or group that has managed policies attached.
ATTACHMENTS = "attachments"


class Reached(NamedTuple):
    aws: Aws
    settings: Settings
    anchor: Anchor
    undo_options: dict[str, Any]


@dataclass(frozen=True)
class WayBack:
    """It goes into the lock store, so it holds no key, external id or endpoint."""

    key: str
    kind: str
    # The caller's. Empty if the item has a server of its own, which is not recorded and so cannot be reached again.
    account: str = ""
    # That of its place.
    region: str | None = None
    # The options that name it, unless its key is its ARN.
    names: Mapping[str, Any] = field(default_factory=dict)
    # The item's options that lead there.
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_item(cls, kind: str, place: Place, names: Mapping[str, Any], aws: Aws, own: Params, task: Params) -> WayBack:
        used = laid_over(task, own)
        names = {} if names == {"arn": place.key} else names
        if (used["endpoint_url"], used["lock"]["endpoint_url"]) != (task["endpoint_url"], task["lock"]["endpoint_url"]):
            return cls(place.key, kind, "", place.region, names)
        role = used["assume_role"]
        lock = {name: value for name, value in (own.get("lock") or {}).items() if value is not None}
        options = {
            "region": aws.region,
            "profile": own.get("profile"),
            "assume_role": role and {"arn": role["arn"], "session_name": role.get("session_name")},
            "lock": {name: value for name, value in lock.items() if name != "endpoint_url"},
        }
        given = {name: value for name, value in options.items() if value}
        return cls(place.key, kind, aws.caller.account, place.region, names, given)

    @classmethod
    def in_mark(cls, mark: Mark) -> WayBack:
        known = {each.name for each in fields(cls)}
        return cls(mark.where, **{name: value for name, value in way_to(mark).items() if name in known})

    @property
    def mark(self) -> Mark:
        return policy_mark(self.key, {name: value for name, value in asdict(self).items() if value and name != "key"})

    @property
    def reference(self) -> Mapping[str, Any]:
        return self.names or {"arn": self.key}

    def __str__(self) -> str:
        return " ".join(str(value if value is not True else name) for name, value in self.reference.items())

    def follow(self, task: Params, in_use: Iterable[Mapping[str, Any]], runtime: Runtime) -> Reached:
        """Raises unless it ends in the recorded account, where a resource that cannot be found is really gone.

        `in_use` are the connections that the task has to that account now. They supply the secrets that were not
        recorded, and stand in for a role that has been replaced.
        """
        if not self.account:
            raise TaskError("Its item had an endpoint_url of its own. List it once more, with state: absent.")
        role = self.options.get("assume_role")
        own = {**self.options, "assume_role": role and {**role, "external_id": None}}
        recorded = {**laid_over(task, own), "expected_account": self.account}
        same_place = {"region": recorded["region"], "expected_account": self.account}
        others = [{**recorded, **each, **same_place} for each in in_use]
        with_that_role = [each for each in others if _role_in(each) and _role_in(each) == _role_in(recorded)]
        errors = []
        for options in (*with_that_role[:1], recorded, *others):
            try:
                aws = Aws(options, runtime)
            except TaskError as error:
                errors.append(error)
                continue
            place = Place(str(self), "", self.key, aws.caller.partition, self.region, None)
            anchor = Anchor.at(place, options["lock"], aws)
            differing = {name: options[name] for name in ("assume_role", "profile") if options[name] != task[name]}
            if "lock" in own:
                differing["lock"] = own["lock"]
            return Reached(aws, settings_in(options), anchor, undo_options_for_item(differing, options))
        raise errors[0]


def _role_in(options: Mapping[str, Any]) -> str:
    return str(options["assume_role"]["arn"]) if options["assume_role"] else ""
