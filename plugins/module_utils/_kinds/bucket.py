"""The policy of an S3 bucket."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._aws.api import Aws
from .._aws.arn import is_arn, parse_arn
from .._aws.errors import AwsError
from .._errors import TaskError
from .._policy.dialect import Dialect, Grammar, Limits, Meaning
from .address import Address
from .declared import Errors
from .events import WriteEvent, creation, put_and_delete
from .places import Place, require_partition
from .target import Listed, Snapshot, Target

_ERRORS = Errors(
    no_resource={"NoSuchBucket"},
    hints={"BlockPublicPolicy": "Block Public Access refuses a public statement. Name the principals."},
)


def bucket_name(given: str, option: str) -> str:
    name = given.strip()
    if is_arn(name):
        arn = parse_arn(name, option)
        if arn.service == "s3" and not arn.account:
            name = arn.resource
    if is_arn(name) and ":accesspoint/" in name:
        raise TaskError(
            f"{option}: {given!r} is not a bucket but an access point, whose own policy this collection cannot edit. "
            "To edit the policy of its bucket, give the bucket's name."
        )
    name = name.removeprefix("s3://").rstrip("/")
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,255}", name):
        raise TaskError(f"{option}: {given!r} is not a bucket. Give its name, or its ARN without a key or /*.")
    return name


def bucket_arn(partition: str, name: str) -> str:
    return f"arn:{partition}:s3:::{name}"


class BucketPolicy(Target):
    kind = "bucket"
    is_regional = False
    dialect = Dialect(
        "s3",
        "a bucket policy",
        Grammar(can_be_empty=True, never_actions=("s3:ListAllMyBuckets",), checks_actions=True, checks_resources=True),
        Limits(20480, counts_root_arns=True),
        Meaning(
            holds_objects=True,
            policy_actions=("s3:PutBucketPolicy", "s3:GetBucketPolicy"),
            delete_action="s3:DeleteBucketPolicy",
            spares_the_root_user=True,
            if_public="Block Public Access refuses that, and RestrictPublicBuckets then cuts off all other accounts.",
            needs_fixed_values=True,
        ),
    )

    def __init__(self, aws: Aws, bucket: str) -> None:
        name = bucket_name(bucket, "bucket")
        self._resource = f"bucket {name}"
        self._params = {"Bucket": name}
        if aws.expected_account:
            self._params["ExpectedBucketOwner"] = aws.expected_account
        partition = aws.api("s3", self._resource).client().meta.partition
        if is_arn(bucket.strip()):
            require_partition(parse_arn(bucket, "bucket"), partition)
        region = self._find_region(aws, name)
        self._api = aws.api("s3", self._resource, region)
        arn = bucket_arn(partition, name)
        self.place = Place(f"the policy of {self._resource}", arn, arn, partition, region, owner=None)

    @classmethod
    def lock_key(cls, aws: Aws, bucket: str) -> str:
        return bucket_arn(aws.caller.partition, bucket_name(bucket, "bucket"))

    @classmethod
    def listed(cls, aws: Aws, region: str) -> Iterator[Listed]:
        api = aws.api("s3", "the buckets", region)
        # An older botocore cannot ask for pages. S3 then returns all buckets or an error, never a part.
        size: dict[str, Any] = {"MaxBuckets": 1000} if api.takes("ListBuckets", "MaxBuckets") else {}
        for bucket in api.pages("ListBuckets", "Buckets", token="ContinuationToken", **size):
            name = bucket["Name"]
            aws.connection.bucket_regions.setdefault(name, bucket.get("BucketRegion", ""))
            yield cls.listed_without_text(aws, bucket_arn(aws.caller.partition, name), name)

    def read(self) -> Snapshot:
        with _ERRORS.reading(self._resource):
            try:
                return Snapshot(self._api.call("GetBucketPolicy", **self._params)["Policy"])
            except AwsError as error:
                if error.code == "NoSuchBucketPolicy":
                    return Snapshot(None)
                if error.status == 405:
                    raise TaskError(
                        f"The {self._resource} belongs to another account, and S3 lets only its owner manage its "
                        "policy. Use assume_role to act in that account."
                    ) from None
                raise

    def write_events(self) -> list[WriteEvent]:
        about = {"bucketName": re.escape(self._params["Bucket"])}
        return [
            *put_and_delete(about, "PutBucketPolicy", "bucketPolicy", "DeleteBucketPolicy"),
            *creation("CreateBucket", about),
        ]

    def write(self, text: str | None, _replacing: Snapshot, timeout: float) -> None:
        with _ERRORS.writing():
            if text is None:
                self._api.send("DeleteBucketPolicy", timeout, **self._params)
            else:
                self._api.send("PutBucketPolicy", timeout, Policy=text, **self._params)

    def _find_region(self, aws: Aws, name: str) -> str | None:
        """S3 names the region in a redirect and in a 403 too, so this needs no permission."""
        known = aws.connection.bucket_regions
        if not known.get(name):
            with Errors(no_resource={"404", "NoSuchBucket"}).reading(self._resource):
                try:
                    reply = aws.api("s3", self._resource).call("HeadBucket", Bucket=name)
                except AwsError as error:
                    if error.status not in (301, 307, 400, 403):
                        raise
                    reply = dict(error.response)
            known[name] = reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region", "")
        return known[name] or None


def bucket_address(params: Mapping[str, Any]) -> Address:
    bucket_name(params["bucket"], "bucket")  # Refuses a wrong name before any request.
    return Address.of(BucketPolicy, params["bucket"])
