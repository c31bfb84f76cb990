"""Connection options to credentials and clients."""

from __future__ import annotations

import copy
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._errors import TaskError
from .errors import without_secrets
from .models import builtin_handlers, model_loader

try:
    import botocore.config
    import botocore.exceptions
    import botocore.handlers
    import botocore.session
except ImportError:
    HAS_BOTOCORE = False
else:
    HAS_BOTOCORE = True

OLDEST_BOTOCORE = (1, 34, 0)
# Seconds for one request, connecting included.
LONGEST_REQUEST = 30.0
_REUSE_SECONDS = 300
_MOST_RECENT = 8
# Threads can share a botocore client, but only one at a time may create one.
_ONE_AT_A_TIME = threading.RLock()
# In amazon.aws's order.
ENVIRONMENT = {
    "access_key": ("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
    "secret_key": ("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
    "session_token": ("AWS_SESSION_TOKEN",),
    "profile": ("AWS_PROFILE", "AWS_DEFAULT_PROFILE"),
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "endpoint_url": ("AWS_URL",),
    "aws_ca_bundle": ("AWS_CA_BUNDLE",),
}


def from_environment(option: str) -> str | None:
    return next((os.environ[name] for name in ENVIRONMENT[option] if os.environ.get(name)), None)


# The credentials of the role for which this thread is sending a request.
_current_role: ContextVar[Any] = ContextVar("current_role")
_user_agent_note: ContextVar[str] = ContextVar("user_agent_note", default="")
# Threads share a client, and botocore's handlers are not safe to change meanwhile. So each is registered once, and
# finds what this thread wants in a variable like this.
_check_once_signed: ContextVar[Callable[[], None] | None] = ContextVar("check_once_signed", default=None)


@dataclass(eq=False, repr=False)
class Connection:
    """The clients of one set of options, and what has been learned through them."""

    options: Mapping[str, Any]
    created: float
    session: Any
    # The credentials of an assumed role. None for the session's own.
    credentials: Any = None
    # By service, region, endpoint and timeout.
    clients: dict[tuple[object, ...], Any] = field(default_factory=dict)
    caller_arn: str = ""
    caller_id: str = ""
    caller_role: str = ""
    # By their options, the connections that act as other roles, and a lock for making each.
    assumed: dict[str, Connection] = field(default_factory=dict)
    assuming: dict[str, threading.Lock] = field(default_factory=dict)
    bucket_regions: dict[str, str] = field(default_factory=dict)

    @property
    def region(self) -> str | None:
        region: str | None = self.options["region"] or self.session.get_scoped_config().get("region")
        return region

    def client(self, service: str, region: str, endpoint_url: str | None, timeout: float) -> Any:
        """A cached client. Use it only inside `signing`, which picks the credentials."""
        key = (service, region, endpoint_url, timeout)
        with _ONE_AT_A_TIME:
            if key not in self.clients:
                self.clients[key] = self._new_client(service, region, endpoint_url, timeout)
            return self.clients[key]

    def using(self, credentials: Any) -> Connection:
        """The same settings, with the botocore credentials of an assumed role."""
        with _ONE_AT_A_TIME:
            session, clients = self._shared_by_roles
        return Connection(self.options, self.created, session, credentials, clients)

    def signing(self) -> AbstractContextManager[None]:
        """Makes a client that roles share sign this thread's requests as this connection's role."""
        return _set_for_this_thread(_current_role, self.credentials)

    @cached_property
    def _shared_by_roles(self) -> tuple[Any, dict[tuple[object, ...], Any]]:
        """One session and one set of clients for all assumed roles. It signs as the role that `signing` has set.

        Making a client takes longer than a request, and a task can work in hundreds of accounts.
        """
        session = _session(self.options)
        session.set_credentials("unused", "unused")
        session.get_credentials().get_frozen_credentials = lambda: _current_role.get().get_frozen_credentials()
        return session, {}

    def _new_client(self, service: str, region: str, endpoint_url: str | None, timeout: float) -> Any:
        # To botocore, None means its default certificates.
        certificates = self.options["aws_ca_bundle"] or None
        client = self.session.create_client(
            service,
            region_name=region,
            endpoint_url=endpoint_url or self.options["endpoint_url"],
            verify=certificates if self.options["validate_certs"] else False,
            config=self._config(timeout),
        )
        # IAM documents are wanted as text: botocore's own parsing would drop a repeated key.
        client.meta.events.unregister("after-call.iam", botocore.handlers.json_decode_policies)
        client.meta.events.register_first("needs-retry.s3.HeadBucket", _do_not_follow_redirect)
        client.meta.events.register("request-created", _run_the_check)
        client.meta.events.register("before-send", _add_the_note)
        return client

    def _config(self, timeout: float) -> Any:
        given = self.options["aws_config"] or {}
        try:
            ours = {
                # A hidden second attempt could land after the lease, so retries are ours alone.
                "retries": {"total_max_attempts": 1},
                "connect_timeout": min(float(given.get("connect_timeout") or timeout), timeout / 3),
                "read_timeout": min(float(given.get("read_timeout") or timeout), timeout * 2 / 3),
                "user_agent_extra": f"{_user_agent()} {given.get('user_agent_extra', '')}".strip(),
            }
            return botocore.config.Config(**{**given, **ours})
        except (TypeError, ValueError, AttributeError) as error:
            raise TaskError(f"aws_config is not a valid botocore Config: {error}. Correct or remove it.") from None


def _user_agent() -> str:
    """CloudTrail records it, and so can tell which job made a change."""
    job = re.sub(r"[^\w.-]", "", os.environ.get("JOB_ID", ""), flags=re.ASCII)[:40]
    return f"sharedpolicy.aws awx-job/{job}" if job else "sharedpolicy.aws"


def noting_in_the_user_agent(note: str) -> AbstractContextManager[None]:
    """Adds a note to the user agent of the requests that this thread sends inside the block."""
    return _set_for_this_thread(_user_agent_note, note)


def checking_once_signed(check: Callable[[], None]) -> AbstractContextManager[None]:
    """`check` can raise, to keep this thread's request from being sent."""
    return _set_for_this_thread(_check_once_signed, check)


@contextmanager
def _set_for_this_thread(variable: ContextVar[Any], value: object) -> Iterator[None]:
    earlier = variable.set(value)
    try:
        yield
    finally:
        variable.reset(earlier)


def _run_the_check(operation_name: str, **_event: object) -> None:
    # Signing can send a request of its own, which renews an assumed role.
    if (check := _check_once_signed.get()) and operation_name != "AssumeRole":
        check()


def _add_the_note(request: Any, **_event: object) -> None:
    if note := _user_agent_note.get():
        # The user agent is not signed.
        request.headers["User-Agent"] += f" {note}".encode()


# The least recently used comes first.
_recent: dict[str, Connection] = {}


def connect(params: Mapping[str, Any], now: float) -> Connection:
    """A connection for the options. Items of a loop or a set share one, as long as their settings are the same."""
    if not has_usable_botocore():
        raise TaskError(
            f"This module needs botocore {'.'.join(map(str, OLDEST_BOTOCORE))} or newer, which comes with boto3. "
            f"{sys.executable} lacks it. To use the Python that runs Ansible, give the play this variable: "
            'ansible_python_interpreter: "{{ ansible_playbook_python }}". Or run pip install --upgrade boto3 there.'
        )
    options = {name: (params[name] or "").strip() or from_environment(name) for name in ENVIRONMENT}
    options.update({name: params[name] for name in ("validate_certs", "aws_config")})
    key = repr((options, sorted(os.environ.items()), _config_file_versions()))
    with _ONE_AT_A_TIME:
        if key in _recent and now - _recent[key].created <= _REUSE_SECONDS:
            _recent[key] = _recent.pop(key)  # Moves it to the end.
        else:
            _recent[key] = Connection(options, now, _session_with_keys(options))
        while len(_recent) > _MOST_RECENT:
            del _recent[next(iter(_recent))]
        return _recent[key]


def has_usable_botocore() -> bool:
    return HAS_BOTOCORE and _version() >= OLDEST_BOTOCORE


def require_botocore(oldest: tuple[int, int, int], what: str) -> None:
    if _version() < oldest:
        raise TaskError(
            f"{what} needs botocore {'.'.join(map(str, oldest))} or newer, and this is {botocore.__version__}. "
            "Run pip install --upgrade boto3."
        )


def _version() -> tuple[int, ...]:
    return tuple(map(int, botocore.__version__.split(".")[:3]))


def _session_with_keys(options: Mapping[str, Any]) -> Any:
    access_key, secret_key = options["access_key"], options["secret_key"]
    keys = (access_key, secret_key, options["session_token"])
    if options["profile"] and any(keys):
        raise TaskError(
            "Both a profile and access keys are set, as options or in the environment. Unset one of the two."
        )
    if any(keys) and not (access_key and secret_key):
        raise TaskError("access_key and secret_key must be set together, as options or in the environment.")
    if not all(re.fullmatch(r"[!-~]*", key or "") for key in keys):
        # The HTTP library's own error would quote it.
        raise TaskError("A key or session token holds a space, a line break or a stray character. Copy it again.")
    session = _session(options)
    if access_key:
        session.set_credentials(*keys)
    return session


def _session(options: Mapping[str, Any]) -> Any:
    session = botocore.session.Session(
        # Each is: the key in the config file, the environment variable, the default, and a converter.
        session_vars={
            # The options already hold the environment's values. botocore must not read them again, as it takes an empty
            # variable for a value.
            "profile": (None, None, None, None),
            "ca_bundle": ("ca_bundle", None, None, None),
            # Before botocore 1.40 the default is the global endpoint, whose tokens opt-in regions refuse.
            "sts_regional_endpoints": ("sts_regional_endpoints", "AWS_STS_REGIONAL_ENDPOINTS", "regional", None),
        },
        event_hooks=copy.copy(builtin_handlers()),
        include_builtin_handlers=False,
        profile=options["profile"],
    )
    try:
        session.register_component("data_loader", model_loader(session.get_config_variable("data_path")))
    except botocore.exceptions.BotoCoreError as error:
        raise TaskError(f"{without_secrets(str(error))}. Check profile and the AWS configuration files.") from None
    return session


def _config_file_versions() -> list[object]:
    versions: list[object] = []
    for variable, default in (("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")):
        try:
            status = os.stat(os.path.expanduser(os.environ.get(variable, f"~/.aws/{default}")))
        except OSError:
            continue
        versions.append((variable, status.st_ino, status.st_mtime_ns, status.st_size))
    return versions


def _do_not_follow_redirect(request_dict: dict[str, Any], **_event: object) -> None:
    """HeadBucket is only asked for the region, which the redirect already names."""
    request_dict["context"].setdefault("s3_redirect", {})["redirected"] = True
