from ..modules.resource_policy_statement import TASK
from ..plugin_utils._in_worker import InWorkerAction


class ActionModule(InWorkerAction, module=TASK, services=("sts", "dynamodb")):
    pass
