"""What the checks refuse in a task that sets no option, and the everyday jobs next to it that they let through."""

import json

import pytest

from tests.support import world
from tests.support.kinds import KINDS, permission_set, vpc_endpoint
from tests.support.standin import ACCOUNT
from tests.support.standin.organizations import ORGANIZATION
from tests.support.world import grant

B = f"arn:aws:s3:::{world.BUCKET}"
GITHUB = "token.actions.githubusercontent.com"
INVALID = ["invalid_action", "invalid_resource"]
EVERYTHING = {"Sid": "Ours", "Effect": "Deny", "Action": "*", "Resource": "*"}
OTHER_DENY = {**EVERYTHING, "Sid": "Theirs", "Action": "organizations:LeaveOrganization"}


def rules(result):
    return [each["rule"] for each in result["findings"]]


def refused(aws, run, holder, rule, **task):
    """The message of a task that fails before it writes, and passes once it accepts `rule`."""
    result = run.attempt(holder, **task)
    assert (result.get("failed"), rule in rules(result), aws.writes()) == (True, True, [])
    run(holder, accept=rule, check=True, **task)
    return result["msg"]


def only_if(operator, key, values):
    return {"Condition": {operator: {key: values}}}


def without(statement, *names):
    return {name: value for name, value in statement.items() if name not in names}


def all_but(action, **changes):
    return {**without(EVERYTHING, "Action"), "NotAction": action, **changes}


def for_everyone(action, **changes):
    return {**EVERYTHING, "Principal": "*", "Action": action, **changes}


@pytest.mark.parametrize(
    ("kind", "statement", "phrase"),
    [
        ("scp", EVERYTHING, "denies everything to everyone"),
        ("scp", {**EVERYTHING, **only_if("NotIpAddress", "aws:SourceIp", "10.0.0.0/8")}, "exempts no request"),
        ("scp", all_but("iam:*", **only_if("StringNotEquals", "aws:RequestedRegon", "eu-west-1")), "its NotAction"),
        ("rcp", for_everyone(["s3:*", "sqs:SendMessage"]), "denies s3:* to everyone"),
        ("rcp", for_everyone("sts:*", **only_if("StringNotEquals", "aws:PrincipleOrgID", ORGANIZATION)), "sts:*"),
    ],
)
def test_denying_everything_to_everyone(aws, run, kind, statement, phrase):
    policy = KINDS[kind].create(aws).put({**OTHER_DENY, "Principal": "*"} if kind == "rcp" else OTHER_DENY)
    assert phrase in refused(aws, run, policy, "lockout", statement=statement)


@pytest.mark.parametrize(
    ("kind", "statement"),
    [
        ("scp", {**EVERYTHING, "Action": "bedrock:*"}),
        ("scp", all_but(["s3:*", "ec2:*"])),
        ("scp", all_but("iam:*", **only_if("StringNotEquals", "aws:RequestedRegion", "eu-west-1"))),
        ("scp", {**EVERYTHING, **only_if("ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:root")}),
        ("scp", {**EVERYTHING, **only_if("StringNotEquals", "aws:ResourceOrgID", "${aws:PrincipalOrgID}")}),
        ("rcp", for_everyone("s3:*", **only_if("BoolIfExists", "aws:SecureTransport", False))),
        ("rcp", for_everyone("s3:*", **only_if("StringNotEqualsIfExists", "aws:PrincipalOrgID", ORGANIZATION))),
        ("rcp", for_everyone("s3:DeleteBucket")),
    ],
)
def test_usual_guardrails(aws, run, kind, statement):
    policy = KINDS[kind].create(aws).put({**OTHER_DENY, "Principal": "*"} if kind == "rcp" else OTHER_DENY)
    assert run(policy, statement=statement)["findings"] == []


def test_an_scp_that_already_denies_everything_can_be_edited(aws, run):
    scp = KINDS["scp"].create(aws).put({**EVERYTHING, "Sid": "Suspended"})
    assert run(scp, statement=OTHER_DENY)["findings"] == []


def test_the_last_allow_of_an_scp(aws, run):
    scp = KINDS["scp"].create(aws).put(OTHER_DENY, {**EVERYTHING, "Effect": "Allow"})
    assert "FullAWSAccess" in refused(aws, run, scp, "possible_lockout", sid="Ours", state="absent")


