"""Random pairs of bucket policies, and requests, over few enough names that they collide."""

import copy

from tests.support.evaluator import applies

ONE, TWO = "111111111111", "222222222222"
B = "arn:aws:s3:::b"
# The first owns the bucket.
ACCOUNTS = (ONE, TWO, "3" * 12)
ROLES = [f"arn:aws:iam::{account}:role/{name}" for account in ACCOUNTS for name in ("app", "ops/admin")]
USERS = [f"arn:aws:iam::{account}:user/tom" for account in (ONE, TWO)]
FEDERATED_USERS = [f"arn:aws:sts::{account}:federated-user/tom" for account in (ONE, TWO)]
# With the role of each.
SESSIONS = {f"arn:aws:sts::{role.split(':')[4]}:assumed-role/{role.split('/')[-1]}/ci": role for role in ROLES[:4]}
CALLERS = [*ROLES, *USERS, *FEDERATED_USERS, *SESSIONS, f"arn:aws:iam::{ONE}:root"]
NAMES = [ONE, ONE, TWO, *ROLES[:3], USERS[0], FEDERATED_USERS[1], *SESSIONS]
SERVICES = ["config.amazonaws.com", "cloudtrail.amazonaws.com"]
ACTIONS = ["s3:GetObject", "s3:GetObjectAcl", "s3:PutObject", "s3:DeleteObject"]
OBJECTS = [f"{B}/{each}" for each in ("a/x", "a/y.gz", "ab", "c/a/x", "c/1.gz", "tom/x")]
TRAILS = [f"arn:aws:cloudtrail:{region}:{account}:trail/t" for region in ("eu", "us") for account in (ONE, TWO)]
TEXT = ["StringEquals", "StringNotEquals", "StringLike", "StringNotLike", "StringEqualsIgnoreCase"]
SETS = [f"{each}:{name}" for each in ("ForAllValues", "ForAnyValue") for name in TEXT[:4]]
ARNS = ["ArnLike", "ArnNotLike"]
COMPARISONS = ["Equals", "NotEquals", "LessThan", "GreaterThanEquals"]
DAYS = [f"2030-01-0{day}T00:00:00Z" for day in range(1, 6)]
# By key: its operators, the values that policies name, and those that requests carry.
KEYS = {
    "aws:Referer": (TEXT, ["red", "Red", "r*", "*e?", "blue"], ["red", "Red", "RED", "blue", "rose", "r*"]),
    "aws:SourceArn": (ARNS, [TRAILS[0], f"arn:aws:cloudtrail:*:{ONE}:trail/*", "arn:aws:*:us:*:*"], TRAILS),
    "aws:PrincipalArn": (
        ARNS,
        [ROLES[0], f"arn:aws:iam::{ONE}:role/*", "arn:aws:iam::*:role/ops/*", "arn:aws:sts::*:federated-user/*"],
        [],
    ),
    "aws:PrincipalAccount": (TEXT[:4], [ONE, TWO, "2*"], []),
    "aws:SourceIp": (
        ["IpAddress", "NotIpAddress"],
        ["8.0.0.0/8", "8.1.0.0/16", "9.9.9.9"],
        ["8.1.0.1", "8.2.0.0", "9.9.9.9", "1.1.1.1"],
    ),
    "s3:TlsVersion": (
        [f"Numeric{each}" for each in COMPARISONS],
        ["1.1", "1.2", "2"],
        ["1", "1.1", "1.15", "1.2", "2", "3"],
    ),
    "aws:TokenIssueTime": ([f"Date{each}" for each in COMPARISONS], DAYS[1::2], DAYS),
    "aws:MultiFactorAuthPresent": (["Bool"], ["true", "false"], ["true", "false"]),
    "aws:CalledVia": (SETS, ["a", "b", "a*"], [["a"], ["b"], ["a", "b"], ["ab", "c"], ["b", "c"]]),
}
LISTS = {
    "Action": [*ACTIONS, "s3:*", "s3:Get*", "s3:*Object", "S3:getobject"],
    "Resource": [*OBJECTS[:3], "*", f"{B}/*", f"{B}/a*", f"{B}/a/*", f"{B}/*.gz", f"{B}/?/*", f"{B}/*/a/*"],
}
ORGANIZATIONS = ["o-one", "o-two"]
# What takes the place of KEYS and LISTS in policies with variables.
KEYS_WITH_VARIABLES = {
    "aws:Referer": (TEXT, ["red", "r*", "${aws:username}", "${aws:PrincipalTag/team}*", "r${*}"], ["red", "tom", "r*"]),
    "aws:PrincipalTag/team": (TEXT[:4], ["a", "r*", "${aws:username, 'a'}"], ["a", "c", "tom", "r*"]),
    "aws:PrincipalAccount": (TEXT[:4], [ONE, TWO, "${aws:SourceAccount}", "${aws:ResourceAccount}"], []),
    "aws:SourceAccount": (TEXT[:2], [ONE, TWO, "${aws:ResourceAccount}"], [ONE, TWO]),
    "aws:ResourceAccount": (TEXT[:2], [ONE, "${aws:PrincipalAccount}"], [ONE, TWO]),
    "aws:PrincipalOrgID": (TEXT[:2], [*ORGANIZATIONS, "${aws:ResourceOrgID}"], ORGANIZATIONS),
    "aws:ResourceOrgID": (TEXT[:2], [ORGANIZATIONS[0], "${aws:PrincipalOrgID}"], ORGANIZATIONS),
    "aws:SourceArn": (ARNS, [TRAILS[0], "arn:aws:cloudtrail:*:${aws:SourceAccount}:trail/*"], TRAILS),
    "aws:PrincipalArn": (ARNS, [ROLES[0], USERS[1], "arn:aws:iam::${aws:ResourceAccount}:role/*"], []),
    "aws:CalledVia": (SETS, ["a", "b", "${aws:PrincipalTag/team}"], KEYS["aws:CalledVia"][2]),
}
FOLDERS = ["${aws:username}", "${aws:PrincipalAccount}", "${aws:SourceAccount}", "${aws:PrincipalTag/team, 'c'}"]
LISTS_WITH_VARIABLES = {
    "Action": LISTS["Action"],
    "Resource": [
        *(f"{B}/{each}/*" for each in (*FOLDERS, "a", "tom", ONE)),
        *(f"{B}/{each}" for each in ("*", "${aws:username}/x", "${aws:PrincipalTag/team}/${aws:username}*")),
    ],
}
OBJECTS_FOR_VARIABLES = [f"{B}/{each}" for each in ("a/x", "a/tom", "c/x", "tom/x", "tom/y", f"{ONE}/x", f"{TWO}/x")]


