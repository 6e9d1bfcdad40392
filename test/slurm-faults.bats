#!/usr/bin/env bats
# Whatever is lost under Slurm, nothing is left, and mpiexec names the node and the cause.

load helpers
load cluster
load faults

# shellcheck disable=SC2034 # for faults.bash
PLACE=(salloc -Q -s -N3 mpiexec)

job_number() { tr '\0' '\n' <"/proc/$(rank_pid 0)/environ" | sed -n 's/^SLURM_JOB_ID=//p'; }

cancel_under_salloc() {
    start_ranks -grace 0.5
    on_head scancel "$(job_number)"
    ends_with 143 SIGTERM
}

cancel_under_sbatch() {
    on_head sbatch -Q -s -N3 -o job.out -e job.err \
        --wrap "exec mpiexec -fanout 2 -n 3 -grace 0.5 ${RANKS[*]}"
    wait_for ranks_ready 3
    on_head scancel "$(job_number)"
    wait_for none_left
    contains "$(<job.err)" mpiexec: SIGTERM
}

none_completing() { [[ -z $(on_head squeue -h -t completing) ]]; }

# A node that is cut off while it completes an earlier job is not granted again.
cut_an_idle_node_at_launch() {
    wait_for none_completing
    cut_at_launch
}

@test "slurm: KILL of mpiexec" {
    each_kind kill_mpiexec
}

@test "slurm: KILL of a remote proxy" {
    each_kind kill_process n3 iolaus-proxy 255 "lost node n3: its proxy was killed"
}

@test "slurm: KILL of an inner proxy" {
    each_kind kill_process n1 iolaus-proxy 255 "lost node n1: its proxy was killed"
}

@test "slurm: KILL of a remote guardian" {
    each_kind kill_process n2 iolaus-guardian 255 n2 guardian
}

@test "slurm: KILL of a remote rank" {
    each_kind kill_a_rank
}

@test "slurm: two Ctrl-C" {
    each_kind press_ctrl_c_twice
}

@test "slurm: a node cut off in mid-run" {
    each_kind cut_in_mid_run
}

@test "slurm: a child left holding stdout" {
    leave_a_child_with_stdout
}

@test "slurm: a job survives a short cut, being stopped, and unread output" {
    survive_trouble_that_passes
}

@test "slurm: KILL of srun" {
    each_kind kill_process head srun 255 "srun was killed by SIGKILL"
}

@test "slurm: KILL of salloc" {
    each_kind kill_process head salloc 137
}

@test "slurm: scancel under salloc" {
    each_kind cancel_under_salloc
}

@test "slurm: scancel under sbatch" {
    each_kind cancel_under_sbatch
}

# Last, since Slurm takes a while to trust the node again.
@test "slurm: a node cut off at launch" {
    each_kind cut_an_idle_node_at_launch
}
