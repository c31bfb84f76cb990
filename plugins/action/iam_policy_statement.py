from ..modules.iam_policy_statement import TASK
from ..plugin_utils._in_worker import InWorkerAction


class ActionModule(InWorkerAction, module=TASK, services=("sts", "iam", "dynamodb")):
    pass
