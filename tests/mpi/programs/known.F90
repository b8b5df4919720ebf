! known.c in Fortran, for -DUSE_HEADER (mpif.h), -DUSE_MODULE (use mpi) or -DUSE_F08, where it
! leaves ierror out. With -DLIBRARY it is a routine for another program to load.

#ifdef USE_F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name) type(MPI_Status) :: name(2)
#define SOURCE_OF(status) status%MPI_SOURCE
#define ERR
#define ONLY_ERR
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name) integer :: name(MPI_STATUS_SIZE, 2)
#define SOURCE_OF(status) status(MPI_SOURCE)
#define ERR , ierror
#define ONLY_ERR ierror
#endif

#ifdef LIBRARY
subroutine known() bind(c)
#else
program known
#endif
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MODULE)
  use mpi
#endif
  implicit none
#ifdef USE_HEADER
  include 'mpif.h'
#endif
  integer, volatile :: out(16), in(64)
  integer :: rank, other, total, ierror, i
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(2)
  STATUS(status)

  call MPI_Init(ONLY_ERR)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank ERR)
  other = rank ! in the reversed communicator
  out = [(100 * rank + i, i = 1, 16)]
  in = 0
  total = 0
  call make_communicator()
  call blocking()
  call completions()
  call persistent_and_matched()
  call collectives()
  call window_and_file()
  call MPI_Comm_free(comm ERR)
  if (rank == 0) print '(a, i0)', 'checksum ', total
  call MPI_Finalize(ONLY_ERR)

contains

  subroutine add(number)
    integer, intent(in) :: number
    total = mod(3 * total + number + sum(in), 1000003)
  end subroutine

  subroutine make_communicator()
    character(len=MPI_MAX_OBJECT_NAME) :: name
    integer :: length

    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm ERR)
    call MPI_Comm_set_name(comm, 'the other way  ' ERR)
    call MPI_Comm_get_name(comm, name, length ERR)
    call add(length + len_trim(name))
  end subroutine

  subroutine blocking()
    integer :: count

    call MPI_Send(out, 3, MPI_INTEGER, other, 1, comm ERR)
    call MPI_Recv(in, 16, MPI_INTEGER, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE ERR)
    call MPI_Sendrecv(out, 2 + rank, MPI_INTEGER, other, 2, in, 16, MPI_INTEGER, &
                      MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status ERR)
    call MPI_Get_count(status, MPI_INTEGER, count ERR)
    call add(count + SOURCE_OF(status))
  end subroutine

  ! The receive is in the given place, and the other request is null.
  subroutine post(place, count)
    integer, intent(in) :: place, count

    requests = MPI_REQUEST_NULL
    call MPI_Irecv(in, 16, MPI_INTEGER, MPI_ANY_SOURCE, 3, comm, requests(place) ERR)
    call MPI_Ssend(out, count, MPI_INTEGER, other, 3, comm ERR)
  end subroutine

  subroutine completions()
    STATUSES(statuses)
    integer :: place, which, done, indices(2)
    logical :: flag

    do place = 1, 2
      call post(place, 1)
      call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE ERR)
      call post(place, 2)
      call MPI_Waitsome(2, requests, done, indices, MPI_STATUSES_IGNORE ERR)
      call post(place, 3)
      flag = .false.
      do while (.not. flag)
        call MPI_Testany(2, requests, which, flag, status ERR)
      end do
      call post(place, 4)
      done = 0
      do while (done == 0)
        call MPI_Testsome(2, requests, done, indices, statuses ERR)
      end do
      call post(place, 5)
      flag = .false.
      do while (.not. flag)
        call MPI_Testall(2, requests, flag, MPI_STATUSES_IGNORE ERR)
      end do
      call post(place, 6)
      flag = .false.
      do while (.not. flag)
        call MPI_Test(requests(place), flag, MPI_STATUS_IGNORE ERR)
      end do
      call add(done)
    end do
    call post(1, 7)
    call MPI_Request_free(requests(1) ERR)
    call MPI_Barrier(comm ERR)
  end subroutine

  subroutine persistent_and_matched()
    HANDLE(MPI_Datatype) :: pair
    HANDLE(MPI_Message) :: message

    call MPI_Type_contiguous(2, MPI_INTEGER, pair ERR)
    call MPI_Type_commit(pair ERR)
    call MPI_Recv_init(in, 8, pair, other, 4, comm, requests(1) ERR)
    call MPI_Send_init(out, 3, pair, other, 4, comm, requests(2) ERR)
    call MPI_Type_free(pair ERR)
    do i = 1, 2
      call MPI_Startall(2, requests ERR)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE ERR)
    end do
    do i = 1, 2
      call MPI_Request_free(requests(i) ERR)
    end do
    call MPI_Isend(out, 9, MPI_INTEGER, other, 5, comm, requests(1) ERR)
    call MPI_Mprobe(MPI_ANY_SOURCE, 5, comm, message, MPI_STATUS_IGNORE ERR)
    call MPI_Mrecv(in, 16, MPI_INTEGER, message, MPI_STATUS_IGNORE ERR)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE ERR)
    call add(0)
  end subroutine

  subroutine collectives()
    HANDLE(MPI_Datatype) :: types(2)

    types = MPI_INTEGER
    call MPI_Bcast(in, 5, MPI_INTEGER, 0, comm ERR)
    call MPI_Allreduce(MPI_IN_PLACE, in, 4, MPI_INTEGER, MPI_SUM, comm ERR)
    call MPI_Allgather(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, in, 3, MPI_INTEGER, comm ERR)
    call MPI_Gatherv(out, 2 - rank, MPI_INTEGER, in, [1, 2], [0, 1], MPI_INTEGER, 1, comm ERR)
    call MPI_Alltoallw(out, [2, 2], [0, 8], types, in, [2, 2], [0, 8], types, comm ERR)
    call add(0)
  end subroutine

  subroutine window_and_file()
    integer(MPI_ADDRESS_KIND), parameter :: bytes = 256, place = 20
    integer(MPI_OFFSET_KIND) :: offset
    HANDLE(MPI_Win) :: window
    HANDLE(MPI_File) :: file

    call MPI_Win_create(in, bytes, 4, MPI_INFO_NULL, comm, window ERR)
    call MPI_Win_fence(0, window ERR)
    call MPI_Put(out, 6, MPI_INTEGER, other, place, 6, MPI_INTEGER, window ERR)
    call MPI_Win_fence(0, window ERR)
    call MPI_Win_free(window ERR)
    offset = 28 * rank
    call MPI_File_open(comm, 'data ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file ERR)
    call MPI_File_write_at_all(file, offset, out, 7, MPI_INTEGER, MPI_STATUS_IGNORE ERR)
    call MPI_File_read_at(file, offset, in, 2, MPI_INTEGER, status ERR)
    call MPI_File_close(file ERR)
    call add(0)
  end subroutine
end
