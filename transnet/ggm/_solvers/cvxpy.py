"""The choice between the native solvers and cvxpy."""

from typing import Any, Literal, get_args

from transnet._utils.checks import check_choice

Solver = Literal["native", "cvxpy"]


def check_solver(solver: str) -> None:
    check_choice(solver, "solver", get_args(Solver))


def import_cvxpy() -> Any:
    try:
        import cvxpy
    except ImportError as error:
        raise ImportError('solver="cvxpy" needs: pip install ".[cvxpy]" in the transnet checkout.') from error
    return cvxpy
