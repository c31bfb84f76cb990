from ..modules.policy_statement_info import TASK
from ..plugin_utils._in_worker import InWorkerAction


class ActionModule(InWorkerAction, module=TASK, services=("dynamodb",)):
    pass
