from tests.support import world
from tests.support.world import grant

STORY = """
- sharedpolicy.aws.s3_policy_statement:
    sid: Members
    merge: [Principal]
    replaces: Old
    edits:
      - statement: {Effect: Allow, Principal: {AWS: 222222222222}, Action: s3:GetObject, Resource: "*"}
      - statement: {Effect: Allow, Principal: {AWS: "012345670123"}, Action: s3:GetObject, Resource: "*"}
  register: r_joined
- sharedpolicy.aws.s3_policy_statement:
    sid: Members
    merge: [Principal]
    statement: {Effect: Allow, Principal: {AWS: "333333333333"}, Action: s3:GetObject, Resource: "*"}
  diff: true
- sharedpolicy.aws.s3_policy_statement: {edits: "{{ r_joined.undo }}"}
"""
DEFAULTS = """
hosts: localhost
module_defaults:
  sharedpolicy.aws.s3_policy_statement: {bucket: example-logs, owner: Payments}
"""


def test_undo_passes_through_a_register_and_keeps_a_later_member(aws, ansible):
    bucket = world.bucket(aws).put(grant("Old", Resource="arn:aws:s3:::example-logs/${aws:userid}/{{ 6 * 7 }}"))
    old = bucket.policy()["Statement"][0]
    run = ansible.play(STORY, head=DEFAULTS)
    members, restored = bucket.policy()["Statement"]
    assert (members["Sid"], restored) == ("MembersOwnedByPayments", old)
    assert members["Principal"] == {"AWS": "arn:aws:iam::333333333333:root"}
    for context in (
        "Effect: Allow",
        "(2 more, unchanged)",
        "+    arn:aws:iam::333333333333:root",
        "Action: s3:GetObject",
    ):
        assert context in run.output


LOOPS = """
- name: One owner and one policy, under two spellings
  sharedpolicy.aws.s3_policy_statement:
    bucket: "{{ item.bucket }}"
    owner: "{{ item.owner }}"
    exclusive: true
    statements: ["{{ ours | combine({'Sid': item.sid}) }}"]
  loop:
    - {bucket: example-logs, owner: Payments, sid: A}
    - {bucket: example-logs, owner: Data, sid: B}
    - {bucket: other-logs, owner: Data, sid: C}
    - {bucket: "arn:aws:s3:::example-logs", owner: payments, sid: D}
  register: r_loop
- name: Two inline policies of one role, each with a retry
  sharedpolicy.aws.iam_policy_statement:
    role: deployer
    inline_policy: "{{ item }}"
    owner: Data
    exclusive: true
    statements: [{Sid: "{{ item }}", Effect: Allow, Action: s3:GetObject, Resource: "*"}]
  loop: [One, Two]
  register: inline
  until: inline is not changed
  delay: 0
- name: Another task is no item of the first loop
  sharedpolicy.aws.s3_policy_statement: {bucket: other-logs, owner: Data, exclusive: true, statements: []}
"""


def test_only_a_loop_that_is_exclusive_twice_for_one_owner_and_policy_warns(aws, ansible):
    world.bucket(aws)
    world.bucket(aws, "other-logs")
    world.role(aws)
    run = ansible.play(LOOPS, variables={"ours": grant("", Resource="*")})
    (warning,) = [each for each in run.warnings if "items of this loop" in each]
    assert "the owner payments in the policy of bucket example-logs" in warning
    assert "exclusive_for" not in run.results["loop"]["results"][0]
