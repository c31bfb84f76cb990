"""Every kind of policy. They are imported by name, since that is how Ansible finds what a module needs."""

from __future__ import annotations

from .backup_vault import VaultPolicy
from .bucket import BucketPolicy
from .codeartifact import ArtifactDomainPolicy, ArtifactRepositoryPolicy
from .control_policies import ResourceControlPolicy, ServiceControlPolicy
from .ecr import RegistryPolicy, RepositoryPolicy
from .event_bus import EventBusPolicy
from .glue_catalog import CatalogPolicy
from .inline import InlinePolicy
from .key import KeyPolicy
from .logs import DestinationPolicy, LogsPolicy
from .managed import ManagedPolicy
from .oam_sink import SinkPolicy
from .permission_set import PermissionSetPolicy
from .queue import QueuePolicy
from .secret import SecretPolicy
from .stream import StreamPolicy
from .table import TablePolicy
from .target import Target
from .topic import TopicPolicy
from .trust import TrustPolicy
from .vpc_endpoint import EndpointPolicy

# What resource_policy_statement edits. A task names one by its ARN, or if it has none by the option called `kind`.
RESOURCES: tuple[type[Target], ...] = (
    KeyPolicy, QueuePolicy, TopicPolicy, RepositoryPolicy, SecretPolicy, EventBusPolicy, ServiceControlPolicy,
    ResourceControlPolicy, LogsPolicy, DestinationPolicy, PermissionSetPolicy, RegistryPolicy, CatalogPolicy,
    EndpointPolicy, VaultPolicy, SinkPolicy, ArtifactDomainPolicy, ArtifactRepositoryPolicy, StreamPolicy, TablePolicy,
)  # fmt: skip
_ALL: tuple[type[Target], ...] = (BucketPolicy, TrustPolicy, InlinePolicy, ManagedPolicy, *RESOURCES)
KINDS = {each.kind: each for each in _ALL}
