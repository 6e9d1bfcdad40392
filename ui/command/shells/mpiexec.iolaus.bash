# Completion for Iolaus's mpiexec, which writes the script from its own table of options.
# shellcheck shell=bash
eval "$(mpiexec.iolaus -completion bash)"
