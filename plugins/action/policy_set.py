from ..plugin_utils._action import Action


class ActionModule(Action, module="policy_set", services=("s3", "dynamodb")):
    pass
