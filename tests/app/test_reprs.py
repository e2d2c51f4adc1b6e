"""asyncio puts a bound method's `repr` into its warnings, so a part that holds the secrets must not print them."""

import dataclasses
import importlib
import inspect
import pkgutil

import app


def test_no_part_prints_the_secrets_that_it_masks():
    modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(app.__path__, "app.")]
    classes = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    holders = [each for each in classes if {"secrets", "_secrets"} & set(getattr(each, "__dataclass_fields__", ()))]
    parts = [each(*(["hunter2"] for _ in dataclasses.fields(each))) for each in holders if not inspect.isabstract(each)]

    assert parts and not [type(part) for part in parts if "hunter2" in repr(part)]
