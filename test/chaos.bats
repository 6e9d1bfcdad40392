# Random faults on random jobs: test/chaos/chaos.py says what is checked. IOLAUS_SEED picks the
# first round, and IOLAUS_SOAK=1 plays 10,000 on this machine and 500 on the cluster.

load helpers
load cluster

# shellcheck disable=SC2034 # for helpers.bash
[[ -z ${IOLAUS_SOAK:-} ]] || TEST_DEADLINE=3600

setup() {
    begin_test
    need python3
    [[ -e /proc/$$/task/$$/children ]] || lacking "a kernel with CONFIG_PROC_CHILDREN"
}

# chaos SECONDS SOAK-ROUNDS OPTION...: the plain and the sanitized build share a minute.
chaos() {
    local length=(--seconds "$1")
    if is_sanitized; then length=(--seconds $(($1 / 2)) --at-once 8); fi
    [[ -z ${IOLAUS_SOAK:-} ]] || length=()
    python3 -B "$SOURCE/test/chaos/chaos.py" --rounds "$2" "${@:3}" "${length[@]}"
}

@test "under random faults, jobs on this machine return, leave nothing and tell the truth" {
    chaos 30 10000 --at-once 24
}

@test "so do jobs under ssh and Slurm" {
    need_cluster
    chaos 10 500 --at-once 6 --bootstraps ssh,slurm
}
