"""For each kind, a new holder in the account under test, and the elements that keep a statement inside that account."""

import json
from functools import partial

from botocore.exceptions import ClientError

from tests.support import world
from tests.support.kinds import KINDS, control_policies
from tests.support.kinds.table import SCHEMA
from tests.support.world import Holder, by_arn

from .account import DENIED, Unsupported, is_among, unless_gone

# They affect a whole account or organisation, leave something behind or cost more, so they run only when named.
ONLY_WHEN_NAMED = {
    "key": "KMS keys, which stay for 7 days pending deletion (under $0.10 in all)",
    "logs_policy": "one of the region's ten Logs resource policies",
    "logs_destination": "Logs destinations, each with a role and a Kinesis stream (about $0.25 in all)",
    "scp": "SCPs in the organisation, attached to nothing",
    "rcp": "RCPs in the organisation, attached to nothing",
    "permission_set": "permission sets, assigned to no one",
    "ecr_registry": "the region's registry policy, only if there is none",
    "glue_catalog": "the region's catalog policy, only if there is none. Meanwhile Lake Formation may not share",
    "vpc_endpoint": "VPCs, each with a gateway endpoint",
    "oam_sink": "the region's monitoring sink, only if there is none",
    "stream": "Kinesis streams with one shard (about $0.30 in all)",
}


def own(aws, resource):
    return {"Principal": {"AWS": [aws.account]}, "Resource": resource and [resource]}


def identity(aws):
    return {"Principal": None, "Resource": [f"arn:{aws.partition}:s3:::{aws.prefix}/*"]}


def bucket(aws):
    name = aws.new_name()
    aws.to_remove(f"bucket {name}", lambda: aws.client("s3").delete_bucket(Bucket=name))
    holder = world.bucket(aws, name, aws.region)
    return holder, own(aws, f"{holder.arn}/*")


def name_to_remove(aws, kind):
    iam, name = aws.client("iam"), aws.new_name()
    named = {f"{kind.title()}Name": name}

    def remove():
        for each in getattr(iam, f"list_{kind}_policies")(**named)["PolicyNames"]:
            with unless_gone():
                getattr(iam, f"delete_{kind}_policy")(PolicyName=each, **named)
        getattr(iam, f"delete_{kind}")(**named)

    aws.to_remove(f"{kind} {name}", remove)
    return name


def trust(aws):
    return world.role(aws, name_to_remove(aws, "role")), own(aws, None)


def inline(aws, kind):
    return world.inline(aws, kind, name_to_remove(aws, kind)), identity(aws)


def managed(aws):
    iam, name = aws.client("iam"), aws.new_name()
    arn = f"arn:{aws.partition}:iam::{aws.account}:policy/{name}"

    def prune():
        for each in iam.list_policy_versions(PolicyArn=arn)["Versions"]:
            if not each["IsDefaultVersion"]:
                with unless_gone():
                    iam.delete_policy_version(PolicyArn=arn, VersionId=each["VersionId"])

    aws.to_remove(f"policy {name}", lambda: prune() or iam.delete_policy(PolicyArn=arn))
    return world.managed(aws, name), identity(aws)


def key(aws):
    kms = aws.client("kms")
    # The default policy allows the account everything, so no statement of ours would change access.
    actions = ["kms:Describe*", "kms:Get*", "kms:List*", "kms:PutKeyPolicy", "kms:ScheduleKeyDeletion"]
    first = json.dumps(world.document({"Sid": "Seed", "Effect": "Allow", "Action": actions, **own(aws, "*")}))
    arn = made_under_an_id(
        aws,
        "key",
        lambda: kms.create_key(Description=aws.prefix, Policy=first)["KeyMetadata"]["Arn"],
        lambda arn: kms.schedule_key_deletion(KeyId=arn, PendingWindowInDays=7),
    )
    names = {"KeyId": arn, "PolicyName": "default"}
    holder = by_arn(
        arn, lambda: kms.get_key_policy(**names)["Policy"], lambda text: kms.put_key_policy(Policy=text, **names)
    )
    return holder, own(aws, "*")


def queue(aws):
    sqs, name = aws.client("sqs"), aws.new_name()
    aws.to_remove(f"queue {name}", lambda: sqs.delete_queue(QueueUrl=sqs.get_queue_url(QueueName=name)["QueueUrl"]))
    holder = world.queue(aws, name, aws.region)
    return holder, own(aws, holder.arn)


def topic(aws):
    name = aws.new_name()
    aws.to_remove(f"topic {name}", lambda: aws.client("sns").delete_topic(TopicArn=aws.arn("sns", name)))
    holder = world.topic(aws, name)
    return holder, own(aws, holder.arn)


