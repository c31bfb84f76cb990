from ..modules.iam_policy_attach import TASK
from ..plugin_utils._in_worker import InWorkerAction


class ActionModule(InWorkerAction, module=TASK, services=("sts", "iam")):
    pass
