import json
import os
import subprocess
import tarfile

import pytest

from tests.support import playbook
from tests.support.organisation import ACCOUNTS, AUDIT, Organisation, needs


def test_the_tarball_holds_only_what_users_need(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.partition("/")[0] for name in names} == {
        "MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "COPYING", "requirements.txt",
        "awx", "docs", "examples", "meta", "playbooks", "plugins", "roles",
    }  # fmt: skip
    assert not [name for name in names if "__pycache__" in name or "docs/site" in name]


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_it_installs_and_onboards_outside_the_checkout(aws, clone, tarball, tmp_path, source):
    alone = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "collections"), "PYTHONPATH": ""}
    origin = tarball if source == "tarball" else f"git+file://{clone}"
    install = ["ansible-galaxy", "collection", "install", "--offline", origin]
    subprocess.run(install, env={**os.environ, **alone}, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    assert [path.name for path in tmp_path.glob("collections/ansible_collections/*/*") if path.is_dir()] == ["aws"]

    organisation = Organisation(aws)
    variables = {**organisation.variables(), "account_onboarding_accounts": ACCOUNTS}
    variables.update(account_onboarding_log_sources="config", sharedpolicy_in_worker=source == "tarball")
    process = playbook.start("sharedpolicy.aws.onboard_account", "-e", json.dumps(variables), env=alone, cwd=tmp_path)
    assert playbook.finish(process).changed == 1
    assert [(organisation.may(each) >= needs("config"), organisation.inside(each)[1]) for each in ACCOUNTS] == [
        (True, [AUDIT])
    ] * 2
