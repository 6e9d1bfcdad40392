"""workers.py spawn|futures COUNT: starts that many workers with mpi4py, and says where they ran."""
import sys

from mpi4py import MPI  # type: ignore
from mpi4py.futures import MPIPoolExecutor  # type: ignore


def place(_task: int = 0) -> str:
    """Returns only once every worker has called it, so each takes one task."""
    MPI.COMM_WORLD.Barrier()
    return str(MPI.Get_processor_name())


def spawn(count: int) -> list[str]:
    workers = MPI.COMM_SELF.Spawn(sys.executable, [__file__, "work"], count)
    places: list[str] = workers.gather(None, root=MPI.ROOT)
    workers.Disconnect()
    return places


def futures(count: int) -> list[str]:
    with MPIPoolExecutor(max_workers=count) as pool:
        return list(pool.map(place, range(count)))


if __name__ == "__main__":
    if sys.argv[1] == "work":
        parent = MPI.Comm.Get_parent()
        parent.gather(place(), root=0)
        parent.Disconnect()
    else:
        places = {"spawn": spawn, "futures": futures}[sys.argv[1]](int(sys.argv[2]))
        print(len(places), "workers on", *sorted(set(places)))
