"""Loads the action that every module shares. It is short, since Ansible compiles this file again in each run."""

import importlib

from ._loading import loading_quickly, with_a_roomy_stack

with loading_quickly():
    with_a_roomy_stack(lambda: importlib.import_module("._shared_action", __package__))
    from ._shared_action import Action

__all__ = ["Action"]
