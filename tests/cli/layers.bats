#!/usr/bin/env bats
# Each rule of `make layers` trips on a small tree that breaks it, and only then.

load ../support/common

# A tree that keeps every rule: app/ may use lib/, and only app/ may exit or hold variables.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir app lib
    printf '%s\n' 'layer lib/' 'layer app/ lib/ # a comment' 'no-variables lib/' 'exits exit' 'may-exit app/' >table
    echo 'int sum(void);' >lib/sum.h
    printf '%s\n' '#include "lib/sum.h"' 'const char *const names[] = {"a"};' 'int sum(void) { return 1; }' >lib/sum.c
    printf '%s\n' '#include <stdlib.h>' '#include "lib/sum.h"' 'int total;' 'int main(void) { exit(sum()); }' >app/main.c
}

check() {
    local source
    while read -r source; do
        mkdir -p "obj/test/${source%/*}"
        cc -I. -fpic -c -o "obj/test/${source%.c}.o" "$source" || return 99
    done < <(find app lib -name '*.c')
    # shellcheck disable=SC2046 # one word for each object
    "$ROOT/scripts/check-layers.sh" table $(find obj -name "*.o")
}

# refused LINE: the check fails, and says only this.
refused() {
    run -1 check
    same "$output" "$1"
}

accepted() {
    run -0 check
    same "$output" ''
}

@test "a tree that keeps the rules passes, constant tables of pointers and all" {
    accepted
}

@test "a layer may not include a higher one, however it spells the path" {
    touch app/settings.h
    echo '#include "app/settings.h"' >lib/extra.h
    refused 'layer: lib/extra.h includes app/settings.h, but lib/ may not use app/settings.h'
    echo '#  include "../app/settings.h"' >lib/extra.h
    refused 'layer: lib/extra.h includes app/settings.h, but lib/ may not use app/settings.h'
}

@test "a layer may not reach a higher one by declaring its symbol" {
    echo 'extern int total; int peek(void) { return total; }' >lib/peek.c
    refused 'layer: lib/peek.c uses total, but lib/ may not use app/main.c'
}

@test "a pattern lets in some files of a folder, and not those of its subfolders" {
    mkdir app/deep
    touch app/settings.h app/deep/secret.h
    echo 'layer lib/ app/*.h' >>table
    printf '#include "%s"\n' app/settings.h app/deep/secret.h >lib/extra.h
    refused 'layer: lib/extra.h includes app/deep/secret.h, but lib/ may not use app/deep/secret.h'
}

@test "a file outside every layer is refused" {
    sed -i 's|^layer app/ lib/|layer app/deep/|' table
    refused "layer: app/main.c is in none of the table's folders"
}

@test "a circle of includes is shown whole" {
    echo '#include "b.h"' >lib/a.h
    echo '#include "c.h"' >lib/b.h
    echo '#include "a.h"' >lib/c.h
    refused 'circle: lib/a.h includes lib/b.h; lib/b.h includes lib/c.h; lib/c.h includes lib/a.h'
}

@test "a circle of calls is found with no include, unless its files are one module" {
    echo 'void pong(void); void ping(void) { pong(); }' >lib/ping.c
    echo 'void ping(void); void pong(void) { ping(); }' >lib/pong.c
    refused 'circle: lib/ping.c uses pong; lib/pong.c uses ping'
    echo 'one-module lib/ping.c lib/pong.c' >>table
    accepted
}

@test "every kind of writable variable is refused" {
    local code
    for code in 'int state;' 'int state = 1;' '__thread int state;' 'const char *state[] = {"a"};' \
        'static int state; int next(void) { return state++; }' \
        'int next(void) { static int state; return state++; }' \
        '__attribute__((section("own"))) int state = 1;' '__attribute__((weak)) int state = 1;'; do
        echo "$code" >lib/state.c
        refused 'variable: lib/state.c has the writable variable state'
    done
}

@test "a section of constant pointers passes once the table names it, and no other does" {
    echo 'const char *const entry __attribute__((section("list"))) = "a";' >lib/state.c
    refused 'variable: lib/state.c has the writable variable entry'
    echo 'constant-sections list' >>table
    accepted
    echo 'int state __attribute__((section("list2"))) = 1;' >>lib/state.c
    refused 'variable: lib/state.c has the writable variable state'
}

@test "only a command may exit" {
    printf '%s\n' '#include <stdlib.h>' 'void quit(void) { exit(1); }' >lib/quit.c
    refused 'exit: lib/quit.c calls exit, but only a command may end the process'
}

@test "an allowance covers one name in one file, and must be needed" {
    echo 'allow lib/flag.c caught' >>table
    refused 'table: lib/flag.c no longer needs its allowance for caught'
    echo 'int caught;' >lib/flag.c
    accepted
    echo 'int caught, other;' >lib/flag.c
    refused 'variable: lib/flag.c has the writable variable other'
}

@test "a mistyped line of the table is refused" {
    echo 'no-varaibles app/' >>table
    refused 'table: cannot read this line: no-varaibles app/'
}
