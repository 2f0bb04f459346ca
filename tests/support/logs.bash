# Lines for mklog. Pipe them into make_log FILE.

make_log() {
    "$TOOLS/mklog" >"$1"
}

# log_start [EVENT]: version 10.0, a 1 GHz clock, and one counter.
log_start() {
    echo "3 4:0x0A000000 4:0x400 8:1000000000 8:0 8:0 64=GenuineIntel-6-55"
    log_counter 0x700 "${1:-cycles}"
}

log_counter() {
    echo "17 4:$1 4:0 4:0x20080 4:0 64=$2"
}

# log_map PID START PATH
log_map() {
    echo "14 4:$1 4:0 8:$2 0=$3"
}

# [PID=] [TID=] [PMCID=] [FLAGS=] log_sample COUNT ADDRESS...
log_sample() {
    local count=$1
    shift
    echo "16 x$count 4:${PID:--1} 4:${TID:-0} 4:${PMCID:-0x700} 4:${FLAGS:-0} ${*/#/8:}"
}

# log_extension KIND SIZE FIELD...
log_extension() {
    echo "13 2:$1 2:0x4B50 4:$2 ${*:3}"
}

# log_image BASE NAME: a 4 KiB image from the agent, whose identity is its base.
log_image() {
    log_extension 5 127 "8:$1 8:$1 4:4096 4:0 4:4096 1:0 98=$2"
}

# log_symbol BASE OFFSET NAME: a stored name for 16 bytes of that image.
log_symbol() {
    log_extension 6 112 "8:$1 4:$2 4:16 96=$3"
}

# log_writer [VERSION [CPUS]]: marks the log as the agent's, on the timer.
log_writer() {
    log_extension 1 52 "2:${1:-2} 2:2 2:0 2:${2:-1} 8:0 24=HPET 12=0"
}

# log_period PERIOD [CPU]: what each later sample stands for.
log_period() {
    log_extension 4 16 "4:0x700 2:${2:-0} 2:1 8:$1"
}

# log_exit REASON [STATUS [ADDRESS]]
log_exit() {
    log_extension 12 20 "4:$1 8:${2:-0} 8:${3:-0}"
}

log_close() {
    echo 1
}

# log_each LINES: those lines for each number on standard input, which replaces each @ in hex.
log_each() {
    awk -v lines="$1" 'BEGIN { count = split(lines, parts, "@") }
        { for (i = 1; i < count; i++) printf "%s%x", parts[i], $1; print parts[count] }'
}
