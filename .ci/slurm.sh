# shellcheck shell=bash
# Sourced by .ci/services. The tests start their own Slurm in namespaces of their own, so the packages
# must start no service. Slurm finds slurmstepd by a fixed path, so they cannot just be unpacked.

install_slurm() {
    local policy=/usr/sbin/policy-rc.d status=0
    # Debian's packages ask this program before they start anything, and 101 forbids it.
    if [ -e $policy ]; then $SUDO mv $policy $policy.before-slurm; fi
    printf '#!/bin/sh\nexit 101\n' | $SUDO install -m 755 /dev/stdin $policy
    apt_install slurmctld slurmd slurmdbd slurm-client munge mariadb-server-core mariadb-client-core iproute2 ||
        status=$?
    $SUDO rm $policy
    if [ -e $policy.before-slurm ]; then $SUDO mv $policy.before-slurm $policy; fi
    # Nor may they start with the machine.
    if [ $status = 0 ] && [ -d /run/systemd/system ]; then
        $SUDO systemctl --quiet disable slurmctld slurmd slurmdbd munge
    fi
    return $status
}

[ -x /usr/sbin/slurmdbd ] || install_slurm
