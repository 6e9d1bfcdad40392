/* What the files of actor.exe share. Each step takes the text after its `=`, or "". */
#pragma once

#include "lib/windows/win32.h"

extern uint32_t actor_rank, actor_world_size;

void require(bool ok, const char *what); /* else exits 99 */
uint32_t number_in(const char *text);

/* A PMI-1 client on PMI_PORT, which asks what Intel MPI's Linux library asks. */
void pmi_join(const char *unused);
void pmi_join_again(const char *unused); /* requires that it is refused */
void pmi_leave(const char *unused);

/* Microsoft MPI. */
void mpi_join(const char *unused);
void mpi_names(const char *unused);
void mpi_spin(const char *unused);
void mpi_abort(const char *code);
void mpi_blunder(const char *unused);
void mpi_leave(const char *unused);
