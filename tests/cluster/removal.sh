#!/usr/bin/env bash
# Usage: removal.sh TWO_NODES
# The cluster passes its command's status on, and leaves no process whether the command ends or the script is killed.
set -euo pipefail

two_nodes=$1
# Every process of the cluster inherits a descriptor of this file, and with it the lock.
lock=$(mktemp)
trap 'rm -f "$lock"' EXIT

status=0
(flock 9 && exec "$two_nodes" sh -c 'sleep 600 & exit 42') 9>"$lock" || status=$?
if ((status == 77)); then exit 77; fi
((status == 42))
flock --timeout 10 "$lock" true

coproc cluster { flock 9 && exec "$two_nodes" sh -c 'echo up; sleep 600'; } 9>"$lock"
read -r -u "${cluster[0]}" word
[[ $word == up ]]
if flock --nonblock "$lock" true; then exit 1; fi
kill -KILL $!
flock --timeout 10 "$lock" true
