# shellcheck shell=bash
# A workload with all that makes accounting hard, for two nodes of four cores and two GPUs each.

# Holds some MiB for some seconds.
hold() { echo "perl -e 'vec(\$x, $1 * 2**20, 8) = 1; sleep $2'"; }

requeued=$(submit nobody -J requeued -c 1 -t 5 --wrap 'sleep 8')
suspended=$(submit bin -J suspended -c 2 -t 5 --wrap 'sleep 16')
submit daemon -J steps -n 2 --mem 1G -t 5 \
    --wrap "srun -n 1 --exact --mem 400M $(hold 100 6) & srun -n 1 --exact --mem 400M $(hold 100 6) & wait"
submit nobody -J training -c 1 --gres gpu:2 --mem 2G -t 10 --wrap 'sleep 7'
submit daemon -J array --array 1-5%3 -c 1 -t 2 --wrap 'sleep 3'
submit daemon -J failing -c 2 -t 2 --wrap 'sleep 4; exit 3'
submit bin -J wide -N 2 -n 6 -t 2 --wrap 'srun sleep 3'
submit bin -J held --hold -c 4 --wrap true
submit bin -J endless -c 4 -t 2-0 --wrap true
cancelled=$(submit nobody -J cancelled -N 2 -n 8 --wrap true)

await is "$suspended" RUNNING
await is "$requeued" RUNNING
sleep 3
scontrol suspend "$suspended"
scontrol requeue "$requeued"
await is "$requeued" PENDING
# Slurm would make it wait for two minutes.
scontrol update JobId="$requeued" StartTime=now
scancel "$cancelled"
sleep 4
scontrol resume "$suspended"
drain
