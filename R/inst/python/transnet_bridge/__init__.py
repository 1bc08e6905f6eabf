"""The Python half of the R package. It takes and returns only what reticulate converts the same way everywhere."""

import logging
import warnings
from logging.handlers import BufferingHandler
from typing import Any

from transnet._utils.terms import speaking
from transnet_bridge import data, results
from transnet_bridge.wording import RTerms, reworded


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run a function of `data` or `results`, and return what it said, for R to signal as its own conditions."""
    function = getattr(data, name, None) or getattr(results, name)
    logger, log = logging.getLogger("transnet"), BufferingHandler(capacity=10**6)
    log.setLevel(logging.WARNING)
    logger.addHandler(log)
    with warnings.catch_warnings(record=True) as caught, speaking(RTerms(name)):
        warnings.simplefilter("default", UserWarning)
        try:
            outcome = {"value": function(**arguments)}
        except ValueError as error:
            outcome = {"error": reworded(str(error))}
        except ModuleNotFoundError as error:
            outcome = {"error": f"Python lacks the package {error.name!r}. See ?install_transnet."}
        except Exception as error:
            outcome = {"error": f"{type(error).__name__}: {error}"}
        finally:
            logger.removeHandler(log)
    return outcome | {
        "messages": [reworded(record.getMessage()) for record in log.buffer],
        "warnings": [reworded(str(warning.message)) for warning in caught],
    }
