import os
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
values = array("f", [[1e30, 1, -1e30, 0][world.rank]] * 1000)
world.Allreduce(MPI.IN_PLACE, values)
assert set(values) == {1}
most = array("q", [0])
world.Dup().Allreduce(array("q", [world.rank]), most, MPI.MAX)
assert most[0] == 3
world.Barrier()
os.write(1, b"rank %d made 3 and 0\n" % world.rank)
