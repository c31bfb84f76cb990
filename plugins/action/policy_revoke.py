from ..plugin_utils._action import Action


class ActionModule(Action, module="policy_revoke", services=("s3", "dynamodb")):
    pass
