import shutil
import subprocess

import pytest

from tests.support.environment import ROOT


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, with its tarball built."""
    directory = tmp_path_factory.mktemp("project") / "any-name"
    names = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True).splitlines()
    for name in names:
        if (ROOT / name).exists():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, directory / name)
    git = "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false"
    script = f"git init -q && git add -A && {git} commit -qm test && ansible-galaxy collection build"
    subprocess.run(script, shell=True, cwd=directory, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return directory


@pytest.fixture(scope="session")
def tarball(clone):
    return next(clone.glob("*.tar.gz"))
