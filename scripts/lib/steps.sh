# shellcheck shell=bash
# Runs named steps to their end, whatever became of those before, and adds up their tests. If $only
# is set, it is an expression that chooses among the names.

log=$(mktemp)
trap 'rm -f "$log"' EXIT
passed=0 failed=0

# step NAME COMMAND...: counts the tests of a command that gives a total, and any other as one.
step() {
    local name=$1 status=0 good=0 bad=0
    shift
    [[ $name =~ ${only:-} ]] || return 0
    echo "== $name (at $SECONDS s)"
    # Indented, so that only the last line of this script reads as a total.
    "$@" 2>&1 | tee "$log" | sed -u -E "s/^([0-9]+) passed, ([0-9]+) failed$/$name: \1 good, \2 bad/; s/^/   /" ||
        status=$?
    if [[ $(tail -n 1 "$log") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed$ ]]; then
        good=${BASH_REMATCH[1]} bad=${BASH_REMATCH[2]}
    elif ((status == 0)); then
        good=1
    fi
    ((status == 0 || bad > 0)) || bad=1
    ((bad == 0)) || echo "== $name FAILED"
    passed=$((passed + good)) failed=$((failed + bad))
}

conclude() {
    echo "== done (at $SECONDS s)"
    echo "$passed passed, $failed failed"
    ((failed == 0 && passed > 0))
}
