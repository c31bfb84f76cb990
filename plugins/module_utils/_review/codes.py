"""Every code that a finding can have, with its rules, and which of them fail a task that sets no option."""

from __future__ import annotations

from dataclasses import dataclass

from .._policy.finding import Finding

# Any code that the access engine decides can also have the rule `undecided`.
UNDECIDED = "undecided"
# `refuse` takes these two as well: any gain of access, and the codes that are marked as risky below.
WIDER, RISKY = "wider", "risky"


@dataclass(frozen=True)
class Code:
    # Its rules, by what they do unless `refuse` or `accept` names them.
    refused: tuple[str, ...] = ()
    warned: tuple[str, ...] = ()
    is_risky: bool = False
    # Whether it can fail a task that changes nothing. Other codes then only warn.
    fails_without_a_change: bool = False

    @property
    def rules(self) -> tuple[str, ...]:
        return (*self.refused, *self.warned)


CODES = {
    "lockout": Code(refused=("lockout",), is_risky=True),
    "possible_lockout": Code(refused=("possible_lockout",)),
    "public": Code(refused=("anyone", "no_subject"), is_risky=True),
    "breaks_grant": Code(refused=("breaks_grant",), warned=("missing_header",), is_risky=True),
    "takeover": Code(
        refused=("unlike", "console_sid", "shared", "same_run", "other_region", "no_footprint"),
        fails_without_a_change=True,
    ),
    "mass_removal": Code(refused=("mass_removal",)),
    "near_miss": Code(refused=("near_miss",), fails_without_a_change=True),
    "revoked": Code(refused=("revoked",)),
    # Not about one change: `_run/left_behind.py` fails the task once the rest is done.
    "left_behind": Code(refused=("left_behind",)),
    "cut_off": Code(refused=("by_a_deny", "by_encryption", "trail", "unnamed_source")),
    "unprovisioned": Code(refused=("unprovisioned",)),
    "mistake": Code(
        refused=(
            "unrendered", "useless_deny", "invalid_action", "invalid_principal", "invalid_resource", "protected_role",
            "not_attachable", "over_quota",
        ),
        warned=(
            "unknown_action", "wrong_resource", "unknown_key", "wrong_key", "other_service", "other_resource",
            "wrong_operator", "never_matches", "deleted_principal", "too_many", "always_denied", "expired",
        ),
    ),
    "admin": Code(warned=("admin",), is_risky=True),
    "any_source": Code(warned=("any_source",), is_risky=True),
    "lifts_deny": Code(warned=("lifts_deny",), is_risky=True),
    "loosens": Code(warned=("loosens",), is_risky=True),
    "outside_account": Code(warned=("outside_account",), is_risky=True),
    "still_granted": Code(warned=("still_granted",)),
    "caution": Code(
        warned=(
            "spelling", "past_its_date", "stays", "for_everyone", "nearly_full", "of_this_kind", "log_delivery",
            "whole_organization", "layout_moves", "new_role",
        ),
    ),
}  # fmt: skip


def undecided(code: str, sid: str, doubt: str) -> Finding:
    """`doubt` is a sentence that says what may be so."""
    return Finding(code, UNDECIDED, sid, f"{doubt} That cannot be decided.")
