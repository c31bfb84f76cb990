#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: account_onboarding_step
short_description: One task of the role account_onboarding
version_added: 1.1.0
author: sharedpolicy maintainers (!UNKNOWN)
description:
  - Private to the role C(sharedpolicy.aws.account_onboarding). Use the role, since these options can change in any
    release.
options:
  step:
    description: V(plan) comes first and writes nothing. Then each central policy, the accounts, and the report.
    type: str
    required: true
    choices: [plan, event_bus, log_bucket, kms_key, topic, central_role, accounts, report]
  answers:
    description: The role's variables, without their prefix.
    type: dict
    required: true
  earlier:
    description: The RV(outcome) of each earlier step, by its name.
    type: dict
    default: {}
  unplanned:
    description: The central policies that V(plan) leaves out, as they have other connection options.
    type: list
    elements: str
    default: []
  external_id:
    description: The external id for entering the accounts. The steps for the central policies only mask it.
    type: str
  wait:
    description: Return only once a read shows the change.
    type: bool
    default: true
  wait_timeout:
    description: Seconds to wait for that.
    type: int
    default: 120
attributes:
  check_mode:
    description: Predicts the result with read-only credentials.
    support: full
  diff_mode:
    description: Shows the values that come and go.
    support: full
  idempotent:
    description: Changes only what is not yet as asked.
    support: full
extends_documentation_fragment:
  - sharedpolicy.aws.guards
  - sharedpolicy.aws.lock
  - sharedpolicy.aws.connection
"""

EXAMPLES = r"""
- name: Use the role
  ansible.builtin.include_role:
    name: sharedpolicy.aws.account_onboarding
  vars:
    account_onboarding_accounts: ["111122223333", "012345670123"]
    account_onboarding_log_bucket: example-logs
"""

RETURN = r"""
outcome:
  description: What later steps need to know.
  returned: except by the step V(report)
  type: dict
has_work:
  description: For each step between V(plan) and V(report), whether it has to run.
  returned: by the step V(plan)
  type: list
  elements: bool
change_ids:
  description: What the role publishes as C(account_onboarding_change_ids).
  returned: by the step V(report)
  type: list
  elements: str
accounts:
  description: What the role publishes as C(account_onboarding).
  returned: by the step V(report)
  type: dict
summary:
  description: What the role publishes as C(account_onboarding_summary).
  returned: by the step V(report)
  type: dict
"""

from ..module_utils._onboarding.report import IDS_AND_NAMES
from ..module_utils._tasks.onboarding.steps import STEPS, perform_step
from ..module_utils._tasks.options import CONNECTION, GUARDS, LOCK, WAIT
from ..module_utils._tasks.task import Task

TASK = Task(
    {
        "step": {"type": "str", "required": True, "choices": list(STEPS)},
        "answers": {"type": "dict", "required": True},
        "earlier": {"type": "dict", "default": {}},
        "unplanned": {"type": "list", "elements": "str", "default": []},
        "external_id": {"type": "str", "no_log": True},
        **GUARDS,
        **WAIT,
        **LOCK,
        **CONNECTION,
    },
    perform_step,
    handed_on=IDS_AND_NAMES,
)


def main() -> None:
    TASK.run_as_module()


if __name__ == "__main__":
    main()