def test_the_last_allow_of_an_scp_becomes_a_deny(aws, run):
    scp = KINDS["scp"].create(aws).put({**OTHER_DENY, "Effect": "Allow"})
    assert "'Theirs', the policy allows nothing" in refused(aws, run, scp, "possible_lockout", statement=OTHER_DENY)


def test_an_endpoint_that_lets_nothing_through(aws, run):
    endpoint = KINDS["vpc_endpoint"].create(aws, statement=vpc_endpoint.DEFAULT)
    assert "denies s3:* to everyone" in refused(aws, run, endpoint, "lockout", statement=for_everyone("s3:*"))
    endpoint.put(for_everyone("s3:GetObject", Effect="Allow"), for_everyone("s3:DeleteObject", Sid="Theirs"))
    assert "no request gets through" in refused(aws, run, endpoint, "lockout", sid="Ours", state="absent")


@pytest.mark.parametrize(("accepted", "left"), [("no_subject", "lets anyone"), ("anyone", "every identity")])
def test_accepting_one_rule_hides_no_other(aws, run, accepted, left):
    principal = {"AWS": "*", "Federated": f"arn:aws:iam::{ACCOUNT}:oidc-provider/{GITHUB}"}
    task = {"statement": {"Sid": "Ours", "Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole*"}}
    result = run.attempt(world.role(aws), accept=accepted, **task)
    assert {"anyone", "no_subject"} <= set(rules(result))
    assert left in result["msg"].splitlines()[0]


OWN_SIDE = [
    only_if("StringEquals", "aws:ResourceOrgID", "${aws:PrincipalOrgID}"),
    only_if("StringEquals", "aws:PrincipalOrgID", "${aws:ResourceOrgID}"),
    only_if("StringEquals", "aws:SourceAccount", "${aws:ResourceAccount}"),
    only_if("ForAnyValue:StringLike", "aws:PrincipalOrgPaths", "${aws:ResourceOrgID}/*"),
    only_if("ArnLike", "aws:PrincipalArn", "arn:aws:iam::${aws:ResourceAccount}:role/app-*"),
]


def publishing(topic, condition):
    return grant("Ours", Principal={"AWS": "*"}, Action="sns:Publish", Resource=topic.arn, **condition)


@pytest.mark.parametrize("condition", OWN_SIDE)
def test_the_resources_own_side_is_public_only_in_a_bucket(aws, run, bucket, condition):
    topic = world.topic(aws)
    trust = {**world.EC2_TRUST, "Sid": "Ours", "Principal": {"AWS": "*"}, **condition}
    assert run(world.role(aws), statement=trust, check=True)["findings"] == []
    assert run(topic, statement=publishing(topic, condition), check=True)["findings"] == []
    assert "AWS calls it public" in run.fails(bucket, statement=grant("Ours", Principal="*", **condition))


@pytest.mark.parametrize(
    "condition",
    [
        only_if("StringEqualsIfExists", "aws:PrincipalOrgID", "${aws:ResourceOrgID}"),
        only_if("StringEquals", "aws:ResourceOrgID", f"${{aws:PrincipalOrgID, '{ORGANIZATION}'}}"),
        only_if("ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:role/${aws:ResourceAccount}"),
        only_if("ArnLike", "aws:SourceArn", "arn:aws:s3:*:*:example-*"),
    ],
)
def test_what_only_looks_like_a_limit(aws, run, condition):
    topic = world.topic(aws)
    assert "lets anyone" in refused(aws, run, topic, "anyone", statement=publishing(topic, condition))


def test_notifications_from_one_bucket(aws, run):
    topic, source = world.topic(aws), only_if("ArnLike", "aws:SourceArn", "arn:aws:s3:*:*:example-logs")
    assert "anyone" not in rules(run(topic, statement=publishing(topic, source)))


def test_an_id_in_place_of_the_variable_loosens_nothing(aws, run):
    topic, by_id = world.topic(aws), only_if("StringEquals", "aws:PrincipalOrgID", ORGANIZATION)
    for condition in (OWN_SIDE[0], by_id, OWN_SIDE[1]):
        assert run(topic, statement=publishing(topic, condition))["findings"] == []
    two = only_if("StringEquals", "aws:PrincipalOrgID", [ORGANIZATION, "o-another1234"])
    assert "loosens" in rules(run(topic, statement=publishing(topic, two)))


