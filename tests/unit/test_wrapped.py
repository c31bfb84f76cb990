"""A policy inside the output of a command or a module."""

import json

import pytest
from ansible.errors import AnsibleError

from ansible_collections.sharedpolicy.aws.plugins.filter.access_diff import access_diff
from ansible_collections.sharedpolicy.aws.plugins.module_utils._errors import TaskError
from ansible_collections.sharedpolicy.aws.plugins.test.same_policy import same_policy
from tests.support.world import document, grant
from tests.unit.editing import plan

POLICY = document(grant("Ours", Condition={"StringEquals": {"aws:PrincipalTag/team": ["a", "b"]}}))
TEXT = json.dumps(POLICY)
OUTPUTS = {
    "get-bucket-policy": {"Policy": TEXT},
    "get-bucket-policy --query Policy": json.dumps(TEXT),
    "get-key-policy": {"Policy": TEXT, "PolicyName": "default"},
    "get-policy-version": {"PolicyVersion": {"Document": POLICY, "VersionId": "v2", "IsDefaultVersion": True}},
    "get-role": {"Role": {"RoleName": "a", "AssumeRolePolicyDocument": POLICY}},
    "get-role-policy": {"RoleName": "a", "PolicyName": "b", "PolicyDocument": POLICY},
    "get-queue-attributes": {"Attributes": {"Policy": TEXT, "RedrivePolicy": "{}"}},
    "get-repository-policy": {"repositoryName": "a", "policyText": TEXT},
    "get-resource-policy": {"Name": "a", "ResourcePolicy": TEXT},
    "describe-policy": {"Policy": {"PolicySummary": {"Id": "p-1"}, "Content": TEXT}},
    "describe-vpc-endpoints": {"VpcEndpoints": [{"VpcEndpointId": "vpce-1", "PolicyDocument": TEXT}]},
    "s3_bucket": {"changed": False, "name": "a", "policy": POLICY},
    "iam_role": {
        "iam_role": {"assume_role_policy_document": {"statement": []}, "assume_role_policy_document_raw": POLICY}
    },
}


@pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)
@pytest.mark.parametrize("as_text", [False, True])
def test_the_policy_is_found(output, as_text):
    given = json.dumps(output) if as_text and not isinstance(output, str) else output
    assert plan(None, statements=given).after == POLICY
    assert same_policy(given, POLICY)
    assert access_diff(None, given) == access_diff(None, POLICY)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"Attributes": {"DelaySeconds": "0"}}, "DelaySeconds"),
        ({"Policy": {"PolicyName": "a", "DefaultVersionId": "v1"}}, "PolicyName"),
        ({"changed": False, "stdout": TEXT}, "changed"),
        ({"Version": "2012-10-17"}, "Statement"),
        ({"version": "2012-10-17", "statement": [{"effect": "Allow"}]}, "Statement|Version"),
        ([{"Policy": TEXT}], "Policy"),
        ({"policy": None}, "its policy is empty"),
        ({"VpcEndpoints": [{"PolicyDocument": TEXT}] * 2}, "lists 2 items"),
        ({"Policy": TEXT, "PolicyDocument": TEXT}, "any of Policy, PolicyDocument"),
        ("files/policy.json", "lookup"),
        ("policy.json.j2", "lookup"),
    ],
)
def test_anything_else_fails(given, cause):
    with pytest.raises(TaskError, match=cause):
        plan(None, statements=given)
    with pytest.raises(AnsibleError, match=cause):
        access_diff(None, given)
    with pytest.raises(AnsibleError, match=cause):
        same_policy(given, given)


def test_an_empty_mapping_is_no_policy():
    assert access_diff({}, POLICY) == access_diff(None, POLICY)
