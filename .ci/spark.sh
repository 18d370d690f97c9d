# shellcheck shell=bash
# Sourced by .ci/services. Installs Java and PySpark, and defines `test_spark`, which checks the driver's
# types and runs it on a local cluster. Call that once target/debug/plimsoll and the wheel are built.

command -v java >/dev/null || apt_install default-jre-headless
python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv

spark_python=$(mktemp -d --tmpdir="${scratch:-/tmp}")
python3 -m venv "$spark_python"
"$spark_python/bin/pip" install --quiet --no-compile --requirement integrations/spark/requirements.txt mypy target/wheels/*.whl

test_spark() {
    "$spark_python/bin/mypy" --strict integrations/spark &&
        "$spark_python/bin/python" -B -m unittest discover integrations/spark
}
