#!/usr/bin/env bash
# Starts a Slurm with accounting, runs a script against it, and ends it.
#
#     cluster.sh NODES CORES GPUS SCRIPT [LINE OF slurm.conf]...
#
# Slurm's daemons listen on every address, so they get a network with nothing but loopback. They get
# process ids of their own too, so that none outlives this script.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
if [ $$ != 1 ]; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    exec $sudo unshare --net --uts --ipc --pid --mount-proc --fork --kill-child bash "$0" "$@"
fi
nodes=$1 cores=$2 gpus=$3 script=$4
shift 4

# sreport reads an hour only once it is half over, so the cluster lives in a zone where that has just happened.
TZ=$(printf 'LOCAL-0:%02d' $(((91 - 10#$(date -u +%M)) % 60)))
export TZ
hostname localhost
ip link set lo up
# Names are looked up only for a kind of address of which there is one besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
# All state is kept in memory that only this namespace sees.
mount -t tmpfs -o mode=755,dev tmpfs /run
root=/run/cluster
mkdir -p $root/{state,spool}
export SLURM_CONF=$root/slurm.conf
trap '[ $? = 0 ] || tail -n 15 $root/*.log >&2' EXIT

# Waits up to a minute for a command to succeed.
await() {
    for _ in $(seq 300); do
        "$@" >/dev/null 2>&1 && return
        sleep 0.2
    done
    "$@"
}

# Submits a job as one of the users, and prints its id.
submit() {
    local user=$1
    shift
    setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups \
        sbatch --parsable --chdir / --output /dev/null "$@"
}

# Succeeds if a job is in a state.
is() { [ "$(squeue --noheader --states all --jobs "$1" --format %T)" = "$2" ]; }

# Waits until the accounting shows no job that runs, or that waits for anything but its owner.
drain() {
    while squeue --noheader --format %r | grep -qvE 'JobHeld|Partition|DependencyNever'; do sleep 0.5; done
    await bash -c '! sacct --allusers --noheader -X -S now-1days -o State,Reason | grep -E "RUNNING|SUSPENDED"'
    await bash -c 'sdiag | grep -q "DBD Agent queue size: 0"'
}

cat >$SLURM_CONF <<END
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation=$root/state
SlurmdSpoolDir=$root/spool/%n
SlurmctldPidFile=$root/slurmctld.pid
SlurmdPidFile=$root/slurmd-%n.pid
SlurmctldLogFile=$root/slurmctld.log
SlurmdLogFile=$root/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerType=sched/backfill
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0,sched_min_interval=0
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
AccountingStorageTRES=gres/gpu
AccountingStorageEnforce=associations
GresTypes=gpu
PartitionName=main Nodes=ALL Default=YES MaxTime=60 TRESBillingWeights=CPU=2,Mem=4G,GRES/gpu=10
END
for node in $(seq "$nodes"); do
    echo "NodeName=n$node NodeHostname=localhost Port=$((7000 + node)) CPUs=$cores RealMemory=$((cores * 1024))" \
        "$([ "$gpus" = 0 ] || echo "Gres=gpu:$gpus")"
    for gpu in $(seq "$gpus"); do
        # Each stands in for a GPU, and is the null device.
        mknod "$root/gpu-$node-$gpu" c 1 3
        echo "NodeName=n$node Name=gpu File=$root/gpu-$node-$gpu" >>$root/gres.conf
    done
done >>$SLURM_CONF
printf '%s\n' "$@" >>$SLURM_CONF
install -m 600 /dev/stdin $root/slurmdbd.conf <<END
DbdHost=localhost
SlurmUser=root
PidFile=$root/slurmdbd.pid
LogFile=$root/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
END

mkdir /run/munge
mungekey --keyfile $root/munge.key
munged --force --key-file $root/munge.key --log-file $root/munged.log --seed-file $root/munge.seed
database=(--no-defaults --datadir=$root/database --innodb-log-file-size=16M --innodb-use-native-aio=0)
mariadb-install-db "${database[@]}" --skip-test-db >$root/database.log 2>&1
mariadbd "${database[@]}" --user root --socket $root/database.socket --skip-grant-tables --bind-address 127.0.0.1 \
    >$root/database.log 2>&1 &
await mariadb --no-defaults --socket $root/database.socket --execute 'select 1'
slurmdbd
await sacctmgr show cluster
{
    sacctmgr --immediate add cluster test
    sacctmgr --immediate add account physics,biology
    # Every Debian has these users.
    sacctmgr --immediate add user daemon,bin account=physics
    sacctmgr --immediate add user nobody account=biology
} >/dev/null
slurmctld
for node in $(seq "$nodes"); do slurmd -N "n$node"; done
await bash -c "[ \$(sinfo --noheader --Node --states idle --responding | wc -l) = $nodes ]"

# shellcheck source=/dev/null
source "$script"
