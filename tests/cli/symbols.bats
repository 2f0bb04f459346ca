#!/usr/bin/env bats
# Symbol files of each kind, found by their code; event names; the unwinder against other tools.

load ../support/common
load ../support/logs

write_program() {
    cat >app.cpp <<END
namespace work {
static inline __attribute__((always_inline)) void inner(unsigned long turns) { asm volatile("1: dec %0; jnz 1b" : "+r"(turns)); }
__attribute__((noinline)) void outer(int) { inner($1); }
}
extern "C" unsigned long efi_main(void *, void *) { work::outer(1); return 0; }
END
}

# build_windows NAME COMPILER_FLAG LINKER_FLAG
build_windows() {
    clang++ -target x86_64-unknown-windows -O2 -g "$2" -ffreestanding -c app.cpp -o app.obj
    lld-link /subsystem:efi_application /entry:efi_main "$3" "/out:$1.efi" app.obj
}

@test "DWARF inside a PE file, and a PDB file, give inlined frames and C++ names" {
    write_program 10000000
    build_windows dwarf -gdwarf /debug:dwarf
    build_windows codeview -gcodeview /debug
    for program in dwarf codeview; do
        mkdir "$program.d" && mv "$program".[ep]* "$program.d"
        boot --pmu none "$program.d/$program.efi"
        at_least "$(share folded 'efi_main;.*outer[^;]*;[^;]*inner[^;]*$')" 90
        contains "$(pmckit report --format frames | head -400)" app.cpp:2
    done
}

@test "a PDB file from another build gets one warning, and none if its program did not run" {
    write_program 1000000 && build_windows app -gcodeview /debug && mv app.pdb earlier
    write_program 2000000 && build_windows app -gcodeview /debug && mv earlier app.pdb
    run -0 pmckit run --timeout 240 --pmu none app.efi
    same "$(grep -c 'app.pdb: is from another build' <<<"$output")" 1
    run -0 pmckit diff --symbols . pmckit.pmclog pmckit.pmclog
    same "$(grep -c 'app.pdb: is from another build' <<<"$output")" 1
    run -0 pmckit report --symbols . "$ROOT/tests/fixtures/version-1.pmclog.gz"
    lacks "$output" app.pdb
}

@test "--symbols follows links to folders, but not in circles or up the tree" {
    mkdir run store tree && strip -o run/primes.efi "$BUILD/examples/primes.efi" && cp "$BUILD/examples/primes.so" store
    boot --pmu none run/primes.efi
    for level in {1..30}; do
        mkdir "tree/$level" && ln -s "../$((level + 1))" "tree/$level/left" && ln -s "../$((level + 1))" "tree/$level/right"
    done
    ln -s . tree/self && ln -s .. tree/up && ln -s knot tree/knot
    run -0 timeout 120 "$PMCKIT" report --symbols tree
    lacks "$output" has_divisor
    ln -s ../../store tree/30/store
    run -0 timeout 120 "$PMCKIT" report --symbols tree
    contains "$output" has_divisor
}

build_kernel() {
    gcc -O2 -g -ffreestanding -fno-pie -I"$ROOT/include" -I"$ROOT/examples/unikernel" -static -no-pie -nostdlib -Wl,--build-id \
        -Wl,--no-warn-rwx-segments,-z,noexecstack -T kernel.ld -o kernel.elf main.c app.cpp \
        "$ROOT"/examples/unikernel/{boot.S,machine.c} "$LIB"/{libpmckit.a,pmckit.ld} "$@"
}

write_kernel() {
    sed 's/ .note.gnu.\*//; s/^    .rodata/    .note.gnu.build-id : { *(.note.gnu.build-id) }\n&/' "$ROOT/examples/unikernel/kernel.ld" >kernel.ld
    cat >main.c <<END
#include <pmckit.h>
#include "machine.h"
static char memory[1 << 20];
void efi_main(void);
void padding(void) { __asm__(".fill ${1:-0}, 1, 0x90"); }
__attribute__((noinline)) void steady(void) { long n = 35000000; __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n)); }
void kernel_main(unsigned cpu, const uint32_t *information)
{
    pmckit_init(&(struct pmckit_config){memory, sizeof memory, .stack = {boot_stacks[0], boot_stacks[1]}});
    steady(), efi_main(), pmckit_exit(0), power_off();
}
END
}

@test "a separate debug file is found by its build id, and a file from another build is refused" {
    write_program 15000000 && write_kernel && build_kernel
    mkdir debug && objcopy --only-keep-debug kernel.elf debug/anything && strip kernel.elf
    boot --pmu none kernel.elf --symbols debug
    near "$(share folded 'efi_main;work::outer\(int\);inner$')" 30 1
    mkdir run && mv kernel.elf run
    boot --pmu none run/kernel.elf
    at_least "$(share folded ';kernel\+0x[0-9a-f]+$')" 99
    same "$(wc -l <folded)" 2
    write_program 15000001 && build_kernel
    run -0 pmckit report --symbols kernel.elf
    grep -qE 'is not the build of kernel that ran.* identity [0-9a-f]{16}, .* [0-9a-f]{16}' <<<"$output"
    lacks "$output" steady
}

@test "a planted 3% slowdown trips the gate, and twenty changes of layout do not" {
    write_program 15000000 && write_kernel && build_kernel
    pmckit run --pmu none --timeout 240 kernel.elf -o base >/dev/null
    for ((round = 1; round <= 20; round++)); do
        write_kernel $((round * 37)) && build_kernel -falign-functions=$((1 << round % 7))
        pmckit run --pmu none --timeout 240 kernel.elf -o new >/dev/null
        pmckit diff --fail-above 2 base new >/dev/null
    done
    write_program 16500000 && build_kernel
    pmckit run --pmu none --timeout 240 kernel.elf -o new >/dev/null
    run --separate-stderr -1 pmckit diff --fail-above 2 base new
    contains "$(sed -n 5p <<<"$output")" "work::outer(int)"
}

