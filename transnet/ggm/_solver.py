"""The choice between the native solvers and cvxpy."""

from __future__ import annotations

from typing import Any, Literal, get_args

from transnet._messages import unknown

Solver = Literal["native", "cvxpy"]


def check_solver(solver: str) -> None:
    if solver not in get_args(Solver):
        raise unknown("solver", solver, get_args(Solver))


def import_cvxpy() -> Any:
    try:
        import cvxpy
    except ImportError as error:
        raise ImportError('solver="cvxpy" needs: pip install ".[cvxpy]" in the transnet checkout.') from error
    return cvxpy
