#!/bin/bash
# usage: seal-rom.sh FILE
# Set a BIOS option ROM's last byte, so that all its bytes add up to 0.
set -eu

sum=$(od -An -v -tu1 "$1" | awk '{ for (i = 1; i <= NF; i++) sum += $i } END { print sum % 256 }')
printf '%b' "\\x$(printf %02x $(((256 - sum) % 256)))" |
    dd of="$1" bs=1 seek=$(($(stat -c %s "$1") - 1)) conv=notrunc status=none
