from ..plugin_utils._action import Action


class ActionModule(
    Action, module="organization_account_info", services=("sts", "organizations"), takes_lock=False, writes=False
):
    pass
