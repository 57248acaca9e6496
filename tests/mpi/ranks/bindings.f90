! Three offloaded calls through each of MPI's Fortran bindings.

subroutine with_header(rank)
  implicit none
  include 'mpif.h'
  integer :: rank, error, total
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (total /= 6) error stop 'mpif.h: sum'
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error)
  if (total /= 3) error stop 'mpif.h: max'
  call MPI_Barrier(MPI_COMM_WORLD, error)
end subroutine

subroutine with_module(rank)
  use mpi
  implicit none
  integer :: rank, error
  real :: addends(0:3) = [1e30, 1.0, -1e30, 0.0], value
  complex(8) :: pair
  value = addends(rank)
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, error)
  if (abs(value - 1) > 0) error stop 'mpi: real'
  pair = cmplx(rank, 1, 8)
  call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD, error)
  if (abs(pair - (6, 4)) > 0) error stop 'mpi: complex'
  call MPI_Barrier(MPI_COMM_WORLD, error)
end subroutine

program bindings
  use mpi_f08
  implicit none
  integer :: rank
  integer(8) :: long
  double precision :: values(1000)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call with_header(rank)
  call with_module(rank)
  values = rank
  call MPI_Allreduce(MPI_IN_PLACE, values, 1000, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (any(abs(values - 6) > 0)) error stop 'mpi_f08: double precision'
  call MPI_Allreduce(ishft(1_8, 40 + rank), long, 1, MPI_INTEGER8, MPI_BOR, MPI_COMM_WORLD)
  if (long /= ishft(15_8, 40)) error stop 'mpi_f08: integer'
  call MPI_Barrier(MPI_COMM_WORLD)
  print '(a, i0, a)', 'rank ', rank, ' made 9 and 0'
  call MPI_Finalize()
end program