def repository(aws):
    name = aws.new_name()
    aws.to_remove(f"repository {name}", lambda: aws.client("ecr").delete_repository(repositoryName=name))
    return world.repository(aws, name), own(aws, None)


def secret(aws):
    name, secrets = aws.new_name(), aws.client("secretsmanager")
    aws.to_remove(f"secret {name}", lambda: secrets.delete_secret(SecretId=name, ForceDeleteWithoutRecovery=True))
    return world.secret(aws, name), own(aws, "*")


def event_bus(aws):
    events, name = aws.client("events"), aws.new_name()
    aws.to_remove(f"event bus {name}", lambda: events.delete_event_bus(Name=name))
    arn = events.create_event_bus(Name=name)["EventBusArn"]
    read = lambda: events.describe_event_bus(Name=name).get("Policy")
    return by_arn(arn, read, lambda text: events.put_permission(EventBusName=name, Policy=text)), own(aws, arn)


def made_under_an_id(aws, what, create, remove):
    """For what AWS names itself, so that it can only be noted once it exists."""
    made = create()
    aws.to_remove(f"{what} {made}", lambda: remove(made))
    return made


def control_policy(aws, rules):
    organizations = aws.client("organizations")
    elements = {**identity(aws), **(control_policies.DENY if rules == "rcp" else {})}
    first = {**world.BASELINE, "Action": "s3:PutObject", **{name: each for name, each in elements.items() if each}}
    options = {"Type": control_policies.TYPES[rules].upper(), "Content": json.dumps(world.document(first))}
    arn = made_under_an_id(
        aws,
        rules.upper(),
        lambda: organizations.create_policy(Name=aws.new_name(), Description="", **options)["Policy"]["PolicySummary"][
            "Arn"
        ],
        lambda arn: organizations.delete_policy(PolicyId=arn.rpartition("/")[2]),
    )
    which = {"PolicyId": arn.rpartition("/")[2]}
    read = lambda: aws.sleep(0.5) or organizations.describe_policy(**which)["Policy"]["Content"]
    return by_arn(arn, read, lambda text: organizations.update_policy(Content=text, **which)), elements


def logs_policy(aws):
    logs, name = aws.client("logs"), aws.new_name()
    aws.to_remove(f"Logs resource policy {name}", lambda: logs.delete_resource_policy(policyName=name))

    def read():
        policies = logs.get_paginator("describe_resource_policies").paginate().build_full_result()["resourcePolicies"]
        return next((each["policyDocument"] for each in policies if each["policyName"] == name), None)

    write = lambda text: logs.put_resource_policy(policyName=name, policyDocument=with_ids(aws, text))
    holder = Holder("resource_policy_statement", {"logs_policy": name}, None, read, write)
    return holder, {"Resource": [aws.arn("logs", f"log-group:{name}:*")]}


def with_ids(aws, text):
    return text.replace(f"arn:{aws.partition}:iam::{aws.account}:root", aws.account)


def logs_destination(aws):
    logs, kinesis, name = aws.client("logs"), aws.client("kinesis"), aws.new_name()
    aws.to_remove(f"stream {name}", lambda: kinesis.delete_stream(StreamName=name))
    kinesis.create_stream(StreamName=name, ShardCount=1)
    stream, role = aws.arn("kinesis", f"stream/{name}"), name_to_remove(aws, "role")
    from_here = {"StringLike": {"aws:SourceArn": aws.arn("logs", "*")}}
    trusts_logs = {**world.EC2_TRUST, "Principal": {"Service": "logs.amazonaws.com"}, "Condition": from_here}
    role_arn = world.role(aws, role, trust=trusts_logs).arn
    world.inline(aws, name=role, arn=role_arn).put(
        {**world.BASELINE, "Action": "kinesis:PutRecord", "Resource": stream}
    )
    # Logs tries the role out on the stream, and both are new.
    aws.sleep(aws.patience)
    aws.to_remove(f"Logs destination {name}", lambda: logs.delete_destination(destinationName=name))
    arn = logs.put_destination(destinationName=name, targetArn=stream, roleArn=role_arn)["destination"]["arn"]
    read = lambda: logs.describe_destinations(DestinationNamePrefix=name)["destinations"][0].get("accessPolicy")
    write = lambda text: logs.put_destination_policy(destinationName=name, accessPolicy=with_ids(aws, text))
    first = {"Sid": "Seed", "Effect": "Allow", "Action": "logs:PutSubscriptionFilter", **own(aws, arn)}
    # Logs does not let a policy that has no such condition gain one, unless that is forced.
    first["Condition"] = {"StringEquals": {"aws:PrincipalOrgID": "o-a1b2c3d4e5"}}
    return by_arn(arn, read, write).put(first), own(aws, arn)


