rs_python_test(convert schema symbols recover)
