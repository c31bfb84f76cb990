from ..plugin_utils._action import Action


class ActionModule(Action, module="policy_history_info", services=("sts",), takes_lock=False, writes=False):
    pass