def permission_set(aws):
    sso = aws.client("sso-admin")
    if not (instances := sso.list_instances()["Instances"]):
        raise Unsupported(f"There is no Identity Center in {aws.region}.")
    if (primary := instances[0].get("PrimaryRegion", aws.region)) != aws.region:
        raise Unsupported(f"Identity Center is only a replica in {aws.region}. Its primary region is {primary}.")
    instance = {"InstanceArn": instances[0]["InstanceArn"]}
    try:
        sso.list_permission_sets(**instance)
    except ClientError as error:
        if is_among(error, DENIED) and instances[0].get("OwnerAccountId", aws.account) != aws.account:
            raise Unsupported("Identity Center belongs to another account, which has not delegated it here.") from None
        raise
    arn = made_under_an_id(
        aws,
        "permission set",
        lambda: sso.create_permission_set(Name=aws.new_name(digits=5), **instance)["PermissionSet"]["PermissionSetArn"],
        lambda arn: sso.delete_permission_set(PermissionSetArn=arn, **instance),
    )
    which = {"PermissionSetArn": arn, **instance}
    read = lambda: sso.get_inline_policy_for_permission_set(**which).get("InlinePolicy") or None
    write = lambda text: sso.put_inline_policy_to_permission_set(InlinePolicy=text, **which)
    return by_arn(arn, read, write), identity(aws)


def only_one_in_the_region(aws, what, read, remove):
    """Its reader. Someone may write it while the test runs, so it is removed only if all of it is the test's."""

    text = or_none(read)

    def statements():
        # A stale read would show the last step's policy, or hide this one's.
        aws.rest(aws.patience)
        return json.loads(text() or "{}").get("Statement", [])

    def remove_ours():
        if found := statements():
            if not all(aws.prefix in json.dumps(each) for each in found):
                raise ClientError({"Error": {"Code": "NotOurs", "Message": "It holds another's statement."}}, "Delete")
            remove()

    if statements():
        raise Unsupported(f"The {what} has a policy, which is left alone.")
    aws.to_remove(f"policy of the {what}", remove_ours)
    return text


def ecr_registry(aws):
    ecr = aws.client("ecr")
    get = lambda: ecr.get_registry_policy()["policyText"]
    read = only_one_in_the_region(aws, "ECR registry", get, ecr.delete_registry_policy)
    write = lambda text: ecr.put_registry_policy(policyText=text)
    holder = Holder("resource_policy_statement", {"ecr_registry": True}, None, read, write)
    return holder, own(aws, aws.arn("ecr", f"repository/{aws.prefix}"))


def glue_catalog(aws):
    glue = aws.client("glue")
    get = lambda: glue.get_resource_policy().get("PolicyInJson")
    read = only_one_in_the_region(aws, "Glue catalog", get, glue.delete_resource_policy)
    write = lambda text: glue.put_resource_policy(PolicyInJson=text, EnableHybrid="TRUE")
    elements = own(aws, aws.arn("glue", f"database/{aws.prefix}"))
    first = {"Sid": "Seed", "Effect": "Allow", "Action": "glue:GetTables", **elements}
    return by_arn(aws.arn("glue", "catalog"), read, write).put(first), elements


def vpc_endpoint(aws):
    ec2 = aws.client("ec2")
    tags = lambda kind: [{"ResourceType": kind, "Tags": [{"Key": "Name", "Value": aws.prefix}]}]
    vpc = made_under_an_id(
        aws,
        "VPC",
        lambda: ec2.create_vpc(CidrBlock="10.0.0.0/24", TagSpecifications=tags("vpc"))["Vpc"]["VpcId"],
        lambda vpc: ec2.delete_vpc(VpcId=vpc),
    )
    elements = {**identity(aws), "Principal": "*"}
    first = json.dumps(world.document({**world.BASELINE, "Action": "s3:PutObject", **elements}))
    options = {"ServiceName": f"com.amazonaws.{aws.region}.s3", "TagSpecifications": tags("vpc-endpoint")}
    name = made_under_an_id(
        aws,
        "VPC endpoint",
        lambda: ec2.create_vpc_endpoint(VpcId=vpc, PolicyDocument=first, **options)["VpcEndpoint"]["VpcEndpointId"],
        lambda name: ec2.delete_vpc_endpoints(VpcEndpointIds=[name]),
    )
    read = lambda: ec2.describe_vpc_endpoints(VpcEndpointIds=[name])["VpcEndpoints"][0]["PolicyDocument"]
    write = lambda text: ec2.modify_vpc_endpoint(VpcEndpointId=name, PolicyDocument=text)
    return by_arn(aws.arn("ec2", f"vpc-endpoint/{name}"), read, write), elements


