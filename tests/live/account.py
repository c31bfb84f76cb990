"""The account under test. All that is created in it has one random prefix, and is noted for removal first."""

import itertools
import random
import secrets
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from ansible_collections.sharedpolicy.aws.plugins.module_utils._aws.connection import from_environment
from ansible_collections.sharedpolicy.aws.plugins.module_utils._runtime import SystemClock, defer_signals
from tests.support.tasks import Tasks

# Parts of error codes.
GONE = ("NotFound", "NoSuch", "NonExistent", "DoesNotExist")
DENIED = ("AccessDenied", "UnauthorizedOperation", "AuthorizationError")
LACKING = ("UnknownOperation", "NotImplemented", "InvalidAction", "OptInRequired", "SubscriptionRequired")
LACKING += ("OrganizationsNotInUse", "PolicyTypeNotAvailable")
READS = ("Get", "Head", "List", "Describe", "Check", "Lookup")


class Unsupported(Exception):
    """This account or server cannot do the step."""


def is_among(error, codes):
    return isinstance(error, ClientError) and any(each in error.response["Error"]["Code"] for each in codes)


@contextmanager
def unless_gone():
    try:
        yield
    except ClientError as error:
        if not is_among(error, GONE):
            raise


class Live:
    """Has the part of the stand-in's interface that the contract suite's live tests use."""

    def __init__(self, settle):
        # The modules read these variables, which boto3 does not.
        self._session, self._clients = boto3.session.Session(region_name=from_environment("region")), {}
        self.region, self.endpoint = self._session.region_name or "us-east-1", from_environment("endpoint_url")
        caller = self.client("sts").get_caller_identity()
        self.account, self.partition = caller["Account"], caller["Arn"].split(":")[1]
        self.prefix = f"sharedpolicy-test-{secrets.token_hex(4)}"
        self.settle = settle
        self.requests, self.left_behind = [], []
        self.stopping = False
        # Seconds after a write for which the tests' own reads wait.
        self.quiet, self._last_write = 0, 0
        self._numbers, self._removals = itertools.count(1), []

    def client(self, service, *_region_and_account, **_named):
        if service not in self._clients:
            config = Config(retries={"mode": "standard", "total_max_attempts": 5})
            self._clients[service] = self._session.client(
                service, self.region, endpoint_url=self.endpoint, config=config
            )
            for event in ("before-call", "after-call"):
                self._clients[service].meta.events.register(event, lambda model, **_: self._note_time(model.name))
        return self._clients[service]

    @property
    def connection(self):
        """The options that keep the collection's own requests in this account."""
        return {"region": self.region, "expected_account": self.account}

    def new_name(self, digits=8):
        return f"{self.prefix}-{next(self._numbers):0{digits}}"

    def arn(self, service, resource):
        return f"arn:{self.partition}:{service}:{self.region}:{self.account}:{resource}"

    def actions(self):
        return list(self.requests)

    def writes(self):
        return [each for each in self.requests if not each.partition(":")[2].startswith(READS)]

    def note_request(self, action):
        self.requests.append(action)
        self._note_time(action.partition(":")[2])

    def _note_time(self, operation):
        if not operation.startswith(READS):
            self._last_write = time.monotonic()

    def rest(self, seconds):
        """Until the last write, a task's or our own, is that old."""
        time.sleep(max(0, self._last_write + seconds - time.monotonic()))

    def patient(self, holder):
        """Its reads and writes wait until a write is likely to show."""

        def read():
            self.rest(self.quiet)
            return holder.read()

        def write(text):
            holder.write(text)
            self.rest(self.quiet)

        return replace(holder, read=read, write=write)

    def to_remove(self, what, remove):
        """Before it is created, so that an interruption in between leaves nothing."""
        self._removals.append((what, remove))

    @staticmethod
    def uninterrupted():
        return defer_signals()

    def clean_up(self, keep=0):
        """All but the first `keep`, newest first."""
        with self.uninterrupted():
            while len(self._removals) > keep:
                self._remove(*self._removals.pop())

    def _remove(self, what, remove):
        problem = None
        for pause in (0, 0.2, 0.2, 0.5, 1, 2):
            time.sleep(pause * self.patience)
            try:
                remove()
                return
            except (ClientError, BotoCoreError) as error:
                # What was made a moment ago can seem not to exist, so that counts only the second time.
                if is_among(error, GONE) and is_among(problem, GONE):
                    return
                problem = error
            if is_among(problem, DENIED + LACKING):
                break
        self.left_behind += [] if is_among(problem, LACKING) else [f"{what}: {problem}"]

    @property
    def patience(self):
        return 30 if self.settle is None else self.settle


class LiveTasks(Tasks):
    def __init__(self, live):
        self.live, self.clock, self.rng = live, SystemClock(), random.SystemRandom()

    def attempt(self, target, /, check=False, **options):
        if target == "policy_history_info":
            return super().attempt(target, check, **{**self.live.connection, **options})
        lock = {"table": self.live.prefix, "region": self.live.region, "settle": self.live.settle}
        return super().attempt(target, check, **{**self.live.connection, "lock": lock, **options})

    def perform(self, task, params, runtime, given):
        runtime.actions, runtime.abandoned = SimpleNamespace(add=self.live.note_request), lambda: self.live.stopping
        return task.run({**params, "debug_botocore_endpoint_logs": False}, runtime, given)
