#!/bin/bash
# How soon top answers a key in a terminal, while 100,000 varied samples arrive each second.
# shellcheck source=../support/bench.bash
source "$(dirname "$0")/../support/bench.bash"

terminal() {
    tmux -S socket "$@"
}

make_kernel
make_log 1000000 4
mkfifo pipe
terminal new-session -d -x 120 -y 40 "$PMCKIT top --root . pipe"

# A tenth of the log each second, and then the line stays open.
perl -MTime::HiRes=time,sleep -e '$| = 1; $start = time;
    while (read STDIN, $bytes, 128000) { print $bytes; $wait = $start + ++$sent / 100 - time; sleep $wait if $wait > 0 }
    printf STDERR "sent 1,000,000 samples in %.1f s\n", time - $start; sleep 2' <log >pipe &
for _ in $(seq 8); do
    sleep 1
    started=$EPOCHREALTIME
    terminal send-keys '?'
    until terminal capture-pane -p | grep -q 'next CPU'; do :; done
    terminal send-keys x
    until terminal capture-pane -p | grep -q '%SAMP'; do :; done
    echo "$started $EPOCHREALTIME"
done | awk '{ if ($2 - $1 > worst) worst = $2 - $1 } END { printf "help and back, the slowest of 8: %.0f ms\n", 1000 * worst }'
wait
terminal kill-server
