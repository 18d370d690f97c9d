# shellcheck shell=bash
# Sourced by .ci/services: installs and starts what the ignored tests of `profile` need.
# It expects apt_install and $SUDO, and defines profile_stop.

apt_install busybox-static cpio e2fsprogs fdisk fio libvirt-clients libvirt-daemon libvirt-daemon-driver-qemu \
    postgresql qemu-system-x86 redis-server
command -v docker >/dev/null || apt_install docker.io

profile_scratch=$(mktemp -d)
chmod 755 "$profile_scratch"
export PLIMSOLL_TEST_GUEST=$profile_scratch/guest
"$(dirname "${BASH_SOURCE[0]}")/../crates/plimsoll/tests/cli/profile/guest/build.sh" "$PLIMSOLL_TEST_GUEST"

# Waits up to half a minute for a command to succeed.
profile_await() {
    for _ in $(seq 60); do
        "$@" >/dev/null 2>&1 && return
        sleep 0.5
    done
    "$@"
}

if ! $SUDO docker info >/dev/null 2>&1; then
    $SUDO dockerd --bridge=none --iptables=false --pidfile "$profile_scratch/dockerd.pid" >"$profile_scratch/dockerd.log" 2>&1 &
    profile_await $SUDO docker info
fi

if ! $SUDO virsh --connect qemu:///system version >/dev/null 2>&1; then
    # The daemon's package alone brings no settings, user or log daemon, and so no virtual network either.
    if [ ! -e /etc/libvirt/qemu.conf ]; then
        $SUDO mkdir -p /etc/libvirt
        printf '%s\n' 'user = "root"' 'group = "root"' 'stdio_handler = "file"' 'security_driver = "none"' \
            'namespaces = []' | $SUDO tee /etc/libvirt/qemu.conf >/dev/null
        touch "$profile_scratch/wrote-qemu.conf"
    fi
    # libvirt looks up its usual account before it reads the settings that replace it.
    getent group libvirt-qemu >/dev/null || $SUDO groupadd --system libvirt-qemu
    getent passwd libvirt-qemu >/dev/null || $SUDO useradd --system --gid libvirt-qemu --shell /usr/sbin/nologin libvirt-qemu
    # Without polkit, the socket's permissions keep everyone but root out.
    printf '%s\n' 'auth_unix_rw = "none"' 'unix_sock_rw_perms = "0700"' >"$profile_scratch/libvirtd.conf"
    $SUDO mkdir -p /var/log/libvirt
    $SUDO /usr/sbin/libvirtd --daemon --config "$profile_scratch/libvirtd.conf" --pid-file "$profile_scratch/libvirtd.pid"
    profile_await $SUDO virsh --connect qemu:///system version
fi

profile_stop() {
    local file
    for file in "$profile_scratch"/*.pid; do
        [ ! -e "$file" ] || $SUDO kill "$($SUDO cat "$file")"
    done
    [ ! -e "$profile_scratch/wrote-qemu.conf" ] || $SUDO rm /etc/libvirt/qemu.conf
    $SUDO rm -rf "$profile_scratch"
}
