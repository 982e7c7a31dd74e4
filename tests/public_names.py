"""The package's modules and public names, for the tests that go through all of them."""

import inspect
import operator
import pkgutil

import mjxutils as mxu

MODULES = [
    module.name
    for module in pkgutil.walk_packages(mxu.__path__, "mjxutils.")
    if module.name != "mjxutils.__main__"
]


def find(name, namespace=mxu):
    return operator.attrgetter(name)(namespace)


def _public_names(namespace, prefix=""):
    for name in namespace.__all__:
        member = getattr(namespace, name)
        if inspect.ismodule(member):
            yield from _public_names(member, f"{prefix}{name}.")
        else:
            yield prefix + name


_ALL = list(_public_names(mxu))
REFERENCE_FUNCTIONS = [x for x in _ALL if x.startswith("reference.") and callable(find(x))]
FUNCTIONS = [x for x in _ALL if inspect.isfunction(find(x)) and x not in REFERENCE_FUNCTIONS]
CLASSES = [x for x in _ALL if inspect.isclass(find(x)) and not x.startswith("reference.")]
