#!/usr/bin/env bats
# The library, in the example kernel and in the tests' own.

load ../support/common

KERNEL=$BUILD/tests/kernel.elf

samples() {
    pmckit report --format json "$@" | jq '.events[0].cost'
}

check_example() {
    boot --cpus 2 --pmu "$2" "$BUILD/examples/kernel-$1.elf" "${@:3}" 2>console
    contains "$(cat console)" "sorted 20000 words"
    grep -E 'thread_main;(render|simulate|tidy) ' folded >loops
    near "$(share loops render$)" 60 2
    near "$(share loops simulate$)" 30 2
    near "$(share loops tidy$)" 10 2
    near "$(samples -T render)" 60000000 1200000
    near "$(samples -T tidy -c 1)" 10000000 1000000
    same "$(samples -T tidy -c 0)" 0
    same "$(samples -P game)" $(($(samples -T render) + $(samples -T simulate)))
    grep -qE '^thread_main;sort_words;copy_word[^;]*;(memcpy|quadword_copy) ' folded
    grep -qE '^thread_main;sort_words;qsort;.*by_length;strlen ' folded
    same "$(grep -E ';(memcpy|strlen) ' folded | grep -E 'sort_words' | grep -cvE ';(copy_word[^;]*;memcpy|by_length;strlen|sort_words;strlen|.*printf.*) ')" 0
    at_most "$(share folded '^\[cut\]')" 1
}

@test "the example with newlib, on the timer and on the emulated PMU" {
    check_example newlib none
    check_example newlib skylake
}

@test "the example with picolibc, on the timer and on the emulated PMU" {
    check_example picolibc none
    check_example picolibc zen4
    contains "$(pmckit report)" "tidy up"
    pmckit filter -x -T render,simulate pmckit.pmclog rest.pmclog
    lacks "$(pmckit report --format folded rest.pmclog)" render
    contains "$(pmckit pmcstat -q -R pmckit.pmclog -i 2 -G - | sed -n 3p)" simulate
}

@test "the example by multiboot, over the serial link" {
    check_example multiboot none --link serial
}

@test "microvm has no HPET, so the PIT samples" {
    boot --pmu none --machine microvm "$KERNEL" -- plain
    contains "$(pmckit dump)" '"PIT"'
    near "$(quality recorded)" 400 4
}

