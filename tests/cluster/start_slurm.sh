#!/usr/bin/env bash
# A one-node SLURM for tests, from Debian's packages: apt-get install slurm-wlm munge
#
#   export SLURM_CONF=$(tests/cluster/start_slurm.sh)
#   export PATH=$(dirname "$SLURM_CONF")/bin:$PATH
#   tests/cluster/start_slurm.sh stop
#
# It runs as the caller, listens on the loopback address only, and keeps all its state in a temporary folder.
# The node claims 8 cores and 16 GB whatever the machine has, and enforces neither.
set -euo pipefail
PATH=$PATH:/usr/sbin

stop() {
  local state=$1 daemon pid
  if [ ! -e "$state/made-by-start_slurm" ]; then
    echo "SLURM_CONF does not name a cluster that this script started." >&2
    exit 2
  fi
  if [ -s "$state/slurmctld.pid" ]; then
    timeout 20 scancel --user "$(id -un)" || true
    for _ in $(seq 30); do [ -z "$(timeout 5 squeue --noheader)" ] && break || sleep 1; done
  fi
  for daemon in slurmd slurmctld munged; do
    [ -s "$state/$daemon.pid" ] || continue
    pid=$(cat "$state/$daemon.pid")
    [ "$(ps -o comm= -p "$pid")" = "$daemon" ] || continue
    kill "$pid"
    for _ in $(seq 100); do ps -o stat= -p "$pid" | grep -qv Z && sleep 0.2 || break; done
  done
  rm -rf "$state"
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

start() {
  local host user
  host=$(hostname -s) user=$(id -un)
  # The daemons bind to the address of the machine's name.
  if ! getent ahostsv4 "$(hostname)" | head -n 1 | grep -q '^127\.'; then
    echo "$(hostname) must resolve to a loopback address, or SLURM would listen on the network." >&2
    exit 2
  fi
  state=$(mktemp -d /tmp/slurm.XXXXXX)
  chmod 755 "$state"  # munged insists
  mkdir "$state/controller" "$state/node" "$state/bin"
  touch "$state/made-by-start_slurm"
  export SLURM_CONF=$state/slurm.conf
  trap 'tail -n 20 "$state"/*.log >&2 || true; stop "$state"' EXIT

  cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host($(hostname))
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.txt
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=3600
KillWait=5
NodeName=$host NodeAddr=$(hostname) CPUs=8 RealMemory=16000
PartitionName=test Nodes=$host Default=YES MaxTime=1-0 State=UP
CONF
  # Snakemake's plugin calls srun without SLURM_CONF, which would then look for a site's configuration.
  printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" > "$state/bin/srun"
  chmod +x "$state/bin/srun"
  mungekey --create --keyfile "$state/munge.key"
  munged --key-file "$state/munge.key" --socket "$state/munge.socket" --pid-file "$state/munged.pid" \
    --log-file "$state/munged.log" --seed-file "$state/munged.seed" --origin 127.0.0.1 >&2
  slurmctld -f "$SLURM_CONF" >&2
  slurmd -f "$SLURM_CONF" -N "$host" >&2
  for _ in $(seq 60); do
    if [ "$(sinfo --noheader --format %T)" = idle ]; then
      trap - EXIT
      echo "$SLURM_CONF"
      return
    fi
    sleep 1
  done
  echo "The node did not come up." >&2
  exit 1
}

case ${1:-start} in
  start) start ;;
  stop) stop "$(dirname "${SLURM_CONF:?is not set}")" ;;
  *) echo "Usage: $0 [start|stop]" >&2; exit 2 ;;
esac
