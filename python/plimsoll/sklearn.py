"""The performance model as a scikit-learn estimator."""

import csv
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _commands
from ._native import InputError, UsageError
from ._result import Result
from ._values import Source, Value

COMMANDS = {command["name"]: command for command in _commands.COMMANDS}
# A name that implies no unit, no bound and no kind of result.
METRIC = "y"


class PerformanceModel(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a metric from numeric inputs, as `plimsoll fit` does.

    The parameters are that command's flags, with `random_state` for --seed. Columns named like `cpu` and
    `memory_mib` are known as resources. After fitting, `result_` is the command's answer, which
    `plimsoll.size` takes as a model of the metric `y`.
    """

    def __init__(
        self,
        method: str = "auto",
        submodels: str | None = None,
        transform_target: str = "auto",
        folds: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.method = method
        self.submodels = submodels
        self.transform_target = transform_target
        self.folds = folds
        self.random_state = random_state

    def _inputs(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)]))

    def _run(self, name: str, model: list[Source], header: list[str], rows: Any, **flags: Value) -> Result:
        with tempfile.TemporaryDirectory(prefix="plimsoll-") as scratch:
            with open(table := Path(scratch, "table.csv"), "w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *rows.tolist()])
            try:
                return _commands.run(
                    COMMANDS[name], (*model, table), flags | {"decimal": "point"}, draws=False
                )
            except (InputError, UsageError) as error:
                raise ValueError(str(error)) from error

    def fit(self, X: Any, y: Any) -> "PerformanceModel":
        """Fit to a row for each run."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        if METRIC in (inputs := self._inputs()):
            raise ValueError(f"an input may not be called {METRIC}; rename it")
        self.result_ = self._run(
            "fit",
            [],
            [*inputs, METRIC],
            np.column_stack([X, y]),
            metric=METRIC,
            inputs=inputs,
            method=self.method,
            submodels=self.submodels,
            transform=self.transform_target,
            folds=self.folds,
            seed=self.random_state,
        )
        return self

    def _predict(self, X: Any, fields: list[str], level: float | None) -> NDArray[np.float64]:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        predictions = self._run("predict", [self.result_], self._inputs(), X, level=level)["predictions"]
        return np.array([[row[field] for field in fields] for row in predictions], dtype=np.float64)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The typical run at each row."""
        return self._predict(X, ["value"], None)[:, 0]

    def predict_interval(self, X: Any, level: float = 0.9) -> NDArray[np.float64]:
        """For each row, the lower and upper ends of an interval that holds a new run with chance `level`."""
        return self._predict(X, ["lower", "upper"], level)
