#!/usr/bin/env bats
# The serial link, the control channel and top, against guests that run in real time.
# shellcheck disable=SC2030,SC2031 # bats sets output
# shellcheck disable=SC2153 # common.bash sets GUESTS

load ../support/common

KERNEL=$BUILD/tests/kernel.elf

# start_server AGENT_OPTIONS QEMU_ARGUMENTS...
start_server() {
    printf '%s' "$1" >options
    start_guest -kernel "$KERNEL" -append server -fw_cfg name=opt/pmckit/options,file=options "${@:2}"
    wait_until grep -q state_kept console
}

start_on_buffer() {
    start_server "$1" -object memory-backend-file,id=b,size=4M,mem-path=buffer,share=on -device ivshmem-plain,memdev=b
}

start_on_pty() {
    start_server "--serial com3 $1" -chardev pty,id=link -device isa-serial,chardev=link,index=2
    PTY=$(grep -oE '/dev/pts/[0-9]+' qemu.txt)
}

@test "the same run over serial and over the shared buffer gives the same profile" {
    boot --pmu none "$BUILD/examples/primes.efi"
    shared=$(share folded 'has_divisor$')
    boot --pmu none --link serial --save-wire wire "$BUILD/examples/primes.efi"
    near "$(share folded 'has_divisor$')" "$shared" 1.5
    same "$(quality lost_on_link)" 0
    sed 's/$/\r/' wire | pmckit record - -o again.pmclog --symbols "$BUILD/examples"
    diff <(pmckit report --format folded again.pmclog) folded
}

@test "on the console's own port, text and frames both come through; a dead port stops nothing" {
    start_server "--serial com1"
    sleep 2
    pmckit record console --symbols "$KERNEL" 2>text
    contains "$(cat text)" "state_kept 1"
    contains "$(pmckit report --format folded)" "server;user_leaf;spin"
    same "$(quality lost_on_link)" 0
    kill "$GUEST" && rm console
    start_guest -kernel "$KERNEL" -append plain -fw_cfg "name=opt/pmckit/options,string=--serial com4"
    wait_until grep -q "no serial port at 0x2e8" console
}

@test "raw mode sends plain pmclog" {
    boot --pmu none --link serial --agent --raw --save-wire wire "$KERNEL" -- plain
    same "$(pmckit pmcstat -R wire | grep -c '^callchain')" "$(quality recorded)"
}

check_control() {
    export PMCKIT_TARGET=$1
    contains "$(pmckit list)" time
    run -69 pmckit start cycles:k
    pmckit start time
    sleep 1
    run -69 pmckit start time
    contains "$output" "running already"
    at_least "$(pmckit stop --json | jq '.events[0].cpus[0]')" 1000000000
    pmckit record -F 500 --duration 1 --symbols "$KERNEL"
    same "$(quality closed)" true
    at_least "$(quality recorded)" 100
    at_least "$(pmckit stat --duration 0.5 --json | jq '.events[0].total')" 400000000
    contains "$(pmckit pmcstat -q --symbols "$KERNEL" -S time -l 0.5 -G - 2>&1)" user_leaf
}

@test "list, start, stop, record, stat and pmcstat drive a target over a socket" {
    start_server "--serial com3 --idle" -chardev socket,id=link,path=link,server=on,wait=off -device isa-serial,chardev=link,index=2
    head -c 20000 /dev/urandom | socat -u - unix:link
    check_control unix:link
}

@test "and over the shared buffer, which a late reader can join" {
    start_on_buffer --idle
    check_control shm:buffer
    pmckit start -e time
    pmckit record --duration 0.5 -o first.pmclog
    pmckit record --duration 0.5 --symbols "$KERNEL"
    contains "$(pmckit report)" spin
    kill "$GUEST"
    wait "$GUEST" || :
    run -69 timeout 20 "$PMCKIT" record -o last.pmclog
    contains "$output" "no log arrived"
}

@test "the shared buffer gives its samples after the guest's death" {
    start_on_buffer ""
    sleep 2
    kill "$GUEST"
    wait "$GUEST" || :
    run -0 timeout 20 "$PMCKIT" record shm:buffer --symbols "$KERNEL"
    contains "$(pmckit report --format folded)" "server;user_leaf;spin"
    same "$(quality closed)" false
}

@test "silence, noise and a missing port each name the likely cause" {
    head -c 5000 /dev/urandom >noise
    run -65 pmckit record noise
    contains "$output" "baud rate is probably wrong"
    echo "just a console" >text
    run -65 pmckit record text
    contains "$output" "only console text"
    run -66 pmckit record /dev/ttyUSB99
    contains "$output" "plugged in"
    sed 's/$/\r/' "$CORPUS/deep/log.pmclog" >translated
    run -65 pmckit record translated
    contains "$output" "turns LF into CR LF"
    socat -t 30 pty,link=port pty,link=other,raw,echo=0 3>&- &
    GUEST=$!
    wait_until test -e port
    run -69 pmckit stop --target port
    contains "$output" "the target is silent"
}

