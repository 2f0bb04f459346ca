# Reads the table of layers, then the facts that check-layers.sh gathers, and prints each violation.

function complain(text) {
    print text
    failed = 1
}

function without_suffix(path) {
    sub(/\.[a-zA-Z]+$/, "", path)
    return path
}

function module_of(path) {
    path = without_suffix(path)
    return path in part_of ? part_of[path] : path
}

# Whether one of the patterns, which spaces part, covers the path. Suffixes are ignored.
function covers(patterns, path,    list, count, i, pattern) {
    count = split(patterns, list)
    for (i = 1; i <= count; i++) {
        pattern = without_suffix(list[i])
        gsub(/\*/, "[^/]*", pattern)
        if (without_suffix(path) ~ "^" pattern (pattern ~ /\/$/ ? "" : "$"))
            return 1
    }
    return 0
}

function layer_of(path) {
    while (sub(/[^\/]+\/?$/, "", path))
        if (path in may_use)
            return path
    return ""
}

function depends(from, to, how,    layer) {
    layer = layer_of(from)
    if (layer != "" && layer != layer_of(to) && !covers(may_use[layer], to))
        complain("layer: " from " " how ", but " layer " may not use " to)
    if (module_of(from) != module_of(to) && !((module_of(from), module_of(to)) in reason)) {
        reason[module_of(from), module_of(to)] = from " " how
        successors[module_of(from)] = successors[module_of(from)] " " module_of(to)
    }
}

function is_allowed(file, name) {
    if (!((file, name) in allowed))
        return 0
    needed[file, name] = 1
    return 1
}

# As the compiler looks: beside the file, from the top, then in include/. Others are the system's.
function resolve(file, name,    beside) {
    beside = file
    sub(/[^\/]+$/, name, beside)
    while (sub(/[^\/]+\/\.\.\//, "", beside))
        continue
    if (beside in is_file)
        return beside
    return name in is_file ? name : ("include/" name) in is_file ? "include/" name : ""
}

# Searches breadth first, so that the shortest circle through the module is shown.
function find_circle(start,    queue, head, tail, previous, list, count, i, at, text) {
    queue[head = tail = 1] = start
    for (; head <= tail && !(start in previous); head++) {
        count = split(successors[queue[head]], list)
        for (i = 1; i <= count; i++)
            if (!(list[i] in previous))
                previous[queue[++tail] = list[i]] = queue[head]
    }
    if (!(start in previous))
        return
    at = start
    do {
        in_circle[at] = 1
        text = reason[previous[at], at] (text == "" ? "" : "; " text)
        at = previous[at]
    } while (at != start)
    complain("circle: " text)
}

# The fields from the given one on.
function rest(first,    text) {
    for (; first <= NF; first++)
        text = text " " $first
    return text
}

{ sub(/#.*/, "") }
NF == 0 { next }

$1 == "layer" { may_use[$2] = may_use[$2] rest(3); next }
$1 == "one-module" { for (i = 3; i <= NF; i++) part_of[without_suffix($i)] = without_suffix($2); next }
$1 == "no-variables" { no_variables = no_variables rest(2); next }
$1 == "constant-sections" { for (i = 2; i <= NF; i++) is_constant[$i] = 1; next }
$1 == "exits" { for (i = 2; i <= NF; i++) is_exit[$i] = 1; next }
$1 == "may-exit" { may_exit = may_exit rest(2); next }
$1 == "allow" { for (i = 3; i <= NF; i++) allowed[$2, $i] = 1; next }

$1 == "file" {
    is_file[files[++file_count] = $2] = 1
    if ($2 ~ /\.[cS]$/)
        source_of[without_suffix($2)] = $2
    if (layer_of($2) == "")
        complain("layer: " $2 " is in none of the table's folders")
    next
}

$1 == "include" {
    if ($2 in is_file && (header = resolve($2, $3)) != "")
        depends($2, header, "includes " header)
    next
}

$1 == "program" { program++; next }

# symbol OBJECT NAME CLASS SECTION
$1 == "symbol" {
    file = source_of[$2]
    name = $3
    if ($4 ~ /[Uwv]/) {
        # A compiler calls these unasked.
        if (name !~ /^(mem(cpy|move|set|cmp)|bcmp)$/)
            uses[++use_count] = program " " file " " name
        if (name in is_exit && !covers(may_exit, file) && !is_allowed(file, name))
            complain("exit: " file " calls " name ", but only a command may end the process")
        next
    }
    if ($4 ~ /[A-Z]/)
        definers[program, name] = definers[program, name] " " file
    # A function's static variable is name.1 to gcc, and function.name to clang.
    sub(/\.[0-9]+$/, "", name)
    sub(/^.*\./, "", name)
    if ($5 in is_constant)
        next
    # The loader writes .data.rel.ro once, to fill in the pointers of constant tables.
    if ($4 ~ /[bBCdDV]/ && $5 !~ /^\.(data\.rel\.ro|rodata)/ && covers(no_variables, file) && !is_allowed(file, name))
        complain("variable: " file " has the writable variable " name)
    next
}

{ complain("table: cannot read this line: " $0) }

END {
    for (i = 1; i <= use_count; i++) {
        split(uses[i], use)
        count = split(definers[use[1], use[3]], owners)
        for (j = 1; j <= count; j++)
            depends(use[2], owners[j], "uses " use[3])
    }
    for (i = 1; i <= file_count; i++)
        if (!(module_of(files[i]) in in_circle))
            find_circle(module_of(files[i]))
    for (entry in allowed)
        if (!(entry in needed) && split(entry, words, SUBSEP))
            complain("table: " words[1] " no longer needs its allowance for " words[2])
    exit failed
}
