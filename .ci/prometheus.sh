# shellcheck shell=bash
# Sourced by .ci/services. The tests start their own Prometheus on a free loopback port, so the
# package is unpacked for its two programs rather than installed, which would start a service.

command -v openssl >/dev/null || apt_install openssl

if ! command -v prometheus >/dev/null || ! command -v promtool >/dev/null; then
    prometheus_root=$(mktemp -d --tmpdir="${scratch:-/tmp}")
    (
        cd "$prometheus_root" || exit
        apt-get download prometheus
        # After Debian 12, promtool is a package of its own.
        if apt-cache show promtool >/dev/null 2>&1; then apt-get download promtool; fi
        for package in ./*.deb; do dpkg-deb --extract "$package" .; done
    )
    export PATH="$prometheus_root/usr/bin:$PATH"
fi