def backup_vault(aws):
    backup, named = aws.client("backup"), {"BackupVaultName": aws.new_name()}

    def remove():
        # Backup would deny a request about a vault that was never made.
        vaults = backup.get_paginator("list_backup_vaults").paginate().search("BackupVaultList[].BackupVaultName")
        if named["BackupVaultName"] in vaults:
            backup.delete_backup_vault(**named)

    aws.to_remove(f"vault {named['BackupVaultName']}", remove)
    arn = backup.create_backup_vault(**named)["BackupVaultArn"]
    read = or_none(lambda: backup.get_backup_vault_access_policy(**named)["Policy"])
    return by_arn(arn, read, lambda text: backup.put_backup_vault_access_policy(Policy=text, **named)), own(aws, "*")


def or_none(read):
    def text():
        with unless_gone():
            return read()

    return text


def oam_sink(aws):
    oam = aws.client("oam")
    if oam.list_sinks()["Items"]:
        raise Unsupported("The region has its one sink, which is left alone.")
    arn = made_under_an_id(
        aws, "sink", lambda: oam.create_sink(Name=aws.new_name())["Arn"], lambda arn: oam.delete_sink(Identifier=arn)
    )
    read = or_none(lambda: oam.get_sink_policy(SinkIdentifier=arn)["Policy"])
    holder = by_arn(arn, read, lambda text: oam.put_sink_policy(SinkIdentifier=arn, Policy=text))
    return holder.put({"Sid": "Seed", "Effect": "Allow", "Action": "oam:UpdateLink", **own(aws, "*")}), own(aws, "*")


def in_codeartifact(aws, noun, **names):
    def call(operation, **params):
        return getattr(aws.client("codeartifact"), operation.format(noun))(**names, **params)

    aws.to_remove(f"CodeArtifact {noun} {names[noun]}", lambda: call("delete_{}"))
    arn = call("create_{}")[noun]["arn"]
    read = or_none(lambda: call("get_{}_permissions_policy")["policy"]["document"])
    return by_arn(arn, read, lambda text: call("put_{}_permissions_policy", policyDocument=text)), own(aws, "*")


def artifact_domain(aws):
    return in_codeartifact(aws, "domain", domain=aws.new_name())


def artifact_repository(aws):
    domain = artifact_domain(aws)[0].arn.rpartition("/")[2]
    return in_codeartifact(aws, "repository", domain=domain, repository=aws.new_name())


def stream(aws):
    kinesis, name = aws.client("kinesis"), aws.new_name()
    aws.to_remove(f"stream {name}", lambda: kinesis.delete_stream(StreamName=name))
    kinesis.create_stream(StreamName=name, ShardCount=1)
    kinesis.get_waiter("stream_exists").wait(StreamName=name)
    arn = aws.arn("kinesis", f"stream/{name}")

    def read():
        text = kinesis.get_resource_policy(ResourceARN=arn)["Policy"]
        return None if text == "{}" else text

    return by_arn(arn, read, lambda text: kinesis.put_resource_policy(ResourceARN=arn, Policy=text)), own(aws, arn)


def table(aws):
    dynamodb, name = aws.client("dynamodb"), aws.new_name()
    aws.to_remove(f"table {name}", lambda: dynamodb.delete_table(TableName=name))
    arn = dynamodb.create_table(TableName=name, **SCHEMA)["TableDescription"]["TableArn"]
    dynamodb.get_waiter("table_exists").wait(TableName=name, WaiterConfig={"Delay": 2})

    def write(text):
        aws.rest(aws.pause_of(KINDS["table"]))
        dynamodb.put_resource_policy(ResourceArn=arn, Policy=text)

    read = or_none(lambda: dynamodb.get_resource_policy(ResourceArn=arn)["Policy"])
    return by_arn(arn, read, write), own(aws, arn)


MAKERS = {
    **{each.__name__: each for each in (bucket, trust, managed, key, queue, topic, repository, secret, event_bus)},
    **{f"{kind}-inline": partial(inline, kind=kind) for kind in ("role", "user", "group")},
    **{rules: partial(control_policy, rules=rules) for rules in ("scp", "rcp")},
    **{
        each.__name__: each
        for each in (logs_policy, logs_destination, permission_set, ecr_registry, glue_catalog, vpc_endpoint)
    },
    **{each.__name__: each for each in (backup_vault, oam_sink, artifact_domain, artifact_repository, stream, table)},
}
