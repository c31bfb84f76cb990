"""Runs the role's task in this process. tests/playbooks runs the role itself."""

import json

import yaml

from .environment import ROOT

PREFIX = "account_onboarding_"
DEFAULTS = yaml.safe_load((ROOT / "roles/account_onboarding/defaults/main.yml").read_text())


class Role:
    def __init__(self, run, variables):
        self.run = run
        self.answers = {name.removeprefix(PREFIX): value for name, value in {**DEFAULTS, **variables}.items()}

    def attempt(self, *, check=False, options=None, **answers):
        """The result, with `changed` as a list of the parts that have changed."""
        answers = json.loads(json.dumps({**self.answers, "account_lock": answers.get("lock", {}), **answers}))
        result = self.run.attempt("account_onboarding_step", answers=answers, check=check, **(options or {}))
        parts = list(result.get("summary", {}).get("access", {}))
        return {**result, "changed": parts or ["unconfirmed"] * result["changed"]}

    def __call__(self, **answers):
        result = self.attempt(**answers)
        assert not result.get("failed"), result["msg"]
        return result

    def fails(self, **answers):
        result = self.attempt(**answers)
        assert result.get("failed"), result
        return result["msg"]
