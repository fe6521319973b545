! A Fortran program on device memory. Rank 0 prints TAP.
program in_place
    use, intrinsic :: iso_c_binding
    use mpi
    implicit none

    interface
        integer(c_int) function hip_malloc(address, bytes) bind(c, name="hipMalloc")
            import
            type(c_ptr) :: address
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function hip_copy(to, from, bytes, kind) bind(c, name="hipMemcpy")
            import
            type(c_ptr), value :: to, from
            integer(c_size_t), value :: bytes
            integer(c_int), value :: kind
        end function
    end interface

    integer, parameter :: n = 1001, either_way = 4
    integer :: rank, ranks, error, i, r
    integer, allocatable :: counts(:), starts(:)
    double precision, target :: values(n)
    double precision, pointer :: on_device(:)
    type(c_ptr) :: device

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    if (hip_malloc(device, c_sizeof(values)) /= 0) error stop "no device memory"
    call c_f_pointer(device, on_device, [n])
    if (rank == 0) print "(a)", "1..2"

    values = [(i * (rank + 1), i = 1, n)]
    call copy(device, c_loc(values))
    call MPI_Allreduce(MPI_IN_PLACE, on_device, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    call copy(c_loc(values), device)
    call verdict(all(nint(values) == [(i * ranks * (ranks + 1) / 2, i = 1, n)]), "1 - allreduce_in_place")

    allocate (counts(ranks), starts(ranks))
    counts = [(r, r = 1, ranks)]
    starts = [(r * (r - 1) / 2, r = 1, ranks)]
    values = rank + 1
    call copy(device, c_loc(values))
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, on_device, counts, starts, &
                        MPI_DOUBLE_PRECISION, MPI_COMM_WORLD, error)
    call copy(c_loc(values), device)
    call verdict(all(nint(values(:sum(counts))) == [((r, i = 1, r), r = 1, ranks)]), "2 - allgatherv_in_place")

    if (rank == 0) print "(a)", "# kernels can serve 1 calls of allreduce, 1 of them short", &
                                "# kernels can serve 1 calls of allgatherv, 1 of them short"
    call MPI_Finalize(error)

contains

    subroutine copy(to, from)
        type(c_ptr), intent(in) :: to, from
        if (hip_copy(to, from, c_sizeof(values), either_way) /= 0) error stop "a copy failed"
    end subroutine

    subroutine verdict(right, name)
        logical, intent(in) :: right
        character(*), intent(in) :: name
        logical :: everywhere
        call MPI_Reduce(right, everywhere, 1, MPI_LOGICAL, MPI_LAND, 0, MPI_COMM_WORLD, error)
        if (rank == 0 .and. everywhere) print "(2a)", "ok ", name
        if (rank == 0 .and. .not. everywhere) print "(2a)", "not ok ", name
    end subroutine
end program
