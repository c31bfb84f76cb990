"""A kind of policy that is read with one call and written with another. It only has to be declared.

In a declaration, `{arn}`, `{account}` and the named groups of `arn_pattern` stand for those parts of the resource.
A write also has `{text}`, and `{revision}` if the read had one.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from .._aws.api import Aws
from .._aws.arn import Arn, parse_arn
from .._aws.errors import NO_REPLY, NOT_CONNECTED, AwsError, ignoring
from .._errors import TargetMissing, TaskError, WriteFailed, WriteFailure
from .events import WriteEvent
from .places import Place, own_arn, require_owner
from .target import Listed, Snapshot, Target

_PRINCIPAL = re.compile(r"(invalid|unsupported) principal|principal ?not ?found|principal is not valid", re.IGNORECASE)
_TOO_LARGE = re.compile(
    r"exceed|too (large|long|big)|length less than|max(imum)? (allowed )?(policy )?size|size should be", re.IGNORECASE
)


class Call:
    def __init__(self, operation: str, **params: object) -> None:
        self.operation = operation
        self.templates = params

    def params(self, values: Mapping[str, str]) -> dict[str, Any]:
        """Fills in the templates. The parameter for the revision is left out if there is no revision."""
        return {
            name: _filled(template, values)
            for name, template in self.templates.items()
            if template != "{revision}" or "revision" in values
        }


def _filled(template: object, values: Mapping[str, str]) -> object:
    if isinstance(template, dict):
        return {name: _filled(each, values) for name, each in template.items()}
    if isinstance(template, list):
        return [_filled(each, values) for each in template]
    return template.format_map(values) if isinstance(template, str) else template


@dataclass(frozen=True)
class Calls:
    get: Call
    put: Call
    # Where the reply has the policy. A dot leads into a nested field. Empty for a kind that has its own `read`.
    text_at: str = ""
    # None if the policy cannot be deleted.
    delete: Call | None = None
    # Tells whether the resource exists, where `get` has one error for no policy and no resource.
    describe: Call | None = None
    # Whether a reply without the text means that there is no policy. Otherwise such a reply is an error.
    may_lack_the_text: bool = False
    # Where the reply has the revision, if the service has a compare-and-swap.
    revision_at: str = ""
    # The parameters with which `put` fails if there is a policy already.
    if_there_is_none: Mapping[str, str] = field(default_factory=dict)

    def as_actions(self, service: str) -> dict[str, Any]:
        """For the Meaning of a policy that can deny these calls, if IAM's actions have the calls' names."""
        return {
            "policy_actions": (f"{service}:{self.put.operation}", f"{service}:{self.get.operation}"),
            "delete_action": f"{service}:{self.delete.operation}" if self.delete else "",
        }

    def as_events(self, about: Mapping[str, str]) -> list[WriteEvent]:
        """`put` and `delete` in CloudTrail, for a kind whose calls do nothing else."""
        document = next(name for name, template in self.put.templates.items() if template == "{text}")
        deletions = [WriteEvent(self.delete.operation, about, deletes=True)] if self.delete else []
        return [WriteEvent(self.put.operation, about, document), *deletions]


@dataclass(frozen=True)
class ListCall:
    call: Call
    # The field of the reply that has the items.
    items: str
    # The field of an item that has its ARN. Without it, an item is a name, or a URL that ends in one.
    arn: str = ""
    # For a name, what precedes it in the ARN after the account.
    prefix: str = ""
    # The field that links the pages, where botocore does not know it.
    token: str = ""


@dataclass(frozen=True)
class Errors:
    """What the service's error codes mean for a read or a write. Kinds that are not declared use it too."""

    no_resource: Collection[str] = ()
    no_policy: Collection[str] = ()
    # For a write that has to be planned anew, such as one whose revision is out of date. The two above count too.
    read_again: Collection[str] = ()
    # The codes that come with no reason, and the usual reasons for each.
    unexplained: Mapping[str, str] = field(default_factory=dict)
    # What to add when the error of a write contains a phrase.
    hints: Mapping[str, str] = field(default_factory=dict)

    @contextmanager
    def reading(self, resource: str) -> Iterator[None]:
        """Turns the codes for "no such resource" into TargetMissing."""
        try:
            yield
        except AwsError as error:
            if error.code in self.no_resource and not error.denied:
                raise TargetMissing(f"The {resource} does not exist.") from None
            raise

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turns a failed request into WriteFailed."""
        try:
            yield
        except AwsError as error:
            hint = next((hint for phrase, hint in self.hints.items() if phrase in str(error)), "")
            if error.transient or error.code in {*self.no_resource, *self.no_policy, *self.read_again}:
                refusal = WriteFailure.BUSY
            elif hint or error.denied:
                refusal = WriteFailure.FINAL
            elif error.code.startswith("LimitExceeded") or _TOO_LARGE.search(error.detail):
                refusal = WriteFailure.TOO_LARGE
            elif _PRINCIPAL.search(error.detail):
                refusal = WriteFailure.PRINCIPAL
            elif error.code in self.unexplained:
                refusal, hint = WriteFailure.UNEXPLAINED, self.unexplained[error.code]
            else:
                refusal, hint = WriteFailure.FINAL, "Check the statement against AWS's reason."
            raise WriteFailed(f"{error} {hint}".rstrip(), refusal, may_have_landed=error.may_have_landed) from None


class DeclaredKind(Target):
    # What messages call the resource, as in "queue".
    noun: ClassVar[str]
    calls: ClassVar[Calls]
    errors: ClassVar[Errors]
    listing: ClassVar[ListCall]
    events: ClassVar[Sequence[WriteEvent]]
    # Most services would answer a caller from another account about its own resource of that name.
    works_across_accounts: ClassVar[bool] = False

    def __init__(self, aws: Aws, arn: Arn) -> None:
        if not self.works_across_accounts:
            require_owner(aws, arn)
        self._resource = f"{self.noun} {arn}"
        self._api = aws.api(self.dialect.service, self._resource, arn.region)
        parts = re.fullmatch(self.arn_pattern, arn.resource)
        if not parts:
            raise TaskError(f"{arn} does not have the form {self.arn_form}.")
        self._names = {"arn": str(arn), "account": arn.account, **parts.groupdict()}
        with self.errors.reading(self._resource):
            self._names.update(self._more_names())
        arn = parse_arn(self._names["arn"], "arn")
        owner = self._names.get("owner", arn.account)
        self.place = Place(f"the policy of {self.noun} {arn}", str(arn), str(arn), arn.partition, arn.region, owner)

    def _more_names(self) -> dict[str, str]:
        """For a kind whose calls need more than the ARN tells. It can also correct `arn`, and name an `owner`."""
        return {}

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        api = aws.api(cls.dialect.service, f"each {cls.noun}", region)
        listing, call = cls.listing, cls.listing.call
        try:
            for item in api.pages(call.operation, listing.items, token=listing.token, **call.params({})):
                if listing.arn:
                    yield cls.listed_without_text(aws, item[listing.arn])
                else:
                    name = listing.prefix + item.rpartition("/")[2]
                    yield cls.listed_without_text(aws, str(own_arn(aws, cls.dialect.service, region, name)))
        except AwsError as error:
            # A region without the service has no such resources. The request is still tried first, as the service
            # may have come to the region since this botocore was released. Behind a proxy, it ends with no reply.
            if not (error.code in (NOT_CONNECTED, NO_REPLY) and api.is_missing_in_its_region()):
                raise

    def read(self) -> Snapshot:
        with self.errors.reading(self._resource):
            with ignoring(*self.errors.no_policy):
                return self._snapshot_of(self._call(self.calls.get))
            if self.calls.describe:
                self._call(self.calls.describe)
        return Snapshot(None)

    def _call(self, call: Call) -> dict[str, Any]:
        return self._api.call(call.operation, **call.params(self._names))

    def _snapshot_of(self, reply: dict[str, Any]) -> Snapshot:
        calls = self.calls
        text, revision = _text_at(reply, calls.text_at), _text_at(reply, calls.revision_at)
        lacks_the_text = text is None and not calls.may_lack_the_text
        lacks_the_revision = text is not None and calls.revision_at and not revision
        if lacks_the_text or lacks_the_revision:
            raise TaskError(
                f"The reply to {calls.get.operation} does not hold the policy of the {self._resource}. Use a role in "
                "the account that owns it, and check endpoint_url and any proxy."
            )
        return Snapshot(text, revision)

    def write(self, text: str | None, replacing: Snapshot, timeout: float) -> None:
        call = self.calls.delete if text is None else self.calls.put
        if call is None:
            raise TaskError(f"AWS cannot delete {self.place.label}. Keep a statement in it.")
        values = {**self._names, "text": self.dialect.limits.as_sent(text) if text else ""}
        if replacing.revision:
            values["revision"] = replacing.revision
        params = call.params(values)
        if replacing.text is None:
            params.update(self.calls.if_there_is_none)
        with replace(self.errors, hints=self._hints(text)).writing():
            self._api.send(call.operation, timeout, **params)

    def _hints(self, text: str | None) -> Mapping[str, str]:  # noqa: ARG002
        return self.errors.hints

    def write_events(self) -> list[WriteEvent]:
        names = {name: re.escape(value) for name, value in self._names.items()}
        return [
            replace(event, about={parameter: pattern.format_map(names) for parameter, pattern in event.about.items()})
            for event in self.events
        ]


def _text_at(reply: Mapping[str, Any], path: str) -> str | None:
    """None if the field is missing or empty."""
    *outer, name = path.split(".")
    for each in outer:
        reply = reply.get(each, {})
    return reply.get(name) or None
