"""The argument specs that the modules share. plugins/doc_fragments documents them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import env_fallback
from ansible.module_utils.errors import AnsibleFallbackNotFound

from .._aws.connection import from_environment
from .._findings.guards import OPTIONS as GUARD_OPTIONS
from .._locking.settings import BACKENDS
from .._policy.edit import ON_CONFLICT, STATES

Spec = dict[str, dict[str, Any]]


def _not_empty(option: str) -> str:
    value = from_environment(option)
    if value is None:
        raise AnsibleFallbackNotFound
    return value


def _connection_option(option: str, *aliases: str, **more: object) -> Spec:
    return {option: {"type": "str", "aliases": list(aliases), "fallback": (_not_empty, [option]), **more}}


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
    "on_conflict": {"type": "str", "choices": list(ON_CONFLICT), "default": "replace"},
    "merge": {"type": "list", "elements": "str"},
    "owner": {"type": "str"},
    "exclusive": {"type": "bool", "default": False},
    "replaces": {"type": "raw"},
}

GUARDS: Spec = {name: {"type": "raw"} for name in GUARD_OPTIONS}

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


def wait_timeout(params: Mapping[str, Any]) -> float | None:
    """None if the task does not wait."""
    return params["wait_timeout"] if params["wait"] else None
