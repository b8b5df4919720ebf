rs_python_test(pmu)
set_tests_properties(guest/pmu PROPERTIES LABELS guest SKIP_RETURN_CODE 77 TIMEOUT 1200)
