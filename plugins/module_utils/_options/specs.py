"""The argument specs that the modules share. plugins/doc_fragments documents them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import env_fallback
from ansible.module_utils.errors import AnsibleFallbackNotFound

from .._aws.connection import from_environment
from .._lock.backends import BACKENDS
from .._policy.adoption import MODES as ADOPT_MODES
from .._policy.edit import ON_CONFLICT, STATES
from .._review.guards import OPTIONS as GUARD_OPTIONS

Spec = dict[str, dict[str, Any]]
Params = Mapping[str, Any]


def _environment_fallback(option: str) -> str:
    """Like Ansible's env_fallback, but an empty variable counts as not set."""
    value = from_environment(option)
    if value is None:
        raise AnsibleFallbackNotFound
    return value


def _connection_option(option: str, *aliases: str, **more: object) -> Spec:
    return {option: {"type": "str", "aliases": list(aliases), "fallback": (_environment_fallback, [option]), **more}}


CONNECTION: Spec = {
    **_connection_option("access_key", "aws_access_key_id", "aws_access_key", no_log=False),
    **_connection_option("secret_key", "aws_secret_access_key", "aws_secret_key", no_log=True),
    **_connection_option("session_token", "aws_session_token", no_log=True),
    **_connection_option("profile", "aws_profile"),
    **_connection_option("region", "aws_region"),
    **_connection_option("endpoint_url", "aws_endpoint_url"),
    **_connection_option("aws_ca_bundle", type="path"),
    "validate_certs": {"type": "bool", "default": True},
    "aws_config": {"type": "dict"},
    "debug_botocore_endpoint_logs": {
        "type": "bool",
        "default": False,
        "fallback": (env_fallback, ["ANSIBLE_DEBUG_BOTOCORE_LOGS"]),
    },
    "assume_role": {
        "type": "dict",
        "options": {
            "arn": {"type": "str", "required": True},
            "external_id": {"type": "str", "no_log": True},
            "session_name": {"type": "str", "default": "sharedpolicy"},
        },
    },
    "expected_account": {"type": "str"},
}

RESOURCE: Spec = {
    "arn": {"type": "str"},
    "logs_policy": {"type": "str"},
    "ecr_registry": {"type": "bool", "default": False},
}

WAIT: Spec = {"wait": {"type": "bool", "default": True}, "wait_timeout": {"type": "int", "default": 120}}

STATE: Spec = {
    "state": {"type": "str", "choices": list(STATES), "default": "present"},
    "assume_created": {"type": "bool", "default": False},
    **WAIT,
}

STATEMENT: Spec = {
    "sid": {"type": "str"},
    "statement": {"type": "raw"},
    "statements": {"type": "raw"},
    "edits": {"type": "raw"},
    "on_conflict": {"type": "str", "choices": list(ON_CONFLICT)},
    "merge": {"type": "raw"},
    "owner": {"type": "str"},
    "exclusive": {"type": "bool", "default": False},
    "replaces": {"type": "raw"},
    "adopt": {"type": "str", "choices": list(ADOPT_MODES)},
    "expires": {"type": "raw"},
}

GUARDS: Spec = {name: {"type": "raw"} for name in GUARD_OPTIONS}

MAX_REMOVALS: Spec = {"max_removals": {"type": "int"}}

SCOPE: Spec = {
    "kinds": {"type": "raw"},
    "regions": {"type": "raw"},
    "accounts": {"type": "raw"},
    "organization": {"type": "raw"},
    "access_role": {"type": "str"},
    "external_id": {"type": "str", "no_log": True},
}

# For the modules that take a scope as their own options. botocore keeps ten connections for a client.
SCOPE_AND_PARALLEL: Spec = {**SCOPE, "parallel": {"type": "int", "default": 10}}

LOCK: Spec = {
    "lock": {
        "type": "dict",
        "apply_defaults": True,
        "options": {
            "backend": {"type": "str", "choices": list(BACKENDS)},
            "table": {"type": "str"},
            "bucket": {"type": "str"},
            "prefix": {"type": "str"},
            "path": {"type": "path"},
            "region": {"type": "str"},
            "endpoint_url": {"type": "str"},
            "create": {"type": "bool", "default": True},
            "timeout": {"type": "float"},
            "lease": {"type": "float", "default": 60},
            "settle": {"type": "float"},
        },
    },
}

REFERENCE: Spec = {**RESOURCE, "inline_policy": {"type": "str"}}

# What every statement module takes, and policy_set takes as the defaults of its items.
ITEM_DEFAULTS: Spec = {**STATEMENT, **STATE, **GUARDS, **MAX_REMOVALS, **LOCK, **CONNECTION}


def _only_as_given(spec: Spec) -> Spec:
    """The spec without defaults, fallbacks and aliases. What an item leaves out stays None, and comes from the task."""
    kept = ("type", "elements", "choices", "no_log", "options")
    stripped = {}
    for name, option in spec.items():
        stripped[name] = {key: value for key, value in option.items() if key in kept}
    return stripped


ITEM: Spec = {
    **_only_as_given({**REFERENCE, **ITEM_DEFAULTS}),
    "lock": {"type": "dict", "options": _only_as_given(LOCK["lock"]["options"])},
    "attach": {"type": "raw"},
    "detach": {"type": "raw"},
}
del ITEM["debug_botocore_endpoint_logs"]

# An item of policy_revoke only names a policy, and how to connect to it.
POLICY_TO_VISIT: Spec = {name: ITEM[name] for name in (*REFERENCE, "assume_role", "region", "expected_account")}


def item_name(*numbers: int) -> str:
    unique = [str(each) for each in dict.fromkeys(numbers)]
    if len(unique) == 1:
        return f"Item {unique[0]} of policies"
    return f"Items {', '.join(unique[:-1])} and {unique[-1]} of policies"
