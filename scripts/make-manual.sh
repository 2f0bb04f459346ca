#!/bin/bash
# usage: make-manual.sh PMCKIT NAME SUMMARY [COMMAND...]
# Write a manual page from the commands' own help. With no COMMAND, it covers them all.
set -eu

program=$1
commands=("${@:4}")
((${#commands[@]})) || mapfile -t commands < <("$program" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')

printf '.TH %s 1\n.SH NAME\n%s \\- %s\n' "${2^^}" "$2" "$3"
for command in "${commands[@]}"; do
    printf '.SH "PMCKIT %s"\n.nf\n' "${command^^}"
    "$program" "$command" --help | sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
    echo .fi
done
printf '.SH "SEE ALSO"\nThe guides in share/doc/pmckit.\n'
