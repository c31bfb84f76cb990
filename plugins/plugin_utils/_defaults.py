"""What a task takes from `module_defaults`, beyond what Ansible hands it.

Ansible gives the defaults for amazon.aws only to amazon.aws. It also lets a block's mapping replace the play's whole,
and a task's option replace a default whole. That would send a task to another account, switch off the play's guards,
or move the task to another lock store.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.module_utils.common.validation import check_type_dict
from ansible.utils.display import Display

from ..module_utils._errors import TaskError
from ..module_utils._lock.backends import inherit
from ..module_utils._options.layers import CONNECTION_NAMES, all_refusals, replaced_connection_options
from ._account_conflicts import ACCOUNT_OPTIONS, KeyInLayer, check_the_innermost_is_used

_ALL_MODULES, _MODULES_WITH_A_LOCK = "group/sharedpolicy.aws.aws", "group/sharedpolicy.aws.statements"
_OUR_GROUPS = (_ALL_MODULES, _MODULES_WITH_A_LOCK)
# Ansible gives `group/aws` the first of these names.
_AMAZON_GROUPS = ("group/ansible.builtin.aws", "group/amazon.aws.aws")
_COMMUNITY_GROUPS = ("group/community.aws.aws",)
# amazon.aws takes these before its release 10.
_OLDER_ALIASES = {
    "ec2_access_key": "access_key", "ec2_secret_key": "secret_key", "ec2_region": "region", "ec2_url": "endpoint_url",
    "s3_url": "endpoint_url", "security_token": "session_token", "aws_security_token": "session_token",
    "access_token": "session_token",
}  # fmt: skip
_OPTION_OF = {**CONNECTION_NAMES, **_OLDER_ALIASES}

Options = dict[str, Any]


class ModuleDefaults:
    """A *layer* is the `module_defaults` of the play, a role, a block or the task."""

    def __init__(self, layers: Sequence[Mapping[str, Any]], template: Callable[[Any], Any], omitted: object) -> None:
        """`omitted` is the marker that `omit` leaves in a value before ansible-core 2.19."""
        self._layers, self._template, self._omitted = layers, template, omitted

    def connection(self, module: str, options: Options, *, takes_lock: bool) -> Options:
        """`options`, and the connection options that they leave to the defaults.

        The module's own defaults count most, then those of our groups, of amazon.aws and of community.aws.
        """
        ours = _OUR_GROUPS if takes_lock else (_ALL_MODULES,)
        keys = [_key_of(module)]
        for groups in (ours, _AMAZON_GROUPS, _COMMUNITY_GROUPS):
            keys += reversed(self._in_ansibles_order(groups))
        for key in keys:
            options = {**self._connection_under(key, replaced_connection_options(options)), **options}
        check_the_innermost_is_used(connection_in(options), list(self._keys_in_layers(keys)))
        return options

    def check_attachments_have_an_account(self, options: Options) -> None:
        """iam_policy_attach takes no lock, so Ansible does not give it the account of the play's statement tasks."""
        theirs = connection_in(self._connection_under(_MODULES_WITH_A_LOCK))
        names_its_own = connection_in(options).keys() & {*ACCOUNT_OPTIONS, "expected_account"}
        if theirs.keys() & ACCOUNT_OPTIONS and not names_its_own:
            raise TaskError(
                f"The module_defaults for {_MODULES_WITH_A_LOCK} name an account, but do not reach this module, so it "
                f"would act with the environment's credentials. Nothing was changed. Name the account under "
                f"{_ALL_MODULES}. If the environment's is meant, give this task its expected_account."
            )

    def guards(self, module: str, options: Options, limits: Sequence[str]) -> Options:
        """`options` with every layer's `refuse`. Each of `limits` that they lack comes from the innermost that has it.

        `accept` lifts a refusal, so it does not come from a layer that another has replaced.
        """
        for keys in ((_key_of(module),), _OUR_GROUPS):
            options = self._with_guards(options, self._innermost_first(keys, past_an_empty_one=True), limits)
        if "accept" not in options:
            for defaults in self._in_effect(_OUR_GROUPS):
                options.update(self._if_defined("accept", defaults))
        return options

    def lock(self, module: str, options: Options) -> Options:
        """`options`, with their `lock` laid over that of each layer."""
        for keys in ((_key_of(module),), _OUR_GROUPS):
            options = self._with_lock(options, self._innermost_first(keys))
        return options

    def for_module_only(self, module: str, limits: Sequence[str]) -> Options:
        """The connection, guards and lock in the defaults that name this module, and not a group."""
        key = _key_of(module)
        layers = list(self._innermost_first((key,)))
        return self._with_lock(self._with_guards(self._connection_under(key), layers, limits), layers)

    def _with_guards(self, options: Options, innermost_first: Iterable[Any], limits: Sequence[str]) -> Options:
        options = dict(options)
        for defaults in innermost_first:
            for outer in self._refusals(defaults):
                options["refuse"] = all_refusals(outer, options.get("refuse", []))
            for name in (each for each in limits if each not in options):
                options.update(self._if_defined(name, defaults))
        return options

    def _with_lock(self, options: Options, innermost_first: Iterable[Any]) -> Options:
        try:
            lock = check_type_dict(options.get("lock") or {})
        except TypeError:
            return options  # The module's own validation reports it.
        for defaults in innermost_first:
            if outer := self._rendered(defaults, ["lock"]).get("lock"):
                lock = inherit(lock, check_type_dict(outer))
        return {**options, "lock": lock} if lock else options

    def _connection_under(self, key: str, unwanted: Collection[str] = ()) -> Options:
        """The connection options of all layers for one key, without the `unwanted` ones."""
        found: Options = {}
        closed = set(unwanted)
        for defaults in self._innermost_first((key,)):
            names = [alias for alias, name in _OPTION_OF.items() if name not in closed]
            inner = {_OLDER_ALIASES.get(name, name): each for name, each in self._rendered(defaults, names).items()}
            found.update(inner)
            closed |= replaced_connection_options(inner)
            # An outer layer's role and expected id are for its own account, and not for the one that this layer names.
            if not self._defined_connection(defaults).keys().isdisjoint(ACCOUNT_OPTIONS):
                closed |= {"assume_role", "expected_account"}
        return found

    def _keys_in_layers(self, keys: Sequence[str]) -> Iterator[KeyInLayer]:
        """Innermost first, and within a layer in the order of `keys`."""
        dropped = set()
        for depth, layer in reversed(list(enumerate(self._layers))):
            for key in (each for each in keys if each in layer and each not in dropped):
                if layer[key]:
                    yield KeyInLayer(depth, key, self._defined_connection(layer[key]))
                else:
                    dropped.add(key)

    def _defined_connection(self, defaults: Any) -> Options:
        """An option with an undefined variable is left out. If the task needs it, `_connection_under` fails."""
        found: Options = {}
        for name in _OPTION_OF:
            if not isinstance(defaults, Mapping) or name in defaults:
                with suppress(AnsibleUndefinedVariable):
                    found.update(self._rendered(defaults, [name]))
        return connection_in(found)

    def _in_ansibles_order(self, keys: Sequence[str]) -> list[str]:
        """Those of `keys` that any layer has. The last counts most."""
        return list(dict.fromkeys(key for layer in self._layers for key in layer if key in keys))

    def _in_effect(self, keys: Sequence[str]) -> list[Any]:
        """The innermost defaults for each key, which are all that Ansible uses. The last counts most."""
        innermost = {key: defaults for layer in self._layers for key, defaults in layer.items() if key in keys}
        return [defaults for defaults in innermost.values() if defaults]

    def _innermost_first(self, keys: Sequence[str], *, past_an_empty_one: bool = False) -> Iterator[Any]:
        """The defaults for these keys, from the task outwards.

        An empty mapping ends a key's, as that is Ansible's way to drop the defaults from further out.
        """
        wanted = set(keys)
        for layer in reversed(self._layers):
            for key in reversed(list(layer)):
                if key in wanted and layer[key]:
                    yield layer[key]
                elif not past_an_empty_one:
                    wanted.discard(key)

    def _refusals(self, defaults: Any) -> list[Any]:
        """A list is rendered item by item, so that an undefined variable in one does not cost the others."""
        pieces = [defaults]
        if isinstance(defaults, Mapping) and isinstance(defaults.get("refuse"), list):
            pieces = [{"refuse": each} for each in defaults["refuse"]]
        return [found for each in pieces for found in self._if_defined("refuse", each).values()]

    def _if_defined(self, name: str, defaults: Any) -> Options:
        """The option `name`, or nothing and a warning if its variable is undefined.

        Ansible does not render a default that it does not use, so one can name a variable that this task lacks.
        """
        try:
            return self._rendered(defaults, [name])
        except AnsibleUndefinedVariable:
            Display().warning(f"A value for {name} in module_defaults has an undefined variable, and is left out.")
            return {}

    def _rendered(self, defaults: Any, names: Sequence[str]) -> Options:
        """Only `names` are rendered. `defaults` is a mapping, or a template that gives one."""
        if isinstance(defaults, Mapping):
            defaults = {name: defaults[name] for name in names if name in defaults}
        rendered = self._without_omitted(self._template({"defaults": defaults})).get("defaults") or {}
        return {name: value for name, value in rendered.items() if name in names}

    def _without_omitted(self, options: Mapping[str, Any]) -> Options:
        kept = {name: each for name, each in options.items() if each is None or each != self._omitted}
        return {name: self._without_omitted(each) if isinstance(each, Mapping) else each for name, each in kept.items()}


def connection_in(options: Options) -> Options:
    """The connection options that have a value, each under its own name and not an alias."""
    return {
        _OPTION_OF[name]: value for name, value in options.items() if name in _OPTION_OF and value not in (None, "")
    }


def _key_of(module: str) -> str:
    return f"sharedpolicy.aws.{module}"
