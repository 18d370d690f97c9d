# shellcheck shell=bash
# Sourced by .ci/run and .ci/services.

SUDO=$([ "$(id -u)" = 0 ] || echo sudo)
failed=()

apt_install() {
    $SUDO env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "$@" >/dev/null
}

# Runs one check. A failure is noted, and the others still run.
check() {
    local status
    printf '\n== [%d min] %s\n' $((SECONDS / 60)) "$*"
    set +e
    (
        set -e
        "$@"
    )
    status=$?
    set -e
    [ $status = 0 ] || failed+=("$*")
}

# Lists the checks that failed, and fails if there are any.
summarise() {
    printf '\n== [%d min] %d failed\n' $((SECONDS / 60)) ${#failed[@]}
    [ ${#failed[@]} = 0 ] || { printf '%s\n' "${failed[@]}" && return 1; }
}