def on_the_bucket(**changes):
    return for_everyone("s3:DeleteObject", **{"Resource": f"{B}/*", **changes})


def test_a_perimeter_around_the_callers_own_organisation(aws, run, bucket):
    def perimeter(organization):
        return for_everyone("s3:*", Resource=B, **only_if("StringNotEquals", "aws:PrincipalOrgID", organization))

    assert "leaves" in refused(aws, run, bucket, "lockout", statement=perimeter("o-mistyped12"))
    assert run(bucket, statement=perimeter(ORGANIZATION), check=True)["findings"] == []
    aws.inject("organizations:DescribeOrganization", "AccessDeniedException", times=9)
    message = refused(aws, run, bucket, "possible_lockout", statement=perimeter(ORGANIZATION))
    assert "organizations:DescribeOrganization" in message


@pytest.mark.parametrize(
    "condition",
    [
        only_if("NumericGreaterThan", "s3:signatureAge", 600000),
        only_if("StringNotEquals", "s3:authType", "REST-HEADER"),
    ],
)
def test_a_deny_for_presigned_urls_locks_no_one_out(run, bucket, condition):
    assert run(bucket, statement=for_everyone("s3:*", Resource=[B, f"{B}/*"], **condition))["findings"] == []


NO_IAM = {**EVERYTHING, "Action": "iam:*"}


@pytest.mark.parametrize("through", ["user", "group", "role"])
def test_a_deny_in_a_managed_policy_that_the_caller_has(aws, run, through):
    iam, policy, keys = aws.client("iam"), world.managed(aws), {}
    world.entity(aws, "user", "tester")
    name = "tester" if through == "user" else world.entity(aws, through, "admins") and "admins"
    if through == "group":
        iam.add_user_to_group(GroupName=name, UserName="tester")
    if through == "role":
        keys = aws.add_caller(arn=f"arn:aws:sts::{ACCOUNT}:assumed-role/admins/ci")
    assert run(policy, statement=NO_IAM, check=True, **keys)["findings"] == []
    getattr(iam, f"attach_{through}_policy")(PolicyArn=policy.arn, **{f"{through.title()}Name": name})
    assert "without iam:CreatePolicyVersion" in refused(aws, run, policy, "lockout", statement=NO_IAM, **keys)


def test_a_managed_policy_whose_users_cannot_be_listed(aws, run):
    policy = world.managed(aws)
    aws.inject("iam:ListEntitiesForPolicy", "AccessDenied", 403, times=9)
    assert "iam:ListEntitiesForPolicy" in run.fails(policy, statement=NO_IAM)
    aws.requests.clear()
    run(policy, statement={**EVERYTHING, "Action": "sqs:*"})
    assert "iam:ListEntitiesForPolicy" not in aws.actions()


def test_a_deny_in_a_policy_of_the_callers_group(aws, run):
    world.entity(aws, "user", "tester")
    policy = world.inline(aws, "group", "admins")
    assert run(policy, statement=NO_IAM, check=True)["findings"] == []
    aws.client("iam").add_user_to_group(GroupName="admins", UserName="tester")
    assert "without iam:PutGroupPolicy" in refused(aws, run, policy, "lockout", statement=NO_IAM)


def test_a_deny_in_the_callers_permission_set(aws, run):
    def session(name):
        return aws.add_caller(arn=f"arn:aws:sts::{ACCOUNT}:assumed-role/AWSReservedSSO_{name}_0a1b2c3d/alex")

    policy, task = KINDS["permission_set"].create(aws), {"statement": {**EVERYTHING, "Action": "sso:*"}}
    assert run(policy, check=True, **task, **session(f"{permission_set.NAME}_Old"))["findings"] == []
    assert "without sso:Put" in refused(aws, run, policy, "lockout", **task, **session(permission_set.NAME))


