rs_python_test(command damage diff findings report stalls waits)
