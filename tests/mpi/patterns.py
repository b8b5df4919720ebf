"""Writes a C program of random legal point-to-point traffic, and tallies what it does.

Every rank takes its steps in one order that all share, and waits only for messages that come no
later in it. So the program cannot deadlock, and each receive matches the message meant for it.
"""

import random
from collections import Counter
from dataclasses import dataclass

from answers import Tally

ROOM = 3000  # elements: enough to leave the eager protocols behind
MOST_PENDING = 12
TYPES = {"MPI_CHAR": 1, "MPI_SHORT": 2, "MPI_DOUBLE": 8, "MPI_C_FLOAT_COMPLEX": 8, "gapped": 12}
SENT, RECEIVED = 0, 1  # events of trace/messages

PROLOGUE = f"""#include <mpi.h>
static char out[{ROOM} * 20], in[{MOST_PENDING} + 1][{ROOM} * 20], attached[1 << 25];
static MPI_Request requests[{MOST_PENDING}];
static MPI_Status statuses[{MOST_PENDING}];
static int rank, flag, which, done, indices[{MOST_PENDING}];
static MPI_Comm comms[100], half;
static MPI_Message message;
static MPI_Datatype gapped;
int main(void) {{
MPI_Init(0, 0);
MPI_Comm_rank(MPI_COMM_WORLD, &rank);
MPI_Buffer_attach(attached, sizeof attached);
MPI_Type_vector(3, 1, 2, MPI_INT, &gapped);
MPI_Type_commit(&gapped);"""


@dataclass
class Comm:
    handle: str
    name: str
    groups: list  # of world ranks; two in an intercommunicator

    def peers(self, rank):
        return self.groups[-1] if rank in self.groups[0] else self.groups[0]


@dataclass
class Message:
    comm: Comm
    src: int
    dst: int
    tag: int
    count: int
    type: str

    @property
    def size(self):
        return self.count * TYPES[self.type]