@test "the threads' counts add up to their CPU's" {
    run -0 pmckit pmcstat --pmu skylake --timeout 240 -t game -p instructions -o counts "$BUILD/examples/kernel-picolibc.elf"
    near "$(tail -1 counts)" 90000000 20000
    pmckit run --pmu skylake --timeout 240 --count instructions --agent --log-switches --min-samples 0 "$BUILD/examples/kernel-picolibc.elf"
    read -r threads logged cpu switches < <(pmckit dump | awk '$1 == "thr-count" { t += $5 }
        $1 == "cswval" { l += $4; n++ } $1 == "count" { c += $4 } END { print t, l, c, n }')
    same "$threads" "$logged"
    # The rest is the start-up, with its wait for a second CPU, and the scheduler with the hook.
    echo "# $((cpu - threads)) instructions outside threads, $switches switches" >&3
    near "$threads" "$cpu" 250000
}

@test "pmcstat -P samples the processes that -t and -d choose" {
    pmckit pmcstat --pmu skylake --timeout 240 -q -t ^game -P instructions -G parent "$BUILD/examples/kernel-picolibc.elf"
    pmckit pmcstat --pmu skylake --timeout 240 -q -t ^game -d -P instructions -G family "$BUILD/examples/kernel-picolibc.elf"
    contains "$(cat parent)" render
    lacks "$(cat parent)" tidy
    contains "$(cat family)" tidy
}

scenario() {
    local name=$1
    shift
    boot --pmu none "$@" "$KERNEL" -- "$name" 2>console
}

@test "registers, the red zone and the direction flag survive, within 64 KiB" {
    scenario smallest -F 100000
    contains "$(cat console)" "state_kept 1"
    contains "$(cat console)" "overrun 0"
    at_least "$(sed -n 's/^nmi_stack_unused //p' console)" 2048
}

@test "foreign NMIs reach the earlier handler, whose gate is put back" {
    scenario foreign --until "gate_restored 1"
    contains "$(cat console)" "foreign_nmis 100"
    contains "$(cat console)" "gate_restored 1"
    at_least "$(share folded '^start;cpu_start;kernel_main;foreign;spin$')" 99
}

@test "exit takes the gate and the stack of a CPU that is still attached" {
    scenario early_exit --cpus 2 --until "foreign_nmis 1"
    contains "$(cat console)" "changed 0"
    contains "$(cat console)" "foreign_nmis 1"
    at_least "$(samples -c 1)" 1
}

@test "a CPU that has detached from a shared IDT still gets its foreign NMIs, and can come back" {
    scenario detached --cpus 2 --until "foreign_nmis 4"
    contains "$(cat console)" "gate_restored 1"
    contains "$(cat console)" "foreign_nmis 4"
    at_least "$(samples -c 1)" 5000000
}

@test "a copy of an IDT that has the agent's gate leads to the kernel's handler too" {
    scenario copied_idt --cpus 2 --until "foreign_nmis 2"
    contains "$(cat console)" "foreign_nmis 2"
    at_least "$(samples -c 1)" 5000000
}

@test "the least memory that the header promises is enough, and so is any more" {
    start_guest -kernel "$KERNEL" -append sizes
    wait_until grep -q 'refused_with_line [0-9]' console
    same "$(grep -a refused console | xargs)" "refused 0 refused_with_line 0"
}

@test "the library without a serial line is smaller, profiles, and says what it lacks" {
    make -s -C "$ROOT/examples/unikernel" OUTPUT="$PWD/kernel.elf" LIBC="$DOWNLOADS/libc/newlib" \
        PMCKIT_CFLAGS="-I$ROOT/include" PMCKIT_LIBS="$LIB/libpmckit-noserial.a $LIB/pmckit.ld"
    lacks "$(nm kernel.elf)" encoder_add
    contains "$(nm "$BUILD/examples/kernel-newlib.elf")" encoder_add
    boot --pmu none kernel.elf
    at_least "$(share folded render)" 40
    run ! boot --pmu none --link serial kernel.elf
    contains "$output" "this kernel has no serial link"
}

@test "a kernel may call the agent from its own NMI handler" {
    scenario own_handler
    at_least "$(share folded 'kernel_main;(own_handler;)?spin$')" 99
}

@test "ring 3 is marked, and gets its stack only on request" {
    scenario user_mode
    near "$(pmckit dump | grep -c '^callchain.* 1 u$')" 200 3
    scenario user_mode --agent --user-stacks
    near "$(share folded '(^|;)user_main;user_leaf;spin$')" 50 2
}

@test "garbage in rsp, rbp and the stack does no harm" {
    scenario garbage -F 100000
    contains "$(cat console)" "survived 1"
    at_least "$(quality cut)" 4000
}

@test "modules that replace each other at one address each get their own name and frame" {
    scenario modules
    grep ';spin ' folded >loops
    near "$(share loops '^[^[]*;run_module;small\+0x[0-9a-f]+;spin$')" 75 2
    near "$(share loops '^[^[]*;run_module;large\+0x[0-9a-f]+;spin$')" 25 2
    same "$(grep -cvE '^start;cpu_start;kernel_main;(modules;)?run_module;(small|large)[^;]*;spin ' loops)" 0
}

@test "a region of a billion instructions counts within 0.01%, and a pause counts nothing" {
    scenario region --pmu core2 --count instructions --min-samples 0
    near "$(sed -n 's/^region //p' console)" 1000000000 100000
    at_most "$(sed -n 's/^while_paused //p' console)" 2000
}

@test "sampling that would starve the target is throttled" {
    boot --pmu none -n 2000 "$GUESTS/cost.efi" -- 400 1
    at_least "$(quality throttled)" 1
    contains "$(cat report.txt)" throttled
}

@test "a slow link lowers the rate, says so, and keeps the total true" {
    scenario foreign --link serial --baud 9600 --agent "--ring 16384"
    at_least "$(quality slowed_for_link)" 1
    near "$(samples)" 210000000 4000000
    same "$(quality dropped)" 0
}

@test "the library exports only its own names, needs none, and its header is C++ too" {
    same "$(nm -g "$LIB/libpmckit.a" | grep -E '^[0-9a-f ]{17}[A-Za-z] ' | grep -cvE ' (pmckit_|_GLOBAL_OFFSET_TABLE_)')" 0
    printf '#include <pmckit.h>\nextern "C" void start() { pmckit_config c = {}; pmckit_init(&c); }\n' >user.cpp
    g++ -Wall -Wextra -Werror -I"$ROOT/include" -nostdlib -static-pie -fpie -e start user.cpp "$LIB/libpmckit.a" "$LIB/pmckit.ld"
}

@test "once installed from the package, the kit works with no checkout" {
    make -s -C "$ROOT" BUILD="$BUILD" deb >/dev/null
    dpkg-deb -x "$BUILD"/pmckit_*.deb root
    root/usr/bin/pmckit run --pmu none --timeout 240 "$GUESTS/split.efi" >report
    contains "$(cat report)" sixty
    root/usr/bin/pmcstat -q -R pmckit.pmclog -G graph
    contains "$(cat graph)" sixty
    contains "$(cat root/usr/share/man/man1/pmckit.1)" "PMCKIT DIFF"
    cp -r root/usr/share/doc/pmckit/examples/unikernel outside
    PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$PWD/root/usr/lib/pkgconfig make -s -C outside LIBC="$DOWNLOADS/libc/newlib" \
        PMCKIT_LIBS="$(pkg-config --define-prefix --libs "$PWD/root/usr/lib/pkgconfig/pmckit.pc")"
    contains "$(root/usr/bin/pmckit run --pmu none --timeout 240 outside/kernel.elf)" render
}
