# Sourced by every benchmark, which then runs in an empty folder.
# shellcheck disable=SC2034 # the variables are for the benchmarks
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
DOWNLOADS=${DOWNLOADS:-$BUILD/downloads}
PMCKIT=$BUILD/pmckit
OVMF=$DOWNLOADS/ovmf/Build/OvmfX64/RELEASE_GCC5

GRUB_WORKLOAD=(--disk "$BUILD/workloads/grub-long.img" --symbols "$DOWNLOADS/debs/grub-efi-amd64-dbg")
SHELL_WORKLOAD=(--firmware "$OVMF/FV/OVMF.fd" --disk "$BUILD/workloads/shell.img" --symbols "$OVMF"
    "$OVMF/X64/Shell.efi" -- -delay 0)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

boot() {
    "$PMCKIT" run --timeout 1200 "$@" >report.txt 2>console || { cat console >&2 && return 1; }
}

quality() {
    "$PMCKIT" report --format json | jq ".quality.$1"
}

# measure LABEL COMMAND...: the best wall time of three runs, and the peak memory.
measure() {
    local label=$1
    shift
    for _ in 1 2 3; do
        started=$EPOCHREALTIME
        /usr/bin/time -o memory -f %M "$@" >/dev/null 2>errors || { cat errors >&2 && return 1; }
        echo "$started $EPOCHREALTIME $(cat memory)"
    done | awk -v label="$label" 'NR == 1 || $2 - $1 < best { best = $2 - $1; memory = $3 }
        END { printf "%-34s %8.3f s %7.1f MiB\n", label, best, memory / 1024 }'
}

# make_kernel, then make_log SAMPLES CPUS: the synthetic inputs, as the files "kernel" and "log".
make_kernel() {
    "$ROOT/tests/tools/genimage.sh" kernel 5000 1
}

make_log() {
    nm -S kernel | "$BUILD/tests/tools/genlog" -s 1 -n "$1" -c "$2" -t 4 -e cycles -d 12 -V 9 >log
}
