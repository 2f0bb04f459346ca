#!/bin/bash
# Prints lines for mklog: a small log with each kind of record that the profile reads.
# shellcheck source=../support/logs.bash
source "$(dirname "$0")/../support/logs.bash"

log_start cycles
log_extension 1 52 "2:1 2:1 2:0 2:2 8:0 24=PMU 12=0"
log_extension 3 20 "4:0x700 4:1 8:1000 4:0"
log_counter 0x701 instructions
log_extension 5 37 "8:0x7000 8:7 4:4096 4:0 4:4096 1:0 8=app"
log_extension 6 24 "8:7 4:0 4:16 8=main"
log_extension 6 24 "8:7 4:16 4:16 8=work"
log_extension 7 16 "8:0x7009 8:0x7100"
log_extension 8 12 "2:1 2:0 8=phase"
echo "18 4:5 4:1 4:0 4:0 20=thread"
echo "20 4:1 4:0 20=process"
echo "11 4:1 4:2"
PID=1 TID=5 log_sample 2 0x7014 0x7005
log_extension 4 16 "4:0x700 2:1 2:3 8:4000"
FLAGS=0x10100 log_sample 1 0x7104 0x7009
PMCID=0x701 FLAGS=0x200 log_sample 1 0x9000 0x7015 0x7015 0x7005
echo "2 4:0x700 4:0 4:1 4:3"
echo "15 4:-1 4:0 8:0x7000 8:0x8000"
log_extension 9 16 "4:0x700 2:0 2:1 8:99"
log_extension 10 24 "4:0x700 4:0 8:9 8:3"
log_extension 13 20 "4:0x700 4:5 4:1 8:50"
log_extension 15 24 "4:-1 4:0 4:0x700 4:0 8:0x7014"
FLAGS=0x400 log_sample 1 0x7014
log_exit 8 13 0x7014
log_close
log_start cycles
log_extension 12 12 "4:2 8:0"
log_close
