#!/bin/sh
# The guest's only process: Linux perf profiles the known load, and counts what sampling costs.
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
dmesg | grep -iE 'Performance Events|unchecked MSR|corrupted hw-PMU|Broken PMU|NMI received'

# The emulated PMU's own work takes the guest's time, which Linux would answer by throttling.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
perf record -q -N -B --no-bpf-event -e instructions:u -c 100003 -o /flat /load
perf script -i /flat -F ip,sym | awk '{ n[$2]++ } END { for (name in n) print "samples", name, n[name] }'

perf stat -x ' ' -e instructions:u /load 2>&1 | sed 's/^/user /'
perf stat -x ' ' -e instructions /load 2>&1 | sed 's/^/alone /'
perf record -q -N -B --no-bpf-event -g -e instructions:u -c 100003 -o /stacks \
    perf stat -x ' ' -e instructions /load 2>&1 | sed 's/^/sampled /'
echo "all done"
sleep 1000
