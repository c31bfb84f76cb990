from ..modules.s3_policy_statement import TASK
from ..plugin_utils._in_worker import InWorkerAction


class ActionModule(InWorkerAction, module=TASK, services=("s3", "dynamodb")):
    pass
