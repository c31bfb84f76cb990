"""Reads the options of a scope."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._accounts.reader import read_accounts
from .._aws.organizations import organization_units
from .._errors import TaskError, errors_start_with, listing, suggest
from .._kinds.all_kinds import KINDS
from .._kinds.target import Target
from .._policy.text import NO, trimmed
from .._policy.typed_lists import phrases_in, words_in
from .._run.scope import ALL_REGIONS, Scope
from .._runtime import Runtime

_USUAL_ACCESS_ROLE = "OrganizationAccountAccessRole"


def parse_scope(options: Mapping[str, Any], runtime: Runtime, usual_regions: list[str] | None = None) -> Scope:
    """An option that is empty is refused, as the default in its place would be another scope."""
    accounts = None if options.get("accounts") is None else _accounts(options["accounts"], runtime)
    units = None if options.get("organization") is None else organization_units(options["organization"])
    if options.get("organization") is not None and units is None and trimmed(options["organization"]).lower() not in NO:
        raise TaskError("organization is empty. Check its variable. For the whole organisation, write true.")
    if accounts and units is not None:
        raise TaskError("accounts and organization exclude each other. Keep one.")
    access_role = (options.get("access_role") or _USUAL_ACCESS_ROLE).strip().strip("/")
    if not re.fullmatch(r"[\w+=,.@/-]+", access_role, re.ASCII):
        raise TaskError(f"access_role is {access_role!r}. Give the name of a role in each account, with its path.")
    kinds, regions = _names(options, "kinds"), _names(options, "regions")
    if regions and regions != ALL_REGIONS:
        for region in regions:
            if not re.fullmatch("[a-z]+(-[a-z]+)+-[0-9]+", region):
                raise TaskError(f"regions has {region!r}. Give names such as eu-west-1, or only all.")
    chosen = list(map(_kind, kinds)) if kinds else None
    return Scope(chosen, regions or usual_regions, accounts, units, access_role, options.get("external_id"))


def _accounts(value: object, runtime: Runtime) -> list[str]:
    with errors_start_with("accounts is wrong. "):
        found = read_accounts(value, {}, present=True)
    for warning in found.warnings:
        runtime.warn(warning)
    if not found.ids:
        raise TaskError("accounts is empty, so nothing would be searched. Check its variable, or leave it out.")
    return found.ids


def _names(options: Mapping[str, Any], name: str) -> list[str] | None:
    read = phrases_in if name == "kinds" else words_in
    words = [each.lower() for each in read(options[name], name)]
    if not words and options[name] is not None:
        raise TaskError(f"{name} is empty, so nothing would be searched. Check its variable, or leave it out.")
    return list(dict.fromkeys(words)) or None


def _kind(word: str) -> type[Target]:
    name = re.sub("[- ]", "_", word)
    if name not in KINDS:
        raise TaskError(f"kinds has {name!r}.{suggest(name, KINDS)} The kinds are {listing(KINDS)}.")
    return KINDS[name]
