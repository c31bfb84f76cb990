"""Loading botocore's service models, which is most of the cost of a client."""

from __future__ import annotations

import functools
import gzip
import json
import os
from collections.abc import Iterable
from typing import Any


def preload(services: Iterable[str]) -> None:
    """Parse the models that clients for `services` will need. It reads no AWS configuration and no credentials."""
    loader = model_loader(None)
    loader.load_data_with_path("endpoints")
    for name in ("partitions", "sdk-default-configuration", "_retry"):
        loader.load_data(name)
    for service in services:
        for model in ("service-2", "endpoint-rule-set-1"):
            loader.load_service_model(service, model, api_version=None)


@functools.cache
def model_loader(data_path: str | None) -> Any:
    """One for all sessions, since it keeps what it has parsed.

    Each of its two changes to botocore's loader saves 10 to 30 ms of a play that takes 300 (docs/performance.md).
    """
    from botocore.loaders import create_loader

    loader = create_loader(data_path)
    loader.file_loader.load_file = _load_file
    # botocore would search some 400 directories, twice, only to check that a service's name is known.
    loader.list_available_services = lambda type_name: os.listdir(loader.BUILTIN_DATA_PATH)  # noqa: ARG005
    return loader


def _load_file(path: str) -> Any:
    """As botocore does it, but into plain dicts, which are built much faster than its OrderedDicts."""
    for suffix, unpack in ((".json", bytes), (".json.gz", gzip.decompress)):
        if os.path.isfile(path + suffix):
            with open(path + suffix, "rb") as file:
                return json.loads(unpack(file.read()))
    return None
