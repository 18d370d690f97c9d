import json
import os
import runpy
import shlex
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import nbclient
import nbformat
import pandas
import plimsoll
import polars
import pytest

PYTHON = Path(__file__).parent.parent
RUNS, REQUESTS = "examples/sqlite-lookup.csv", "examples/synthetic-requests.csv"
FLEET, JOBS = "examples/synthetic-fleet.csv", "examples/synthetic-cluster-jobs.csv"

pytestmark = pytest.mark.filterwarnings("ignore::plimsoll.PlimsollWarning")


def command(line):
    done = subprocess.run(
        [sys.executable, "-m", "plimsoll", "--json", *shlex.split(line)], capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def without_timings(answer):
    if isinstance(answer, dict):
        return {name: without_timings(value) for name, value in answer.items() if "seconds" not in name}
    return [without_timings(value) for value in answer] if isinstance(answer, list) else answer


LINEAR = dict(metric="ops_per_s", method="linear")
CASES = {
    "fit": ([RUNS], LINEAR, "--metric ops_per_s --method linear"),
    "predict": (["model.json", RUNS], dict(level=0.8), "--level 0.8"),
    "drift": (["model.json", RUNS], {}, ""),
    "evaluate": ([RUNS], LINEAR, "--metric ops_per_s --method linear"),
    "size": (
        ["model.json"],
        dict(target="ops_per_s>=20000", given={"iops": 1200}, price={"cpu": 0.03, "memory_gib": 0.004}),
        "--target 'ops_per_s>=20000' --given iops=1200 --price cpu=0.03 --price memory_gib=0.004",
    ),
    "demand": ([JOBS], dict(by="user", step=timedelta(days=1)), "--by user --step 1d"),
    "users": ([JOBS], dict(clusters=3), "--clusters 3"),
    "summarize": ([JOBS], dict(out="new.summary"), "--out new.summary"),
    "merge": (["jobs.summary"], dict(out="new.summary"), "--out new.summary"),
    "forecast": (
        [REQUESTS],
        dict(horizon="6h", quantile=[0.75, 0.99], from_=datetime(2025, 2, 10, tzinfo=UTC)),
        "--horizon 6h --quantile 0.75,0.99 --from 2025-02-10T00:00:00Z",
    ),
    "backtest": ([REQUESTS], dict(horizon="3h", origins=3), "--horizon 3h --origins 3"),
    "plan": (
        [REQUESTS],
        dict(constant=True, node={"requests_per_s": 5e4}),
        "--constant --node requests_per_s=5e4",
    ),
    "rightsize": ([FLEET], dict(memory_risk=0.01), "--memory-risk 0.01"),
    "pack": ([FLEET], dict(node={"cpu": 16, "memory": "64Gi"}), "--node cpu=16,memory=64Gi"),
    "simulate": ([JOBS], dict(growth="10%"), "--growth 10%"),
    "usage": ([JOBS], {}, ""),
}


@pytest.mark.parametrize("name", [name for name in plimsoll.__all__ if name.islower() and name[0] != "_"])
def test_each_function_equals_its_command(name):
    sources, keywords, flags = CASES[name]
    if "model.json" in sources:
        plimsoll.fit(RUNS, **LINEAR, out="model.json")
    if "jobs.summary" in sources:
        plimsoll.summarize(JOBS, out="jobs.summary")
    result = getattr(plimsoll, name)(*sources, **keywords)
    expected = command(f"{name} {' '.join(sources)} {flags}")
    # Only evaluate reports how long it took.
    compared = without_timings if name == "evaluate" else dict
    assert compared(result.to_dict()) == compared(expected)
    for table in [None, *result.tables]:
        assert len(result.to_pandas(table)) == len(result.to_polars(table)) > 0
    assert ("<iframe" in (result._repr_html_() or "")) == (name not in ("summarize", "merge"))


@pytest.mark.parametrize(
    "read",
    [
        pandas.read_csv,
        lambda path: pandas.read_csv(path, parse_dates=[0], index_col=0).rename_axis(None),
        lambda path: pandas.read_csv(path, parse_dates=[0], index_col=0).tz_convert("Asia/Tokyo").squeeze(),
        lambda path: pandas.read_csv(path).sample(frac=1, random_state=0),
        polars.read_csv,
        lambda path: polars.read_csv(path, try_parse_dates=True),
    ],
)
def test_a_frame_gives_what_its_file_does(read):
    assert plimsoll.demand(read(REQUESTS))["series"] == plimsoll.demand(REQUESTS)["series"]


def test_results_are_frames_and_inputs():
    frame = plimsoll.forecast(REQUESTS, horizon="2h", method="seasonal").to_pandas()
    assert list(frame.columns) == ["name", "resource", "time", "value", "lower", "upper"]
    assert frame["time"][0] == pandas.Timestamp("2025-03-05", tz="UTC")
    model = plimsoll.fit(polars.read_csv(RUNS), **LINEAR)
    assert plimsoll.size(model, target="ops_per_s>=20000", given={"iops": 1200}).ok
    impossible = plimsoll.size(model, target="ops_per_s>=1e9", given={"iops": 1200})
    assert not impossible.ok and impossible["allocation"] is None


def test_errors_and_warnings_are_typed():
    with pytest.raises(plimsoll.UsageError, match="`lead_time` needs"):
        plimsoll.plan(REQUESTS, lead_time="1h")
    with pytest.raises(plimsoll.UsageError, match="not a duration"):
        plimsoll.forecast(REQUESTS, horizon="soon")
    with pytest.raises(plimsoll.InputError, match="^--help"):
        plimsoll.forecast("--help")
    with pytest.raises(plimsoll.InputError, match="^frame.csv"):
        plimsoll.forecast(pandas.DataFrame({"a": ["b"]}))
    with pytest.raises(TypeError, match="horizont"):
        plimsoll.forecast(REQUESTS, horizont="1h")
    with pytest.warns(plimsoll.PlimsollWarning) as caught:
        plimsoll.plan(REQUESTS, risk=0.95)
    assert ("high_risk", __file__) in [(one.message.code, one.filename) for one in caught]


def test_ctrl_c_ends_a_call_and_its_work():
    # The timer is a Python thread, so it fires only if the call has released the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        plimsoll.backtest(REQUESTS, horizon="24h", origins=1000, out="backtest.json")
    used = -1.0
    while time.process_time() - used > 0.05:
        used = time.process_time()
        time.sleep(0.5)
    assert not Path("backtest.json").exists()


def test_the_stub_is_current():
    stub = runpy.run_path(str(PYTHON / "make_stub.py"))["stub"]()
    assert (PYTHON / "plimsoll/__init__.pyi").read_text() == stub, "run make_stub.py"


def test_the_notebook_runs():
    notebook = nbformat.read(PYTHON / "example.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<iframe" in output.get("text/html", "") for output in outputs)
