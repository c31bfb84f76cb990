"""The listings of an organisation's units and accounts."""

import json

from .wire import Refused, Reply

ORGANIZATION = "o-a1b2c3d4e5"


def answer(standin, request):
    """From `organization`, which moto could not give these ids. Each listing starts with an empty page."""
    if request.operation == "DescribeOrganization":  # Every member may ask.
        organization = {"Id": ORGANIZATION, "MasterAccountId": standin.management_account}
        return Reply(200, json.dumps({"Organization": organization}).encode())
    if request.account != standin.management_account:
        raise Refused("AccessDeniedException", "You don't have permissions to access this resource.")
    units, parent = standin.organization, request.params.get("ParentId")
    if parent and parent not in units:
        raise Refused("ParentNotFoundException", "We can't find a root or OU with the ParentId that you specified.")
    if request.operation == "ListOrganizationalUnitsForParent":
        key, items = "OrganizationalUnits", [{"Id": each} for each in units[parent] if each in units]
    else:
        ids = [each for unit in ([parent] if parent else units) for each in units[unit] if each not in units]
        key, items = "Accounts", [_account(standin, each) for each in ids]
    start = int(request.params.get("NextToken", -20))
    more = {"NextToken": str(start + 20)} if start + 20 < len(items) else {}
    return Reply(200, json.dumps({key: items[max(start, 0) : start + 20], **more}).encode())


def _account(standin, account):
    arn = f"arn:aws:organizations::{standin.management_account}:account/{ORGANIZATION}/{account}"
    state = standin.account_states.get(account, {"State": "ACTIVE", "Status": "ACTIVE"})
    return {"Id": account, "Arn": arn, "Name": f"team-{account}", "Email": f"{account}@example.com", **state}
