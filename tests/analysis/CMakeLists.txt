rs_python_test(command damage diff findings fixed_only report stalls waits)