@test "vendor events come from a folder in either layout, with suggestions for a wrong name" {
    mkdir -p intel/SKL linux/alderlake
    printf '\xef\xbb\xbfFamily-model,Version,Filename,EventType\r\n\r\nGenuineIntel-6-5E,V1,/SKL/core.json,core\r\n' >intel/mapfile.csv
    echo '{"Events": [{"EventName": "MY.INSTRUCTIONS", "EventCode": "0xC0", "UMask": "0x00", "Counter": "1", "BriefDescription": "Mine"},
        {"EventName": "OFFCORE.THING", "EventCode": "0xB7, 0xBB", "UMask": "0x01", "MSRIndex": "0x1a6"}]}' >intel/SKL/core.json
    echo 'GenuineIntel-6-(97|9A),v1,alderlake,core' >linux/mapfile.csv
    echo '[{"EventName": "small.only", "EventCode": "0x3c", "Unit": "cpu_atom"}]' >linux/alderlake/pipeline.json
    contains "$(pmckit list --pmu skylake --events intel my.)" Mine
    contains "$(pmckit list --pmu alderlake --events linux)" small.only
    run -64 pmckit stat --pmu skylake --events intel -e my.instrucions "$BUILD/tests/kernel.elf"
    contains "$output" "the nearest names are my.instructions"
    run -69 pmckit stat --pmu skylake --events intel -e offcore.thing "$BUILD/tests/kernel.elf"
    run --separate-stderr -0 pmckit stat --pmu skylake --timeout 240 --events intel --json \
        -e My.Instructions:k,r00c0:u,event=0xc0,umask=0,INST_RETIRED.ANY "$BUILD/tests/kernel.elf" -- plain
    same "$(jq -c '[.events[].total / 1e6 | round]' <<<"$output")" "[20,0,20,20]"
}

@test "event files as a spreadsheet saves them, or a person types them" {
    mkdir -p events/SKL
    printf '"Family-model";"Version";"Filename";"EventType"\r"GenuineIntel-6-5E"; "V1"; "SKL"; "core"\r' >events/mapfile.csv
    echo '[{"EventName": "inst_retired.any_p", "EventCode": 192, "UMask": " 0x00"}]' >events/SKL/core.json
    same "$(echo inst_retired.any_p | PMCKIT_EVENTS=events "$TOOLS/check_events" skylake skl)" "compared 1 different 0"
    sed -i 's/192/"C0"/' events/SKL/core.json
    run -65 pmckit list --pmu skylake --events events
    contains "$output" "core.json: the EventCode of inst_retired.any_p is 'C0'"
    echo "SKL,GenuineIntel-6-5E,core" >events/mapfile.csv
    run -65 pmckit list --pmu skylake --events events
    contains "$output" "mapfile.csv: has no row with a model"
}

@test "built-in event names agree with libpfm4" {
    for pair in core2:core haswell:hsw skylake:skl; do
        read -r _ compared _ different < <(pmckit list --pmu "${pair%:*}" | "$TOOLS/check_events" "${pair%:*}" "${pair#*:}" | tail -1)
        at_least "$compared" 2
        same "$different" 0
    done
}

@test "decoded lengths equal objdump's" {
    files=("$DOWNLOADS"/debs/grub-efi-amd64-dbg/usr/lib/grub/x86_64-efi/{kernel.exec,*.module} "$BUILD"/tests/subjects/windows-*
        "$DOWNLOADS/debs/shim-unsigned/usr/lib/shim/shimx64.efi" "$(gcc -print-file-name=libc.so.6)")
    read -r _ count _ wrong < <(objdump -d -w "${files[@]}" | "$TOOLS/check_sites" lengths)
    at_least "$count" 700000
    same "$wrong" 0
}

@test "rules equal CFI at nearly every instruction of GRUB" {
    local grub=$DOWNLOADS/debs/grub-efi-amd64-dbg/usr/lib/grub/x86_64-efi least_sites=200000
    # Only rows that count from rsp are compared. Debian 13's GRUB keeps frame pointers, so has few.
    if grep -qF -- -fno-omit-frame-pointer "$grub/kernel.exec"; then
        least_sites=20000
    fi
    read -r _ sites _ right _ _ _ wrong _ stale < <("$TOOLS/check_sites" rules "$grub"/{kernel.exec,*.module})
    at_least "$sites" "$least_sites"
    at_least "$right" 99.5
    same "$wrong" 0.000
    at_most "$stale" 0.2
}

@test "a function that the linker discarded lends no inlined frames or lines to the code under it" {
    cat >low.c <<END
static inline __attribute__((always_inline)) void dead_inner(void) { asm volatile(".fill 2000, 1, 0x90"); }
void dead(void) { asm volatile(".fill 0x248, 1, 0x90"); dead_inner(); }
void _start(void) { asm volatile(".fill 100, 1, 0x90"); }
END
    echo "ENTRY(_start) SECTIONS { . = 0x240; .text : { *(.text*) } }" >low.ld
    gcc -O2 -g -ffunction-sections -static -nostdlib -Wl,--gc-sections,--build-id=none -T low.ld -o low low.c
    lacks "$(nm low)" dead
    { log_start && log_map -1 0 "$PWD/low" && log_sample 1 0x250 && log_close; } | make_log log
    same "$(pmckit report log --format folded)" "_start 1"
    lacks "$(pmckit report log --format frames)" "low.c:1"
}
