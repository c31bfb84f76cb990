#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: policy_search_info
short_description: Find every statement in an account that mentions an account, a role or other text
version_added: 1.1.0
author: sharedpolicy maintainers (!UNKNOWN)
description:
  - Reads every policy of the kinds that this collection can edit, several at a time. It writes nothing.
  - What it may not read is listed in RV(unreadable) and warned about. It is never taken for "no match".
  - It finds text, and not access. A statement for C(*) or a whole organisation does not mention an account.
options:
  mentions:
    description:
      - Account ids, ARNs or other text. A statement matches if it holds any of them, in any letter case.
      - An id or an ARN has to stand whole, so C(role/app) does not match C(role/app2).
    type: raw
    required: true
  kinds:
    description:
      - The kinds to search, by default all.
      - V(bucket), V(trust), V(inline), V(managed), V(scp) and V(rcp) are searched whatever O(regions) says.
      - The others are V(key), V(queue), V(topic), V(repository), V(secret), V(event_bus), V(logs_policy),
        V(logs_destination), V(permission_set), V(ecr_registry), V(glue_catalog) and V(vpc_endpoint).
    type: list
    elements: str
  regions:
    description: The regions to search, or V(all) for every one that is enabled. Defaults to O(region).
    type: list
    elements: str
attributes:
  check_mode:
    description: Gives the same result in check mode.
    support: full
  diff_mode:
    description: Changes nothing, so it has no diff.
    support: N/A
  idempotent:
    description: Changes nothing.
    support: full
extends_documentation_fragment:
  - sharedpolicy.aws.connection
"""

EXAMPLES = r"""
- name: Where is the account that has left still named?
  sharedpolicy.aws.policy_search_info:
    mentions: ["555566667777"]
    regions: [us-east-1, eu-west-1]
  register: found

- name: Nowhere, and nothing was hidden from us
  ansible.builtin.assert:
    that: found.matches == [] and found.unreadable == []
"""

RETURN = r"""
matches:
  description: One for each statement.
  returned: success
  type: list
  elements: dict
  contains:
    arn: &arn
      description: The ARN of the policy's holder. V(null) for a Logs resource policy and the ECR registry.
      type: str
    kind: &kind
      description: As in O(kinds).
      type: str
    name: &name
      description: The name of an inline policy or a Logs resource policy, or V(null).
      type: str
    region: &region
      description: V(null) for the kinds that are not searched by region.
      type: str
    policy:
      description: The options that name this policy, for M(sharedpolicy.aws.policy_set) and the other modules.
      type: dict
      version_added: 1.2.0
    sid:
      description: V(null) if the statement has none.
      type: str
    statement:
      description: As AWS stores it.
      type: dict
    mentions:
      description: Which of O(mentions) it holds.
      type: list
      elements: str
unreadable:
  description: The policies that could not be read. With no ARN, it can be the whole list of a kind in a region.
  returned: success
  type: list
  elements: dict
  contains:
    arn: *arn
    kind: *kind
    name: *name
    region: *region
    reason:
      description: The error.
      type: str
searched:
  description: How many policies were read.
  returned: success
  type: int
regions:
  description: The regions that were searched.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._tasks.options import CONNECTION
from ..module_utils._tasks.search import search
from ..module_utils._tasks.task import Task

TASK = Task(
    {
        "mentions": {"type": "raw", "required": True},
        "kinds": {"type": "list", "elements": "str"},
        "regions": {"type": "list", "elements": "str"},
        **CONNECTION,
    },
    search,
)


def main() -> None:
    TASK.run_as_module()


if __name__ == "__main__":
    main()
