#!/bin/bash
# Records what real load generators print at a set rate, against servers on loopback. Run it as any user but root.
# The web server fails every fourth request, but at /slow it answers one in fifty late and fails none.
# vegeta.txt and wrk2.txt are not made here: they are synthetic, after those tools' documented output.
set -euo pipefail
cd "${1:-$(dirname "$0")}"
scratch=$(mktemp -d)
PATH=$PATH:$(pg_config --bindir)
trap 'kill $(jobs -p); wait; rm -rf "$scratch"' EXIT

python3 - <<'SERVER' 2>/dev/null &
import http.server, itertools, time
count = itertools.count(1)
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self) -> None:
        number, is_slow = next(count), self.path == "/slow"
        time.sleep(1.2 if is_slow and number % 50 == 0 else 0)
        self.send_response(200 if is_slow or number % 4 else 500)
        self.send_header("Content-Length", "0")
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", 18473), Handler).serve_forever()
SERVER
initdb --auth=trust --no-sync "$scratch/db" >/dev/null
postgres -D "$scratch/db" -k "$scratch" -h '' 2>/dev/null &
sleep 5

url=http://127.0.0.1:18473
hey -c 2 -q 50 -z 3s $url/ > hey.txt
oha -z 3s -c 2 -q 100 --latency-correction --no-tui --output-format json $url/ > oha-rate.txt
wrk -t1 -c4 -d4s --timeout 1s --latency $url/slow > wrk-timeouts.txt
cat > "$scratch/load.js" <<SCRIPT
import http from 'k6/http';
export const options = {scenarios: {load: {executor: 'constant-arrival-rate', rate: 50, duration: '3s', preAllocatedVUs: 1}}};
export default () => { http.get('$url/slow'); };
SCRIPT
k6 run --no-usage-report --address '' --quiet --summary-trend-stats 'avg,med,p(95),p(99)' --summary-export "$scratch/k6" "$scratch/load.js" >/dev/null 2>&1
cp "$scratch/k6" k6-arrival.txt
pgbench -h "$scratch" -i -q postgres 2>/dev/null
pgbench -h "$scratch" -S --rate 50 -T 2 --log --log-prefix="$scratch/log" postgres > pgbench-rate.txt
cat "$scratch"/log.* > pgbench-rate-log.txt
