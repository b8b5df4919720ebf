rs_python_test(install)
