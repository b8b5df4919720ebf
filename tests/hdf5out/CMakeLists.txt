rs_python_test(convert symbols recover)