@test "a port that goes away and comes back is picked up again" {
    pmckit run --pmu none --timeout 240 --link serial --save-wire wire "$KERNEL" -- plain >/dev/null
    socat pty,link=port pty,link=other,raw 3>&- &
    GUEST=$!
    wait_until test -e port
    "$PMCKIT" record port -o again.pmclog 2>messages 3>&- &
    recorder=$!
    sleep 1 && kill "$GUEST"
    wait_until grep -q "is gone" messages
    socat pty,link=port pty,link=other,raw,echo=0 3>&- &
    GUEST=$!
    wait_until grep -q "is back" messages
    cat wire >other
    wait "$recorder"
    same "$(quality recorded again.pmclog)" "$(quality recorded)"
}

terminal() {
    tmux -S tmux.socket "$@"
}

shows() {
    terminal capture-pane -p | grep -qE -- "$1"
}

# press PATTERN KEY...: the screen then comes to match the pattern.
press() {
    terminal send-keys "${@:2}"
    wait_until shows "$1" || { terminal capture-pane -p && false; }
}

@test "top, key by key, in a terminal, against a live guest on a pty" {
    start_on_pty ""
    terminal new-session -d -x 110 -y 24 "$PMCKIT top $PTY --symbols $KERNEL -w 0.3 -o top.pmclog; echo status \$? >done" 3>&-
    wait_until shows 'kernel +spin +user_leaf'
    shows '^PMC: \[time\] Samples: [0-9]+ \(100.0%\) , 0 unresolved'
    shows 'samples/s \| link [0-9]+% \| [0-9]+ dropped'
    terminal capture-pane -pe | grep -q $'\e\\[31m'
    press 'spin\+0x' I
    press 'kernel +0xffffffff801' A
    press 'kernel +spin +user_leaf' A I
    press 'start@kernel cpu_start kernel_main server user_leaf spin' n
    press '\. \. \. \. \. spin' f
    press 'PMC: time\.0 ' n m
    press 'PMC: \[time\]' m p
    press 'last interval \|' c d
    press 'accumulating' c a
    press PAUSED Space
    press 'next CPU; next thread' Space '?'
    press ', CPU 0' x C
    press 'from user_leaf' C Enter
    shows 'at scenarios.c:[0-9]+'
    press ', in keeps_state' Left Down Right
    press 'search: keeps' Left / keeps Enter
    run ! shows ' spin '
    terminal resize-window -x 60 -y 12
    press 'kernel +spin' Left
    same "$(terminal capture-pane -p | wc -l)" 12
    terminal send-keys q
    wait_until grep -q "status 0" "done"
    at_least "$(quality recorded top.pmclog)" 100
}

@test "top's advice about a silent line is gone once the log has come" {
    pmckit run --pmu none --timeout 240 --link serial --save-wire wire "$KERNEL" -- plain >/dev/null
    socat pty,link=port pty,link=other,raw,echo=0 3>&- &
    GUEST=$!
    wait_until test -e other
    terminal new-session -d -x 160 -y 24 "$PMCKIT top port 2>messages; echo status \$? >done" 3>&-
    wait_until shows "check the cable"
    cat wire >other
    wait_until shows "the log has ended"
    run ! shows "check the cable"
    terminal send-keys q
    wait_until grep -q "status 0" "done"
    lacks "$(cat messages)" cable
}

@test "a recording that stops listening says why, and a board that resets is waited for" {
    pmckit run --pmu none --timeout 240 --link serial --save-wire good "$GUESTS/ending.efi" >/dev/null
    run -1 pmckit run --pmu none --timeout 240 --link serial --save-wire reset "$GUESTS/ending.efi" -- reboot
    socat pty,link=port pty,link=other,raw,echo=0 3>&- &
    GUEST=$!
    wait_until test -e other
    env --default-signal=INT "$PMCKIT" record port -o board.pmclog 2>messages 3>&- &
    recorder=$!
    wait_until grep -q "is silent" messages
    cat reset >other
    wait_until grep -q "waiting up to 60 s for its next boot" messages
    sleep 2
    cut_in_third_frame good >other
    second_run_is_stored() { [[ $(endings board.pmclog) == "reset unknown" ]]; }
    wait_until second_run_is_stored
    kill -INT "$recorder"
    wait "$recorder"
    same "$(endings board.pmclog)" "reset interrupted"
}
