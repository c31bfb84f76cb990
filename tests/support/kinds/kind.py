"""What the contract suite needs to know of a kind, and parts for the kinds that the stand-in keeps by itself."""

import hashlib
import json
from dataclasses import dataclass, field

from tests.support.standin import ACCOUNT, slots
from tests.support.standin.wire import Refused, Reply
from tests.support.world import Holder

REGION = "us-east-1"


@dataclass
class Kind:
    name: str
    # Its row in docs/permissions.md.
    row: str
    create: object
    action: str
    read: str
    write: str
    limit: int
    # Elements that its statements need in place of the usual ones. None leaves one out.
    elements: dict = field(default_factory=dict)
    can_be_empty: bool = True
    # Whether there is something that can be missing, and whether it can name a role.
    has_holder: bool = True
    names_roles: bool = True
    # What the product calls it.
    searched_as: str = ""
    # Whether it stores a statement that has no Sid.
    needs_sids: bool = False
    # Whether its conditions can only name an organisation.
    only_organization_keys: bool = False
    # Whether its statements are for a service, which has to be tied to an account.
    needs_a_source: bool = False
    # Seconds after a write for which the service refuses the next.
    pause: float = 0
    # Whether a write fails if the policy has changed since the read.
    has_revisions: bool = False

    @property
    def team_key(self):
        """The condition key by which the tests' statements differ."""
        return "aws:PrincipalOrgID" if self.only_organization_keys else "aws:PrincipalTag/team"

    def team_value(self, team):
        return f"o-{team}" if self.only_organization_keys else team

    def statement(self, sid, team="blue", **changes):
        condition = {"StringEquals": {self.team_key: [self.team_value(team)]}}
        if not self.only_organization_keys:
            condition = {"Bool": {"aws:SecureTransport": True}, **condition}
        if self.needs_a_source:
            condition["StringEquals"]["aws:SourceAccount"] = [ACCOUNT]
        usual = {
            "Sid": sid,
            "Effect": "Allow",
            "Principal": {"AWS": ["111122223333", "012345678901", "444455556666"]},
            "Action": [self.action],
            "Resource": ["*"],
            "Condition": condition,
        }
        return {name: value for name, value in {**usual, **self.elements, **changes}.items() if value is not None}


class Kept:
    """A policy's holder that the stand-in keeps, with any further attributes that its kind needs."""

    def __init__(self, rules, name, policy=None, **more):
        self.rules, self.name, self.policy = rules, name, policy
        self.__dict__.update(more)

    def shown(self, layer, request):
        """Its policy, as old as a read can be."""
        return layer.as_read(request, slots.attribute(self.rules, self, "policy"))

    def store(self, layer, request, text):
        layer.store(request, slots.attribute(self.rules, self, "policy"), text)
        return reply()

    def holder(self, arn, **options):
        """Setting it by hand goes past the service's checks."""
        named = options if {"logs_policy", "ecr_registry"} & set(options) else {"arn": arn, **options}
        return Holder(
            "resource_policy_statement", named, arn, lambda: self.policy, lambda text: setattr(self, "policy", text)
        )


def kept(standin, rules, account=ACCOUNT, region=REGION):
    """By name."""
    return standin.kept.setdefault((rules, account, region), {})


def keep(standin, rules, name, policy=None, region=REGION, **more):
    return kept(standin, rules, region=region).setdefault(name, Kept(rules, name, policy, **more))


def all_in(layer, request, rules):
    return kept(layer.standin, rules, request.account, request.region)


def found(among, name, code, message=""):
    if name not in among:
        raise Refused(code, message)
    return among[name]


def deleting(rules, name_in):
    """A handler that deletes a holder. `name_in` finds its name in the request's parameters."""

    def delete(layer, request):
        holders = all_in(layer, request, rules)
        del holders[found(holders, name_in(request.params), "ResourceNotFoundException").name]
        return request.success()

    return delete


def revision_of(text):
    return text and hashlib.sha256(text.encode()).hexdigest()


def reply(**fields):
    return Reply(200, json.dumps({name: value for name, value in fields.items() if value is not None}).encode())


def page(request, key, items, token="NextToken", size=2):
    """Short pages, so that every listing has to turn them."""
    start = int(request.params.get(token, 0))
    return reply(**{key: items[start : start + size], token: str(start + size) if start + size < len(items) else None})
