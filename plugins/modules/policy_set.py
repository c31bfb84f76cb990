#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: policy_set
short_description: Own your statements and attachments in many policies, with one plan
version_added: 1.2.0
author: sharedpolicy maintainers (!UNKNOWN)
description:
  - Takes a list of policies, of any kind and in any account, and what you want in each.
  - It plans and reviews all of them first. If one is refused, missing or too large, nothing is written.
  - AWS has no transaction across policies. If a write fails midway, no further one starts, RV(changes) says which
    were made, and a rerun finishes the rest.
  - Every option of the statement modules can be set for the task, where it is the default of all items.
  - It attaches before it detaches, and prunes last. If the playbook is cancelled, the writes that have started finish
    first.
options:
  policies:
    description:
      - Each item names a policy, and has the options of a statement module, or O(policies[].attach) or
        O(policies[].detach). An item that needs no option of its own can be the ARN alone.
      - Items for the same policy become one write, however they name it, under the strictest of their guards.
      - It also takes the RV(undo) of an earlier task.
    type: list
    elements: dict
    required: true
    suboptions:
      arn:
        description:
          - The bucket, key, queue, role or other resource. With statements, a role's ARN means its trust policy.
        type: str
      inline_policy:
        description:
          - The name of an inline policy of the role, user or group in O(policies[].arn).
        type: str
      logs_policy:
        description:
          - The name of a CloudWatch Logs resource policy, in place of O(policies[].arn).
        type: str
      ecr_registry:
        description:
          - The policy of the ECR registry, in place of O(policies[].arn).
        type: bool
      attach:
        description:
          - Managed policies for the role, user or group, by name or ARN. With O(state=absent) they are detached.
        type: raw
      detach:
        description:
          - Managed policies that it must not have. Taking one out of O(policies[].attach) detaches it only with
            O(prune).
        type: raw
      sid: {description: As O(sid)., type: str}
      statement: {description: As O(statement)., type: raw}
      statements: {description: As O(statements)., type: raw}
      edits: {description: As O(edits)., type: raw}
      owner: {description: As O(owner)., type: str}
      exclusive: {description: As O(exclusive)., type: bool}
      replaces: {description: As O(replaces)., type: raw}
      adopt: {description: As O(adopt)., type: str, choices: [equal, covered]}
      expires: {description: As O(expires)., type: raw}
      state: {description: As O(state)., type: str, choices: [present, absent]}
      on_conflict: {description: As O(on_conflict)., type: str, choices: [replace, fail, update]}
      merge: {description: As O(merge)., type: raw}
      assume_created: {description: As O(assume_created)., type: bool}
      wait: {description: As O(wait)., type: bool}
      wait_timeout: {description: As O(wait_timeout)., type: int}
      refuse: {description: Adds to O(refuse)., type: raw}
      accept: {description: As O(accept)., type: raw}
      trusted: {description: As O(trusted)., type: raw}
      approved: {description: As O(approved)., type: raw}
      max_removals: {description: As O(max_removals)., type: int}
      region: {description: As O(region)., type: str}
      expected_account: {description: As O(expected_account)., type: str}
      profile: {description: As O(profile)., type: str}
      access_key: {description: As O(access_key)., type: str}
      secret_key: {description: As O(secret_key)., type: str}
      session_token: {description: As O(session_token)., type: str}
      endpoint_url: {description: As O(endpoint_url)., type: str}
      aws_ca_bundle: {description: As O(aws_ca_bundle)., type: path}
      validate_certs: {description: As O(validate_certs)., type: bool}
      aws_config: {description: As O(aws_config)., type: dict}
      assume_role:
        description:
          - As O(assume_role), or the ARN alone. It replaces the task's role, and is assumed with the task's own
            credentials.
        type: dict
        suboptions:
          arn: {description: As O(assume_role.arn)., type: str, required: true}
          external_id: {description: As O(assume_role.external_id)., type: str}
          session_name: {description: As O(assume_role.session_name)., type: str, default: sharedpolicy}
      lock:
        description:
          - Settings that are merged into O(lock) for this item. If they name another store, that store is used.
        type: dict
        suboptions:
          backend: {description: As O(lock.backend)., type: str, choices: [dynamodb, s3, file, none]}
          table: {description: As O(lock.table)., type: str}
          bucket: {description: As O(lock.bucket)., type: str}
          prefix: {description: As O(lock.prefix)., type: str}
          path: {description: As O(lock.path)., type: path}
          region: {description: As O(lock.region)., type: str}
          endpoint_url: {description: As O(lock.endpoint_url)., type: str}
          create: {description: As O(lock.create)., type: bool}
          timeout: {description: As O(lock.timeout)., type: float}
          lease: {description: As O(lock.lease)., type: float}
          settle: {description: As O(lock.settle)., type: float}
  prune:
    description:
      - Also take back what O(owner) no longer lists, which is its statements in other policies and the managed
        policies that it attached itself. It needs O(exclusive).
      - The lock store keeps a footprint of what the task has listed. What is dropped from the list is taken back
        wherever it is. If that cannot be done, the task fails as C(left_behind) after doing the rest.
      - It also searches a scope. Give V(true) for the caller's account and region.
      - A policy that is in another playbook's footprint is left alone. Pruning one that is in no footprint is refused
        as a C(takeover), unless O(accept) has V(no_footprint).
      - With an empty O(policies), it removes all of the owner's statements from the scope, and takes back the
        footprints that it finds there.
      - If a policy in the scope cannot be read, the task fails and writes nothing.
      - The footprint holds no key, external id or endpoint. If a dropped item had its own, and cannot be reached with
        the task's, list it once more with O(state=absent).
      - A statement that is the last one of a dropped policy that cannot be empty is C(left_behind). AWS's lists lag, so
        the search can miss a resource that is seconds old.
      - With O(lock.backend=none) there is no footprint, so it detaches nothing and needs V(no_footprint).
    type: dict
    suboptions:
      kinds:
        description:
          - The kinds of policy, as in M(sharedpolicy.aws.policy_search_info).
          - The default is all of them. A member account then skips SCPs, RCPs and permission sets if it is denied
            access to them.
        type: raw
      regions:
        description:
          - The regions, or V(all) for every one that is enabled. Defaults to O(region).
          - A list limits buckets too. Without one, the buckets of every region are pruned.
          - IAM policies, SCPs and RCPs have no region. With a list here and an empty O(policies), pruning one is
            refused as a C(takeover).
        type: raw
      accounts:
        description: The ids of the accounts. Defaults to the caller's.
        type: raw
      organization:
        description:
          - In place of O(prune.accounts), V(true) for all active accounts of the organisation, or the ids of
            organisational units.
          - It needs botocore 1.40.27.
        type: raw
      access_role:
        description:
          - The name of the role to assume in each account but the caller's, with its path if it has one.
          - Defaults to V(OrganizationAccountAccessRole).
        type: str
      external_id:
        description: The external id that O(prune.access_role) asks for.
        type: str
  parallel:
    description: How many policies or accounts are worked on at once, from 1 to 64.
    type: int
    default: 8
