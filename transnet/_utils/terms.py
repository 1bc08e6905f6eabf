"""The remedies that messages offer, in the terms of the front end that is running: Python, the command line or R."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class Terms:
    """Python's terms. Another front end overrides them."""

    #: What this front end has in place of a Python function or expression.
    expressions: Mapping[str, str] = {}

    def option(self, name: str, value: object) -> str:
        return f"{name}=" if value is None else f"{name}={value!r}"

    def record(self, key: str) -> str:
        return f"uns[{key!r}]"


# One stack for the process, as worker threads speak to the same user.
_active = [Terms()]


@contextmanager
def speaking(terms: Terms) -> Iterator[None]:
    _active.append(terms)
    try:
        yield
    finally:
        _active.pop()


def option(name: str, value: object = None) -> str:
    """A keyword for the user to pass.

    >>> option("sheet"), option("genes_in", "rows")
    ('sheet=', "genes_in='rows'")
    """
    return _active[-1].option(name, value)


def code(python: str) -> str:
    """A function or expression for the user to run."""
    return _active[-1].expressions.get(python, python)


def record(key: str) -> str:
    """An entry of `uns` for the user to look at."""
    return _active[-1].record(key)
