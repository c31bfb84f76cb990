# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: same_policy
short_description: Tell whether two AWS policies or statements say the same
version_added: 1.0.0
author: sharedpolicy maintainers (!UNKNOWN)
description:
  - Compares two policy documents, or two statements, by the rules that the statement modules use.
  - Spelling that AWS changes does not count, such as brackets round one value, the order of lists,
    or an account id in place of its root ARN. Where equality is uncertain, the answer is false.
  - In documents, the order of statements does not count. C(Id) and C(Version) do, and no C(Version) means 2008-10-17.
positional: other
options:
  _input:
    description:
      - A document, a statement or a list of statements, as data or JSON text. V(null) means no policy.
      - The output of a command such as C(aws s3api get-bucket-policy) is unwrapped. Anything else is an error.
    type: raw
    required: true
  other:
    description: What to compare it with, of the same kind.
    type: raw
    required: true
  partition:
    description: The partition in which a bare account id stands for its root ARN.
    type: str
    default: aws
  service:
    description: The policy's service. With V(s3), the principals C("*") and C({AWS:"*"}) are the same.
    type: str
"""

EXAMPLES = r"""
- name: Check that a respelled statement still says what we wrote
  ansible.builtin.assert:
    that: ours is sharedpolicy.aws.same_policy(stored, service='s3')
  vars:
    ours: {Effect: Allow, Principal: {AWS: ["111122223333"]}, Action: [s3:GetObject], Resource: "*"}
    stored: {Effect: Allow, Principal: {AWS: "arn:aws:iam::111122223333:root"}, Action: s3:getobject, Resource: "*"}
"""

RETURN = r"""
_value:
  description: Whether the two say the same.
  type: bool
"""

from collections.abc import Callable

from ansible.errors import AnsibleError

from ..module_utils._errors import TaskError
from ..module_utils._policy.canonical import Canon
from ..module_utils._policy.given import any_policy


def same_policy(value: object, other: object, partition: str = "aws", service: str | None = None) -> bool:
    try:
        left_is_document, left = any_policy(value, "The left side")
        right_is_document, right = any_policy(other, "The right side")
    except TaskError as error:
        raise AnsibleError(f"same_policy: {error}") from None
    if left and right and left_is_document != right_is_document:
        raise AnsibleError("same_policy: one side is a document and the other is not. Pass the document's Statement.")
    canon = Canon(partition, (service or "").lower())
    return canon.fingerprint(left) == canon.fingerprint(right)


class TestModule:
    def tests(self) -> dict[str, Callable[..., bool]]:
        return {"same_policy": same_policy}
