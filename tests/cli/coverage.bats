#!/usr/bin/env bats
# The sums of `make coverage`, on programs whose lines can be counted by eye.

load ../support/common

# compile FLAVOUR SOURCE
compile() {
    mkdir -p "obj/$1/${2%/*}"
    gcc -O0 --coverage -c -o "obj/$1/${2%.c}.o" "$2"
}

@test "a line counts once, if any build of it ran, and code that nothing links counts as missed" {
    mkdir lib idle gone tests
    printf 'int %s(void) { return 0; }\n' first second never >lib/three.c
    echo 'int unlinked(void) { return 0; }' | tee idle/one.c >gone/one.c
    for name in first second; do
        echo "int $name(void); int main(void) { return $name(); }" >"tests/$name.c"
        compile "$name" lib/three.c
        compile "$name" "tests/$name.c"
        gcc --coverage -o program obj/"$name"/*/*.o
        ./program
    done
    compile first idle/one.c
    compile first gone/one.c
    rm gone/one.c

    run -0 "$ROOT/scripts/sum-coverage.sh" obj missed
    same "$(printf '%s\n' "${lines[@]:1:3}" | tr -s ' ')" $'idle/ 1 0 0.0%\nlib/ 3 2 66.7%\nall 4 2 50.0%'
    same "$(cat missed)" $'idle/one.c:1\nlib/three.c:3'
}