def some(rng, values):
    return rng.sample(values, rng.randint(1, min(3, len(values))))


def vocabulary(variables):
    return (KEYS_WITH_VARIABLES, LISTS_WITH_VARIABLES) if variables else (KEYS, LISTS)


def statement(rng, sid, unmodelled, variables=False):
    keys, lists = vocabulary(variables)
    made = {"Sid": sid, "Effect": rng.choice(["Allow", "Allow", "Deny"])}
    principal = {"AWS": some(rng, NAMES)} if rng.random() < 0.7 else {"Service": some(rng, SERVICES)}
    made["NotPrincipal" if rng.random() < 0.12 else "Principal"] = principal
    if "Principal" in made and rng.random() < 0.4:
        made["Principal"] = "*"
    for name, values in lists.items():
        made[rng.choice(["", "", "", "", "Not"]) + name] = some(rng, values)
    for key in rng.sample(list(keys), rng.choice([0, 0, 1, 1, 2])):
        operators, values, _carried = keys[key]
        operator = rng.choice(operators)
        operator += "IfExists" * (rng.random() < 0.2 and (unmodelled or "ForAnyValue" not in operator))
        test = ("Null", [rng.choice(["true", "false"])]) if rng.random() < 0.1 else (operator, some(rng, values))
        made.setdefault("Condition", {}).setdefault(test[0], {})[key] = test[1]
    return made


