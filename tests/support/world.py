"""Things to set up in the stand-in, and their policies as they really are."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from botocore.exceptions import ClientError

from .standin import ACCOUNT

BUCKET = "example-logs"
EC2_TRUST = {"Sid": "Ec2", "Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
BASELINE = {"Sid": "Baseline", "Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}


def document(*statements, **envelope):
    return {"Version": "2012-10-17", **envelope, "Statement": list(statements)}


def grant(sid, account="111122223333", **changes):
    """A bucket policy statement, in a spelling that S3 changes."""
    return {
        "Sid": sid,
        "Effect": "Allow",
        "Principal": {"AWS": [account]},
        "Action": ["s3:PutObject"],
        "Resource": [f"arn:aws:s3:::{BUCKET}/{account}/*"],
        **changes,
    }


def nameless(statement):
    return {name: value for name, value in statement.items() if name != "Sid"}


def sids(policy):
    return [statement.get("Sid") for statement in policy["Statement"]] if policy else []


@dataclass
class Holder:
    """One policy: how a task names it, and how a tool that takes no lock reads and writes it."""

    module: str
    options: dict
    arn: str
    read: Callable
    write: Callable

    def policy(self):
        try:
            stored = self.read()
        except ClientError as error:
            if error.response["Error"]["Code"] in (
                "NoSuchBucketPolicy",
                "NoSuchEntity",
                "RepositoryPolicyNotFoundException",
            ):
                return None
            raise
        return json.loads(stored) if isinstance(stored, str) else stored

    @property
    def address(self):
        """How policy_statement_info names it."""
        if self.module == "resource_policy_statement":
            return self.options
        return {"arn": self.arn, "inline_policy": self.options.get("inline_policy")}

    def put(self, *statements, **envelope):
        self.write(json.dumps(document(*statements, **envelope)))
        return self

    def sids(self):
        return sids(self.policy())


def bucket(aws, name=BUCKET, region="us-east-1", account=ACCOUNT):
    s3 = aws.client("s3", region, account)
    where = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
    s3.create_bucket(Bucket=name, **where)
    return Holder(
        "s3_policy_statement",
        {"bucket": name},
        f"arn:{s3.meta.partition}:s3:::{name}",
        lambda: s3.get_bucket_policy(Bucket=name)["Policy"],
        lambda text: s3.put_bucket_policy(Bucket=name, Policy=text),
    )


def role(aws, name="deployer", account=ACCOUNT, path="/", region="us-east-1", trust=EC2_TRUST):
    iam = aws.client("iam", region, account)
    created = iam.create_role(RoleName=name, Path=path, AssumeRolePolicyDocument=json.dumps(document(trust)))
    return Holder(
        "iam_policy_statement",
        {"role": name, "trust": True},
        created["Role"]["Arn"],
        lambda: iam.get_role(RoleName=name)["Role"]["AssumeRolePolicyDocument"],
        lambda text: iam.update_assume_role_policy(RoleName=name, PolicyDocument=text),
    )


def assumable_role(aws, account, name="OrganizationAccountAccessRole", **more):
    trust = {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}, "Action": "sts:AssumeRole"}
    return role(aws, name, account, trust={**trust, **more})


def entity(aws, kind, name):
    if kind == "role":
        return role(aws, name).arn
    return getattr(aws.client("iam"), f"create_{kind}")(**{f"{kind.title()}Name": name})[kind.title()]["Arn"]


def inline(aws, kind="role", name="deployer", policy="shared-access", arn=None):
    iam = aws.client("iam")
    names = {f"{kind.title()}Name": name, "PolicyName": policy}
    return Holder(
        "iam_policy_statement",
        {kind: name, "inline_policy": policy},
        arn or entity(aws, kind, name),
        lambda: getattr(iam, f"get_{kind}_policy")(**names)["PolicyDocument"],
        lambda text: getattr(iam, f"put_{kind}_policy")(PolicyDocument=text, **names),
    )


def managed(aws, name="platform-baseline", path="/", account=ACCOUNT):
    iam = aws.client("iam", account=account)
    arn = iam.create_policy(PolicyName=name, Path=path, PolicyDocument=json.dumps(document(BASELINE)))["Policy"]["Arn"]

    def read():
        version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
        return iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]

    def write(text):
        iam.create_policy_version(PolicyArn=arn, PolicyDocument=text, SetAsDefault=True)

    return Holder("iam_policy_statement", {"managed_policy": name}, arn, read, write)


def attached(aws, kind, name, account=ACCOUNT):
    listing = getattr(aws.client("iam", account=account), f"list_attached_{kind}_policies")
    return sorted(each["PolicyArn"] for each in listing(**{f"{kind.title()}Name": name})["AttachedPolicies"])


def by_arn(arn, read, write):
    return Holder("resource_policy_statement", {"arn": arn}, arn, read, write)


def key(aws, alias=BUCKET, region="us-east-1", account=ACCOUNT):
    kms = aws.client("kms", region, account)
    arn = kms.create_key()["KeyMetadata"]["Arn"]
    kms.create_alias(AliasName=f"alias/{alias}", TargetKeyId=arn.rpartition("/")[2])
    return by_arn(
        arn,
        lambda: kms.get_key_policy(KeyId=arn, PolicyName="default")["Policy"],
        lambda text: kms.put_key_policy(KeyId=arn, PolicyName="default", Policy=text),
    )


def queue(aws, name="example-events", region="us-east-1", account=ACCOUNT):
    sqs = aws.client("sqs", region, account)
    url = sqs.create_queue(QueueName=name)["QueueUrl"]
    return by_arn(
        sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"],
        lambda: sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["Policy"]).get("Attributes", {}).get("Policy"),
        lambda text: sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": text}),
    )


def topic(aws, name="example-events", region="us-east-1"):
    sns = aws.client("sns", region)
    arn = sns.create_topic(Name=name)["TopicArn"]
    return by_arn(
        arn,
        lambda: sns.get_topic_attributes(TopicArn=arn)["Attributes"]["Policy"],
        lambda text: sns.set_topic_attributes(TopicArn=arn, AttributeName="Policy", AttributeValue=text),
    )


def repository(aws, name="platform/base", region="us-east-1"):
    ecr = aws.client("ecr", region)
    return by_arn(
        ecr.create_repository(repositoryName=name)["repository"]["repositoryArn"],
        lambda: ecr.get_repository_policy(repositoryName=name)["policyText"],
        lambda text: ecr.set_repository_policy(repositoryName=name, policyText=text),
    )


def secret(aws, name="platform/token", region="us-east-1"):
    secrets = aws.client("secretsmanager", region)
    arn = secrets.create_secret(Name=name, SecretString="the secret's value")["ARN"]
    return by_arn(
        arn,
        lambda: secrets.get_resource_policy(SecretId=arn).get("ResourcePolicy"),
        lambda text: secrets.put_resource_policy(SecretId=arn, ResourcePolicy=text),
    )
