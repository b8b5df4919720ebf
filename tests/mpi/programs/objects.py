"""Buffers and pickled objects through mpi4py, on 2 ranks."""

import pickle
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
numbers = array("i", range(16))

request = world.Irecv(array("i", range(64)), MPI.ANY_SOURCE)
world.Ssend([numbers, 5, MPI.INT], other)
request.Wait()
world.Allreduce(MPI.IN_PLACE, numbers)

thing = {"ranks": list(range(100))}
if world.rank == 0:
    world.send(thing, other)
    print(len(pickle.dumps(thing, MPI.pickle.PROTOCOL)))
else:
    assert world.recv() == thing
