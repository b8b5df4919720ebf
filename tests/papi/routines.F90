! Calls every Fortran routine of libpapi and stops with the line of the first wrong answer.
#define EXPECT(condition) if (.not. (condition)) error stop __LINE__
#define OK EXPECT(check == PAPI_OK)

program routines
    implicit none
    include 'f90papi.h'
    character(*), parameter :: faults_name = 'perf::PAGE-FAULTS', clock_name = 'perf::TASK-CLOCK'
    integer :: check, number, faults, clock

    call PAPIF_is_initialized(number); EXPECT(number == PAPI_NOT_INITED)
    check = PAPI_VER_CURRENT
    call PAPIF_library_init(check); EXPECT(check == PAPI_VER_CURRENT)
    call PAPIF_is_initialized(number); EXPECT(number == PAPI_LOW_LEVEL_INITED)
    call PAPIF_set_debug(PAPI_QUIET, check); OK
    call PAPIF_set_debug(99, check); EXPECT(check == PAPI_EINVAL)
    call PAPIF_perror('prefix   ')

    call events
    call options
    call counting
    call threads
    call clocks_and_process
    call machine
    call rates_and_regions

    call PAPIF_shutdown
    call PAPIF_is_initialized(number); EXPECT(number == PAPI_NOT_INITED)

