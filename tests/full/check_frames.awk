# Reads `objdump -d` of the symbol files, then `report --no-inline --format frames`.
# A frame is wrong unless its address follows a call in that function, and that call, if it is
# direct, leads to the function below it, perhaps through tail calls.

function leads_to(from, to, depth,    count, targets, i) {
    if (from == to || from in jumps_anywhere)
        return 1
    count = depth < 4 ? split(jumps[from], targets, " ") : 0
    for (i = 1; i <= count; i++)
        if (leads_to(targets[i], to, depth + 1))
            return 1
    return 0
}

# The names are labels in EDK2's interrupt entry, where no call was made.
function is_sound(name, address, callee,    count, targets, i) {
    if (!(name in known) || !(callee in known) || callee ~ /Interrupt|IdtVector|ErrorCode|DrFinish|CetDone/)
        return 1
    edges++
    count = split(calls[name, address], targets, " ")
    for (i = 1; i <= count; i++)
        if (targets[i] == "*" || leads_to(targets[i], callee, 0))
            return 1
    wrong_edges[name " " address " " callee]++
    return 0
}

FNR == NR && /^[0-9a-f]+ <.*>:$/ {
    name = substr($2, 2, length($2) - 3)
    known[name]
}

FNR == NR && /^ *[0-9a-f]+:\t/ {
    address = substr($1, 1, length($1) - 1)

    # A call to the next instruction is a relocation that is not filled in.
    if (target != "")
        calls[caller, "0x" address] = calls[caller, "0x" address] " " (destination == address ? "*" : target)
    target = ""
    named = $NF ~ /^<.*>$/ && $0 !~ /\*/ ? $NF : "*"
    gsub(/^<|(\+0x[0-9a-f]+)?>$/, "", named)
    if ($0 ~ /\tcall/) {
        caller = name
        target = named
        destination = $(NF - 1)
    } else if ($0 ~ /\t(notrack )?j[a-z]+ / && named != name) {
        if (named == "*")
            jumps_anywhere[name]
        else
            jumps[name] = jumps[name] " " named
    }
}

FNR != NR && $1 == "--" {
    stacks++
    wrong += is_wrong
    is_wrong = 0
    callee = ""
}

FNR != NR && $1 != "--" {
    if (callee != "" && !is_sound($2, $1, callee))
        is_wrong = 1
    callee = $2
}

END {
    for (edge in wrong_edges)
        print "wrong:", edge, wrong_edges[edge] >"/dev/stderr"
    printf "%d %d %.3f\n", stacks, edges, 100 * wrong / stacks
}