extends_documentation_fragment:
  - sharedpolicy.aws.statement
  - sharedpolicy.aws.guards
  - sharedpolicy.aws.lock
  - sharedpolicy.aws.connection
seealso:
  - module: sharedpolicy.aws.s3_policy_statement
  - module: sharedpolicy.aws.iam_policy_attach
"""

EXAMPLES = r"""
- name: Everything that Payments has in shared policies
  sharedpolicy.aws.policy_set:
    owner: Payments
    exclusive: true
    prune: {regions: [us-east-1], kinds: [bucket, queue]}
    policies:
      - arn: arn:aws:s3:::example-logs
        statements:
          - Sid: Reads
            Effect: Allow
            Principal: {AWS: "111122223333"}
            Action: s3:GetObject
            Resource: arn:aws:s3:::example-logs/payments/*
      - arn: arn:aws:sqs:us-east-1:123456789012:example-events
        statements:
          - Sid: Sends
            Effect: Allow
            Principal: {AWS: "111122223333"}
            Action: sqs:SendMessage
            Resource: arn:aws:sqs:us-east-1:123456789012:example-events
      - arn: arn:aws:iam::123456789012:role/deployer
        attach: [SecurityAudit]
  register: payments

- name: Take that back
  sharedpolicy.aws.policy_set:
    policies: "{{ payments.undo }}"

- name: Remove all that a retired team has in the account's buckets
  sharedpolicy.aws.policy_set:
    owner: RetiredTeam
    exclusive: true
    prune: {kinds: [bucket]}
    policies: []
    accept: [mass_removal]  # or the empty list is taken for a mistake
"""

RETURN = r"""
changes:
  description: One record for each write, attachment or provisioning. A policy that is already as asked has none.
  returned: success, or when the task fails after it has planned
  type: list
  elements: dict
  contains:
    type:
      description: What changes. V(provisioning) means that a permission set needed no write, but was rolled out to
        accounts that were behind.
      type: str
      choices: [policy, attachment, provisioning]
    arn:
      description: The resource, or for an attachment the role, user or group. V(null) if the policy has no ARN.
      type: str
    policy:
      description: The options that name this policy in an item, such as C(arn) and C(inline_policy).
      type: dict
    added:
      description: The Sids of the new statements, or the ARN of the managed policy that is attached.
      type: list
      elements: str
    updated:
      description: The Sids of the statements that were replaced, or whose merged values changed.
      type: list
      elements: str
    removed:
      description: The Sids of the statements that go, or the ARN of the managed policy that is detached.
      type: list
      elements: str
    access:
      description: Who gains and loses access, as in M(sharedpolicy.aws.s3_policy_statement).
      type: dict
    findings:
      description: The risks and mistakes that this change brings in, each with C(code), C(rule), C(sid) and C(message).
      type: list
      elements: dict
    change_id:
      description: A digest of this change, for O(approved). A statement module gives the same one.
      type: str
    done:
      description: Whether it was made. V(false) in check mode, and V(null) if AWS did not say.
      type: bool
change_ids:
  description: The id of every change, to give as O(approved).
  returned: success, or when the task fails after it has planned
  type: list
  elements: str
undo:
  description:
    - Given as O(policies), takes back the changes that were made, and leaves later changes by others alone.
    - It holds no secret, so an item that had its own keys or external id needs them again.
  returned: success, or when the task fails after it has planned
  type: list
  elements: dict
"""

from ..module_utils._options.specs import ITEM, ITEM_DEFAULTS, SCOPE
from ..module_utils._set.task import apply_set
from ..module_utils._tasks.task import Task

TASK = Task(
    {
        "policies": {"type": "list", "elements": "dict", "required": True, "options": ITEM},
        "prune": {"type": "dict", "options": SCOPE},
        "parallel": {"type": "int", "default": 8},
        **ITEM_DEFAULTS,
    },
    apply_set,
    writes=True,
)


def main() -> None:
    TASK.run_as_module()


if __name__ == "__main__":
    main()