contains

    subroutine cause_faults
        character, allocatable, volatile :: bytes(:)
        allocate (bytes(64*1024*1024))
        bytes(::4096) = 'x'
    end subroutine

    subroutine events
        character(PAPI_MAX_STR_LEN) :: name, long, short, note
        character(8) :: cut(2)
        integer :: code, flags
        name = faults_name
        call PAPIF_event_name_to_code(name, faults, check); OK
        call PAPIF_event_name_to_code(clock_name//char(0)//'junk', clock, check); OK
        call PAPIF_event_name_to_code(' ', code, check); EXPECT(check < 0)
        call PAPIF_query_event(faults, check); OK
        call PAPIF_query_named_event(name, check); OK
        call PAPIF_query_named_event('bogus', check); EXPECT(check == PAPI_ENOEVNT)

        call PAPIF_event_code_to_name(PAPI_TOT_INS, name, check); OK
        EXPECT(name == 'PAPI_TOT_INS')
        cut = 'intact'
        call PAPIF_event_code_to_name(PAPI_TOT_INS, cut(1), check); OK
        EXPECT(cut(1) == 'PAPI_TOT' .and. cut(2) == 'intact')

        code = PAPI_L1_DCM
        call PAPIF_enum_event(code, 0, check); OK
        EXPECT(code == PAPI_L1_ICM)
        call PAPIF_get_event_info(code, name, long, short, number, note, flags, check); OK
        EXPECT(name == 'PAPI_L1_ICM' .and. len_trim(long) >= len_trim(short) .and. short /= '')
        call PAPIF_get_event_info(1, name, long, short, number, note, flags, check)
        EXPECT(check < 0)

        call PAPIF_num_hwctrs(number)
        call PAPIF_num_cmp_hwctrs(0, code); EXPECT(number == code .and. number >= 0)
    end subroutine

    subroutine options
        integer :: set
        character(20) :: variable
        set = PAPI_NULL
        call PAPIF_set_domain(PAPI_DOM_USER + PAPI_DOM_KERNEL, check)
        call PAPIF_set_cmp_domain(PAPI_DOM_USER, 0, check); OK
        call PAPIF_set_domain(0, check); EXPECT(check < 0)
        call PAPIF_get_domain(set, number, PAPI_DEFDOM, check); OK
        EXPECT(number == PAPI_DOM_USER)
        call PAPIF_set_granularity(PAPI_GRN_THR, check); OK
        call PAPIF_set_cmp_granularity(PAPI_GRN_THR, 99, check); EXPECT(check < 0)
        call PAPIF_get_granularity(set, number, PAPI_DEFGRN, check); OK
        EXPECT(number == PAPI_GRN_THR)
        call PAPIF_get_granularity(set, number, PAPI_DEFDOM, check); EXPECT(check == PAPI_EINVAL)
        call PAPIF_get_preload(variable, check); OK
        EXPECT(variable == 'LD_PRELOAD')

        call PAPIF_create_eventset(set, check); OK
        call PAPIF_assign_eventset_component(set, 0, check); OK
        call PAPIF_set_event_domain(set, PAPI_DOM_USER, check); OK
        number = 0
        call PAPIF_get_domain(set, number, PAPI_DOMAIN, check); OK
        EXPECT(number == PAPI_DOM_USER)
        call PAPIF_set_inherit(0, check); OK
        call PAPIF_multiplex_init(check); OK
        call PAPIF_get_multiplex(set, check); EXPECT(check == 0)
        call PAPIF_set_multiplex(set, check); OK
        call PAPIF_get_multiplex(set, check); EXPECT(check == 1)
        call PAPIF_destroy_eventset(set, check); OK
        EXPECT(set == PAPI_NULL)
    end subroutine

    subroutine counting
        integer :: set, codes(2)
        integer(8) :: values(2), sums(2), cycles
        set = PAPI_NULL
        call PAPIF_create_eventset(set, check); OK
        call PAPIF_add_events(set, [faults, clock], 2, check); OK
        call PAPIF_remove_events(set, [faults, clock], 2, check); OK
        call PAPIF_add_event(set, clock, check); OK
        call PAPIF_remove_named_event(set, clock_name//'  ', check); OK
        call PAPIF_add_named_event(set, faults_name//'  ', check); OK
        call PAPIF_remove_event(set, faults, check); OK
        call PAPIF_add_events(set, [faults, clock], 2, check); OK
        call PAPIF_num_events(set, number); EXPECT(number == 2)
        call PAPIF_list_events(set, codes, number, check); OK
        EXPECT(all(codes == [faults, clock]))

        call PAPIF_start(set, check); OK
        call PAPIF_start(set, check); EXPECT(check == PAPI_EISRUN)
        call PAPIF_state(set, number, check); EXPECT(number == PAPI_RUNNING)
        call cause_faults
        call PAPIF_read(set, values, check); OK
        EXPECT(values(1) >= 32 .and. values(2) > 0)
        sums = 1000000
        call PAPIF_accum(set, sums, check); OK
        EXPECT(all(sums >= values + 1000000))
        call PAPIF_write(set, sums, check); OK
        call PAPIF_read_ts(set, values, cycles, check); OK
        EXPECT(all(values >= sums) .and. cycles > 0)
        call PAPIF_reset(set, check); OK
        call PAPIF_stop(set, values, check); OK
        EXPECT(values(1) < 32)
        call PAPIF_cleanup_eventset(set, check); OK
        call PAPIF_num_events(set, number); EXPECT(number == 0)
    end subroutine

    subroutine threads
        integer(8), external :: identify
        integer(8) :: id
        call PAPIF_thread_init(identify, check); OK
        call PAPIF_thread_id(id); EXPECT(id == 42)
        call PAPIF_register_thread(check); OK
        call PAPIF_unregister_thread(check); OK
        call PAPIF_register_thread(check); OK
        call PAPIF_unregster_thread(check); OK
        call PAPIF_lock(PAPI_USR1_LOCK, check); OK
        call PAPIF_unlock(PAPI_USR1_LOCK, check); OK
        call PAPIF_lock(99, check); EXPECT(check == PAPI_EINVAL)
    end subroutine

    subroutine clocks_and_process
        integer(8) :: first, second, memory(PAPIF_DMEM_MAXVAL), at(6)
        character(PAPI_HUGE_STR_LEN) :: path, name
        call PAPIF_get_real_usec(first)
        call PAPIF_get_real_nsec(second); EXPECT(first > 0 .and. second/1000 >= first)
        call PAPIF_get_real_cyc(first)
        call PAPIF_get_real_cyc(second); EXPECT(second > first)
        call PAPIF_get_clockrate(number)
        call PAPIF_get_virt_usec(first)
        call PAPIF_get_virt_cyc(second); EXPECT(first > 0 .and. second >= first*number)

        call PAPIF_get_dmem_info(memory, check); OK
        EXPECT(memory(PAPIF_DMEM_HIGH_WATER) > 60000 .and. memory(PAPIF_DMEM_PAGESIZE) >= 4096)
        call PAPIF_get_exe_info(path, name, at(1), at(2), at(3), at(4), at(5), at(6), check); OK
        EXPECT(name == 'program' .and. path(1:1) == '/' .and. all(at(2:) >= at(:5)))
    end subroutine

    subroutine machine
        integer :: ncpu, nnodes, cpus, vendor, model, device, mhz
        real :: revision, rate
        character(PAPI_MAX_STR_LEN) :: vendor_name, model_name, text
        call PAPIF_get_hardware_info(ncpu, nnodes, cpus, vendor, vendor_name, model, model_name, &
                                     revision, rate)
        call PAPIF_get_clockrate(mhz); EXPECT(cpus >= ncpu*nnodes .and. nint(rate) == mhz)

        call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, device, check); OK
        call PAPIF_get_dev_type_attr(device, PAPI_DEV_TYPE_ATTR__CHAR_NAME, number, text, check); OK
        EXPECT(text == vendor_name)
        call PAPIF_get_dev_type_attr(device, PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID, number, text, check)
        EXPECT(number == vendor)
        call PAPIF_get_dev_attr(device, 0, PAPI_DEV_ATTR__CPU_CHAR_NAME, number, text, check); OK
        EXPECT(text == model_name)
        call PAPIF_get_dev_attr(device, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, number, text, check)
        EXPECT(number == cpus)
        call PAPIF_get_dev_attr(5, 0, PAPI_DEV_ATTR__CPU_CHAR_NAME, number, text, check)
        EXPECT(check == PAPI_EINVAL)
    end subroutine

    ! A first rate call gives zeros where the machine counts its event, and an error elsewhere.
    subroutine expect_first_call(event, count)
        integer :: event, counted
        integer(8) :: count
        call PAPIF_query_event(event, counted)
        EXPECT(merge(check == PAPI_OK .and. count == 0, check < 0, counted == PAPI_OK))
        call PAPIF_rate_stop(check); EXPECT(check == merge(PAPI_OK, PAPI_ENOEVNT, counted == PAPI_OK))
        count = -1
    end subroutine

    subroutine rates_and_regions
        real :: rtime, ptime, rate
        integer(8) :: count, reference, core
        count = -1
        call PAPIF_ipc(rtime, ptime, count, rate, check)
        call expect_first_call(PAPI_TOT_INS, count)
        call PAPIF_epc(0, rtime, ptime, reference, core, count, rate, check)
        call expect_first_call(PAPI_TOT_INS, count)
        call PAPIF_flops_rate(PAPI_DP_OPS, rtime, ptime, count, rate, check)
        call expect_first_call(PAPI_DP_OPS, count)
        call PAPIF_flips_rate(PAPI_VEC_SP, rtime, ptime, count, rate, check)
        call expect_first_call(PAPI_VEC_SP, count)
        call PAPIF_flops(rtime, ptime, count, rate, check)
        call expect_first_call(PAPI_FP_OPS, count)
        call PAPIF_flips(rtime, ptime, count, rate, check)
        call expect_first_call(PAPI_FP_INS, count)

        call PAPIF_hl_region_begin('my region   ', check); OK
        call PAPIF_hl_read('my region', check); OK
        call PAPIF_hl_region_end('my region ', check); OK
        call PAPIF_hl_region_end('my region', check); EXPECT(check == PAPI_ENOTRUN)
        call PAPIF_hl_stop(check); OK
    end subroutine
end program

integer(8) function identify()
    identify = 42
end function
