import pandas
import pytest
from plimsoll.sklearn import PerformanceModel
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::plimsoll.PlimsollWarning")


@parametrize_with_checks([PerformanceModel()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


def test_it_predicts_runs_that_it_has_not_seen():
    runs = pandas.read_csv("examples/sqlite-lookup.csv").sample(frac=1, random_state=0)
    inputs, speed = runs[["cpu", "memory_mib", "iops"]], runs["ops_per_s"]
    model = PerformanceModel().fit(inputs[:150], speed[:150])
    lower, upper = model.predict_interval(inputs[150:]).T
    assert model.score(inputs[150:], speed[150:]) > 0.9
    assert 0.8 < speed[150:].between(lower, upper).mean() < 0.98