def test_taking_away_the_callers_own_right_to_edit(aws, run):
    admin = {**NO_IAM, "Effect": "Allow"}
    own, other = (world.inline(aws, "user", name).put(admin, world.BASELINE) for name in ("tester", "other"))
    assert "another of its policies" in refused(aws, run, own, "possible_lockout", sid="Ours", state="absent")
    assert run(own, statement={**admin, "Action": "iam:*UserPolicy"})["findings"] == []
    assert run(other, sid="Ours", state="absent")["findings"] == []


def test_attaching_to_the_caller_and_detaching_from_it(aws, run):
    iam = aws.client("iam")
    for name in ("tester", "other"):
        world.entity(aws, "user", name)
    for name, effect in (("no-iam", "Deny"), ("admin", "Allow")):
        document = json.dumps(world.document({**NO_IAM, "Effect": effect}))
        arn = iam.create_policy(PolicyName=name, PolicyDocument=document)["Policy"]["Arn"]
    iam.attach_user_policy(UserName="tester", PolicyArn=arn)
    assert "without iam:DetachUserPolicy" in run.fails("iam_policy_attach", user="tester", policies=["no-iam"])
    assert "iam:AttachUserPolicy" in run.fails("iam_policy_attach", user="tester", policies=["admin"], state="absent")
    assert world.attached(aws, "user", "tester") == [arn]
    assert run("iam_policy_attach", user="other", policies=["no-iam"])["changed"]


@pytest.mark.parametrize(
    "changes",
    [
        {"Resource": f"{B}/{{{{ team }}}}/*"},
        {"Resource": f"{B}/{{% if a %}}a{{% endif %}}"},
        only_if("StringEquals", "aws:PrincipalTag/team", "{{ team | default({}) }}"),
        only_if("StringEquals", "aws:PrincipalTag/{{ tag }}", "blue"),
    ],
)
def test_jinja_that_was_not_rendered(aws, run, bucket, changes):
    assert "ansible.builtin.template" in refused(aws, run, bucket, "unrendered", statement=grant("Ours", **changes))
    bucket.put(grant("Ours", **changes))
    assert run(bucket, statement=grant("Ours", Action="s3:GetObject", **changes))["findings"] == []


@pytest.mark.parametrize("changes", [{"Resource": "{{ bucket_arn }}/*"}, {"Action": "{{ action }}"}])
def test_jinja_where_the_grammar_has_no_room_for_it(run, bucket, changes):
    assert "ansible.builtin.template" in run.fails(bucket, statement=grant("Ours", **changes))


@pytest.mark.parametrize("key", ["${aws:username}/${aws:userid}", "{account_id}", "{a}{b}"])
def test_other_braces_are_no_jinja(run, bucket, key):
    assert run(bucket, statement=grant("Ours", Resource=f"{B}/{key}/*"))["findings"] == []


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"Resource": B}, "does not apply to"),
        ({"Action": "s3:DeleteBucket"}, "does not apply to"),
        ({"Resource": f"{B}-old/*"}, "not this policy's own resource"),
        ({"Action": "sqs:DeleteQueue"}, "governs only s3"),
        ({"Action": "s3:DeleteObjects"}, "API call"),
        (only_if("Bool", "aws:SecureTransprot", False), "Did you mean 'aws:SecureTransport'?"),
        (only_if("Null", "aws:SourceAcount", False), "Did you mean 'aws:SourceAccount'?"),
        (only_if("Bool", "aws:SourceVpc", False), "Use Null"),
        (only_if("IpAddress", "aws:SourceIp", "10.0.0.0/8"), "aws:VpcSourceIp"),
        (only_if("StringEquals", "aws:SourceIp", "203.0.113.0/24"), "Use IpAddress"),
        (only_if("StringEquals", "aws:PrincipalArn", "arn:aws:iam::*:root"), "Use StringLike"),
        (only_if("ArnLike", "aws:PrincipalArn", f"arn:aws:sts::{ACCOUNT}:assumed-role/a/*"), "session's ARN"),
        (only_if("DateLessThan", "aws:CurrentTime", "2020-01-01T00:00:00Z"), "date has passed"),
        ({"Condition": {"Null": {"aws:SourceVpc": True}, "StringEquals": {"aws:SourceVpc": "vpc-1"}}}, "No request"),
    ],
)
def test_a_deny_that_can_never_match(aws, run, bucket, changes, phrase):
    task = {"statement": {**on_the_bucket(), **changes}}
    assert phrase in run.fails(bucket, accept=INVALID, **task).splitlines()[0]
    run(bucket, accept=[*INVALID, "useless_deny"], check=True, **task)