class Pattern:
    def __init__(self, seed, ranks, steps):
        self.random = random.Random(seed)
        self.world = list(range(ranks))
        self.lines = PROLOGUE.splitlines()
        self.tally = Tally()
        self.traced = Counter()  # (rank, event, comm, peer, tag, bytes, the line that posted it)
        self.sizes = Counter()  # (rank, line, min_bytes)
        self.comms = [Comm("MPI_COMM_WORLD", "MPI_COMM_WORLD", [self.world])]
        self.pending = {rank: [] for rank in self.world}  # whether each request is persistent
        self.tags = iter(range(1, 32768))
        for _ in range(6):
            self.random.choice([self.split, self.split, self.duplicate, self.bridge])()
        for _ in range(steps):
            self.random.choice([self.transfer] * 8 + [self.exchange, self.complete_one_rank])()
        for rank in self.world:
            self.complete(rank)
        self.source = "\n".join([*self.lines, "return MPI_Finalize(); }", ""])

    def emit(self, rank, statement):
        """Returns its line."""
        self.lines.append(statement if rank is None else f"if (rank == {rank}) {statement}")
        return len(self.lines)

    def call(self, rank, function, arguments, sent=(), received=(), matched_on=None):
        line = self.emit(rank, f"{function}({arguments});")
        sizes = (sum(message.size for message in each) for each in (sent, received))
        self.tally.call(rank, line, function, *sizes)
        for event, message in [(SENT, m) for m in sent] + [(RECEIVED, m) for m in received]:
            pairs = self.tally.received if event else self.tally.sent
            self.tally.add(pairs, (message.src, message.dst), message.size)
            envelope = (message.comm.name, message.src if event else message.dst, message.tag)
            self.traced[(rank, event, *envelope, message.size, matched_on or line)] += 1
            self.sizes[rank, line, 1 << message.size.bit_length() >> 1] += 1
        return line

    # Communicators

    def by_rank(self, values):
        return f"((int[]){{{', '.join(map(str, values))}}})[rank]"

    def new_handle(self):
        return f"comms[{len(self.lines)}]"

    def add_comm(self, handle, groups):
        comm = Comm(handle, f"comm {len(self.comms)}", groups)
        for rank in sum(groups, []):
            self.emit(rank, f'MPI_Comm_set_name({handle}, "{comm.name}");')
        self.comms.append(comm)

    def split_world(self, handle, colors):
        keys = self.random.sample(self.world, len(self.world))
        arguments = f"{self.by_rank(colors)}, {self.by_rank(keys)}"
        self.emit(None, f"MPI_Comm_split(MPI_COMM_WORLD, {arguments}, &{handle});")
        ordered = sorted(self.world, key=keys.__getitem__)
        return [[rank for rank in ordered if colors[rank] == color] for color in sorted({*colors})]

    def split(self):
        handle = self.new_handle()
        for group in self.split_world(handle, [self.random.randrange(2) for _ in self.world]):
            self.add_comm(handle, [group])

    def duplicate(self):
        handle, parent = self.new_handle(), self.random.choice(self.comms)
        for rank in sum(parent.groups, []):
            self.emit(rank, f"MPI_Comm_dup({parent.handle}, &{handle});")
        self.add_comm(handle, parent.groups)

    def bridge(self):
        handle, lower = self.new_handle(), self.random.randrange(1, len(self.world))
        colors = self.random.sample([int(rank >= lower) for rank in self.world], len(self.world))
        groups = self.split_world("half", colors)
        leader = self.by_rank(groups[1 - color][0] for color in colors)
        self.emit(None, f"MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, {leader}, 0, &{handle});")
        self.add_comm(handle, groups)

    # Messages

    def new_message(self):
        comm = self.random.choice(self.comms)
        src = self.random.choice(sum(comm.groups, []))
        return self.message_between(comm, src, self.random.choice(comm.peers(src)))

    def message_between(self, comm, src, dst):
        count = self.random.randrange(self.random.choice([3, 40, 40, ROOM]))
        return Message(comm, src, dst, next(self.tags), count, self.random.choice(list(TYPES)))

    def outgoing(self, message):
        dest = message.comm.peers(message.src).index(message.dst)
        return f"out, {message.count}, {message.type}, {dest}, {message.tag}"

    def selector(self, message):
        """One wildcard leaves it the only message that can match."""
        source, tag = message.comm.peers(message.dst).index(message.src), message.tag
        choices = [f"{source}, {tag}", f"MPI_ANY_SOURCE, {tag}", f"{source}, MPI_ANY_TAG"]
        return f"{self.random.choice(choices)}, {message.comm.handle}"

    def incoming(self, message):
        room = self.random.randint(message.count, ROOM)
        return f"in[{len(self.pending[message.dst])}], {room}, {message.type}"

    def status(self):
        return self.random.choice(["statuses", "MPI_STATUS_IGNORE"])

    def new_request(self, rank, persistent=False):
        self.pending[rank].append(persistent)
        return f"&requests[{len(self.pending[rank]) - 1}]"

    def start(self, rank, function, arguments, **messages):
        request = self.new_request(rank, persistent=True)
        self.call(rank, function, f"{arguments}, {request}")
        start = self.random.choice([("MPI_Start", request), ("MPI_Startall", f"1, {request}")])
        self.call(rank, *start, **messages)

    def send(self, message):
        rank, mode = message.src, self.random.choice(["Send", "Ssend", "Bsend"])
        arguments = f"{self.outgoing(message)}, {message.comm.handle}"
        form = self.random.choice(["posted", "persistent"] + ["blocking"] * (rank != message.dst))
        if form == "blocking":
            self.call(rank, f"MPI_{mode}", arguments, sent=[message])
        elif form == "posted":
            arguments += f", {self.new_request(rank)}"
            self.call(rank, f"MPI_I{mode.lower()}", arguments, sent=[message])
        else:
            self.start(rank, f"MPI_{mode}_init", arguments, sent=[message])

    def receive(self, message):
        rank, buffer, selector = message.dst, self.incoming(message), self.selector(message)
        form = self.random.choice(["blocking", "posted", "posted", "persistent", "matched"])
        if self.random.random() < 0.1:
            self.call(rank, "MPI_Probe", f"{selector}, {self.status()}")
        got = {"received": [message]}
        if form == "blocking":
            self.call(rank, "MPI_Recv", f"{buffer}, {selector}, {self.status()}", **got)
        elif form == "posted":
            self.call(rank, "MPI_Irecv", f"{buffer}, {selector}, {self.new_request(rank)}", **got)
        elif form == "persistent":
            self.start(rank, "MPI_Recv_init", f"{buffer}, {selector}", **got)
        else:
            probes = [
                f"MPI_Mprobe({selector}, &message, {self.status()});",
                f"do MPI_Improbe({selector}, &flag, &message, {self.status()}); while (!flag);",
            ]
            got["matched_on"] = self.emit(rank, self.random.choice(probes))
            if self.random.random() < 0.5:
                self.call(rank, "MPI_Mrecv", f"{buffer}, &message, {self.status()}", **got)
            else:
                request = self.new_request(rank)
                self.call(rank, "MPI_Imrecv", f"{buffer}, &message, {request}", **got)

    def transfer(self):
        message = self.new_message()
        self.send(message)
        self.receive(message)
        for rank in {message.src, message.dst}:
            if len(self.pending[rank]) > MOST_PENDING - 2:
                self.complete(rank)

    def exchange(self):
        there = self.new_message()
        if there.src == there.dst:
            return
        back = self.message_between(there.comm, there.dst, there.src)
        for sent, got in ((there, back), (back, there)):
            halves = f"{self.outgoing(sent)}, {self.incoming(got)}, {self.selector(got)}"
            self.call(sent.src, "MPI_Sendrecv", f"{halves}, {self.status()}", [sent], [got])

    # Completion

    def complete_one_rank(self):
        self.complete(self.random.choice(self.world))

    def complete(self, rank):
        count, one = len(self.pending[rank]), self.status()
        many = self.random.choice(["statuses", "MPI_STATUSES_IGNORE"])
        listed, each = f"{count}, requests", f"for (int i = 0; i < {count}; i++)"
        more, some_more = "which != MPI_UNDEFINED", "done != MPI_UNDEFINED"
        forms = [
            f"{each} MPI_Wait(&requests[{count} - 1 - i], {one});",
            f"{each} do MPI_Test(&requests[i], &flag, {one}); while (!flag);",
            f"MPI_Waitall({listed}, {many});",
            f"do MPI_Testall({listed}, &flag, {many}); while (!flag);",
            f"do MPI_Waitany({listed}, &which, {one}); while ({more});",
            f"do MPI_Testany({listed}, &which, &flag, {one}); while (!flag || {more});",
            f"do MPI_Waitsome({listed}, &done, indices, {many}); while ({some_more});",
            f"do MPI_Testsome({listed}, &done, indices, {many}); while ({some_more});",
        ]
        self.emit(rank, self.random.choice(forms))
        for index, persistent in enumerate(self.pending[rank]):
            if persistent:
                self.call(rank, "MPI_Request_free", f"&requests[{index}]")
        self.pending[rank] = []
