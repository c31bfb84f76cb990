"""The sandbox's command `other-tool`. It handles a bucket's policy as Terraform or the console do: whole, with no lock.

The sandbox writes a script that passes its endpoint and an access key before the reader's arguments.
"""

import argparse
import json
import sys
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError, EndpointConnectionError


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("other-tool", description="Read or replace a bucket's policy in the sandbox.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("show", help="print the policy").add_argument("bucket")
    overwrite = commands.add_parser("overwrite", help="replace the whole policy")
    overwrite.add_argument("bucket")
    overwrite.add_argument("file", nargs="?", type=Path, help="a policy as JSON; the default has one statement")
    return parser.parse_args(arguments)


def own_policy(bucket: str) -> str:
    statement = {
        "Sid": "FromOtherTool",
        "Effect": "Allow",
        "Principal": {"AWS": "777788889999"},
        "Action": "s3:ListBucket",
        "Resource": f"arn:aws:s3:::{bucket}",
    }
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def main(endpoint: str, access_key: str, *arguments: str) -> None:
    options = parse(list(arguments))
    s3 = boto3.client(
        "s3",
        region_name="us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id=access_key,
        aws_secret_access_key="dummy-secret-key",
        config=Config(user_agent="other-tool/1.0", retries={"total_max_attempts": 1}),
    )
    try:
        if options.command == "show":
            print(json.dumps(json.loads(s3.get_bucket_policy(Bucket=options.bucket)["Policy"]), indent=2))
        else:
            policy = options.file.read_text() if options.file else own_policy(options.bucket)
            s3.put_bucket_policy(Bucket=options.bucket, Policy=policy)
            print(f"Replaced the whole policy of bucket {options.bucket}.")
    except EndpointConnectionError:
        sys.exit("The sandbox is not running. Start it with make sandbox, and source its env file again.")
    except (ClientError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