@pytest.mark.parametrize(
    "changes",
    [
        {"Resource": [B, f"{B}/*"]},
        {"Resource": f"{B}*"},
        {"Resource": [f"{B}-old/*", f"{B}/*"]},
        {"Action": ["s3:DeleteObjects", "s3:DeleteObject"]},
        {"Action": "s3:ObjectOwnerOverrideToBucketOwner"},
        {"Action": "s3:AnActionOfNextYear"},
        only_if("StringEquals", "aws:AKeyOfNextYear", "a"),
        only_if("BoolIfExists", "aws:SecureTransprot", False),
        only_if("IpAddress", "aws:SourceIp", ["10.0.0.0/8", "203.0.113.0/24"]),
        only_if("StringNotEquals", "aws:SourceVpc", "vpce-1"),
        only_if("DateGreaterThan", "aws:CurrentTime", "2020-01-01 00:00"),
        only_if("DateGreaterThan", "aws:CurrentTime", "2099-01-01T00:00:00Z"),
    ],
)
def test_a_deny_that_may_match(run, bucket, changes):
    assert "useless_deny" not in rules(
        run(bucket, statement={**on_the_bucket(), **changes}, accept=INVALID, check=True)
    )


def test_a_deny_that_can_never_match_in_other_kinds(aws, run):
    purge, decrypt = for_everyone("sqs:PurgeQueue"), for_everyone("kms:Decrypt")
    provider = {"Federated": f"arn:aws:iam::{ACCOUNT}:oidc-provider/{GITHUB}"}
    with_a_token = without(for_everyone("sts:AssumeRoleWithWebIdentity", Principal=provider), "Resource")
    queue, role = world.queue(aws), world.role(aws)
    for holder, statement, phrase in [
        (queue, without(purge, "Resource"), "no Resource"),
        (queue, {**purge, "Resource": "example-events"}, "not an ARN"),
        (world.key(aws), without(decrypt, "Resource"), "no Resource"),
        (role, {**with_a_token, "Action": "sts:AssumeRole"}, "Deny that action"),
        (role, {**with_a_token, **only_if("StringLike", f"https://{GITHUB}:sub", "repo:a/*")}, "No token carries"),
        (world.inline(aws, name="app"), {**EVERYTHING, "Action": "s3:GetObject", "Resource": B}, "does not apply"),
        (KINDS["scp"].create(aws), all_but("*"), "No request"),
    ]:
        assert phrase in refused(aws, run, holder, "useless_deny", statement=statement)


def test_an_edit_does_not_answer_for_a_deny_that_it_did_not_spoil(run, bucket):
    bucket.put(on_the_bucket(Resource=B))
    run(bucket, statement=grant("Other"))
    run(bucket, statement={**on_the_bucket(Resource=B), "Action": ["s3:DeleteObject", "s3:PutObject"]})
    bucket.put(on_the_bucket(Resource=[B, f"{B}/*"]))
    assert "useless_deny" not in rules(run.review(bucket, statement=on_the_bucket(Resource=B)))


def test_what_aws_refuses_another_server_may_take(aws, run, bucket):
    for_ceph = grant("Ours", Principal={"AWS": "arn:aws:iam:::user/backup"})
    from_the_lan = on_the_bucket(**only_if("IpAddress", "aws:SourceIp", "10.0.0.0/8"))
    assert "no account id" in refused(aws, run, bucket, "invalid_principal", statement=for_ceph)
    aws.inject("sts:GetCallerIdentity", "NotImplemented", times=99)
    elsewhere = {"check": True, **aws.add_caller()}
    assert run(bucket, statement=for_ceph, **elsewhere)["findings"] == []
    assert rules(run(bucket, statement=from_the_lan, **elsewhere)) == ["never_matches"]


def test_a_trust_policy_takes_only_the_actions_of_sts(aws, run):
    statement = {**world.EC2_TRUST, "Sid": "Ours", "Action": ["sts:AssumeRole", "s3:GetObject"]}
    assert "is refused" in refused(aws, run, world.role(aws), "invalid_action", statement=statement)
