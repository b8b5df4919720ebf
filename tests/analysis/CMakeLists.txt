rs_python_test(damage diff findings report stalls waits)
