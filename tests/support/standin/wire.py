"""Requests and replies in AWS's protocols."""

import functools
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from xml.sax.saxutils import escape

import botocore.session
from moto.utilities.utils import get_partition

S3_VERBS = {"GET": "Get", "PUT": "Put", "DELETE": "Delete", "HEAD": "Head", "POST": "Post"}
# These name the operation by its method and path.
REST = ("backup", "oam", "codeartifact")


@functools.cache
def rest_operations(service):
    model = botocore.session.get_session().get_service_model(service)
    return [model.operation_model(name) for name in model.operation_names]


class Refused(Exception):
    def __init__(self, code, message="", status=400):
        self.code, self.message, self.status = code, message or code, status


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


class Request:
    def __init__(self, method, path, headers, body):
        self.method, self.path, self.headers, self.body = method, path, headers, body
        scope = re.search(r"Credential=([^/]+)/\d+/([^/]*)/([^/]+)/", headers.get("Authorization", ""))
        self.access_key, self.region, self.service = scope.groups() if scope else ("", "us-east-1", "s3")
        self.partition = get_partition(self.region)
        self.account = None
        # Not by service: SQS is a query service to botocore 1.34.0, and a JSON one later.
        self.is_query = self.service not in ("s3", "access-analyzer", *REST) and "X-Amz-Target" not in headers
        if self.service == "s3":
            self._decode_s3()
        elif self.service in REST:
            self._decode_rest()
        elif self.is_query:
            self.params = dict(parse_qsl(body.decode(), keep_blank_values=True))
            self.operation = self.params["Action"]
            if self.params.get("Attribute.1.Name") == "Policy":
                self.params["Policy"] = self.params["Attribute.1.Value"]
        else:
            self.params = json.loads(body or "{}")
            self.operation = headers.get("X-Amz-Target", "CheckNoNewAccess").rpartition(".")[2]
        self.action = f"{self.service}:{self.operation}"

    def _decode_s3(self):
        url = urlsplit(self.path)
        bucket, _, key = unquote(url.path).lstrip("/").partition("/")
        self.params = {"Bucket": bucket, "Key": key}
        noun = "Object" if key else "Bucket" + url.query.partition("=")[0].title()
        self.operation = S3_VERBS[self.method] + noun if bucket else "ListBuckets"
        if self.operation == "PutBucketPolicy":
            self.params["Policy"] = self.body.decode()

    def _decode_rest(self):
        url = urlsplit(self.path)
        for operation in rest_operations(self.service):
            pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", operation.http["requestUri"].partition("?")[0])
            if operation.http["method"] == self.method and (found := re.fullmatch(pattern, url.path)):
                sent = {
                    **{name: unquote(each) for name, each in found.groupdict().items()},
                    **dict(parse_qsl(url.query)),
                }
                members = operation.input_shape.members.items()
                names = {shape.serialization.get("name", name): name for name, shape in members}
                self.params = {**{names[name]: each for name, each in sent.items()}, **json.loads(self.body or "{}")}
                self.operation = operation.name
                return
        raise ValueError(f"{self.service} has no {self.method} {url.path}")

    def body_for_moto(self):
        return urlencode(self.params).encode() if self.is_query else self.body

    def success(self, inner_xml=""):
        if self.service == "s3":
            return Reply(204)
        if self.is_query:
            name = self.operation
            return Reply(200, f"<{name}Response><{name}Result>{inner_xml}</{name}Result></{name}Response>".encode())
        return Reply(200, b"{}")

    def failure(self, refused):
        error = f"<Error><Code>{refused.code}</Code><Message>{escape(refused.message)}</Message></Error>"
        if self.service == "ec2":
            error = f"<Response><Errors>{error}</Errors></Response>"
        elif self.is_query:
            error = f"<ErrorResponse>{error}</ErrorResponse>"
        elif self.service != "s3":
            error = json.dumps({"__type": refused.code, "message": refused.message})
        return Reply(refused.status, error.encode())