def pair(rng, unmodelled=False, variables=False):
    keys, elements = vocabulary(variables)
    before = [statement(rng, f"S{number}", unmodelled, variables) for number in range(rng.randint(0, 4))]
    after = copy.deepcopy(before)
    for number in range(rng.randint(1, 2)):
        way, chosen = rng.choice(["add", "remove", "edit", "edit"]), after and rng.choice(after)
        if way == "add" or not after:
            after.append(statement(rng, f"New{number}", unmodelled, variables))
        elif way == "remove":
            after.remove(chosen)
        else:
            names = [name for name in chosen if name.endswith(tuple(elements))]
            lists = [(chosen, name, elements[name.removeprefix("Not")]) for name in names]
            tests = [each for name, each in chosen.get("Condition", {}).items() if name != "Null"]
            lists += [(each, key, keys[key][1]) for each in tests for key in each]
            principal = chosen.get("Principal") or chosen["NotPrincipal"]
            if principal != "*":
                lists += [(principal, kind, NAMES if kind == "AWS" else SERVICES) for kind in principal] * 2
            holder, name, values = rng.choice(lists)
            kept = holder[name] if rng.random() < 0.3 else []
            holder[name] = list(dict.fromkeys([*kept, *some(rng, values)]))
    return [{"Version": "2012-10-17", "Statement": each} for each in (before, after)]


def with_principals_edited(rng):
    """A pair that differs only in who is named, which is where one name can seem to cover another."""

    def naming(sid, effect):
        element = "NotPrincipal" if effect == "Deny" and rng.random() < 0.5 else "Principal"
        made = {"Sid": sid, "Effect": effect, element: {"AWS": some(rng, NAMES)}, "Action": "s3:*", "Resource": "*"}
        if element == "Principal" and rng.random() < 0.4:
            operators, values, _carried = KEYS["aws:PrincipalArn"]
            made.update(Principal="*", Condition={rng.choice(operators): {"aws:PrincipalArn": some(rng, values)}})
        return made

    before = [naming(f"S{number}", rng.choice(["Allow", "Deny"])) for number in range(rng.randint(1, 2))]
    after = copy.deepcopy(before)
    chosen = rng.choice(after)
    principal = chosen.get("Principal") or chosen["NotPrincipal"]
    if principal == "*" or rng.random() < 0.3:
        after.append(naming("New", "Allow"))
    else:
        principal["AWS"] = list(dict.fromkeys([*principal["AWS"], rng.choice(NAMES)]))
    return [{"Version": "2012-10-17", "Statement": each} for each in (before, after)]


def request(rng, variables=False):
    keys, objects = (KEYS_WITH_VARIABLES, OBJECTS_FOR_VARIABLES) if variables else (KEYS, OBJECTS)
    context = {key: rng.choice(carried) for key, (*_, carried) in keys.items() if carried and rng.random() < 0.6}
    principal = rng.choice(CALLERS + SERVICES)
    if principal in SESSIONS:
        context["aws:PrincipalArn"] = SESSIONS[principal]
    made = {"principal": principal, "action": rng.choice(ACTIONS), "resource": rng.choice(objects), "context": context}
    if principal in FEDERATED_USERS:
        made["made_by"] = USERS[FEDERATED_USERS.index(principal)]
    return made


def falls_under(row, request):
    statement = {"Condition": row["condition"]}
    for field, element in (("principals", "Principal"), ("actions", "Action"), ("resources", "Resource")):
        for start, name in (("", element), ("not_", f"Not{element}")):
            if values := row.get(start + field):
                statement[name] = {"Any": values} if element == "Principal" else values
    return applies(statement, **{name: value for name, value in request.items() if name != "iam_allows"})
