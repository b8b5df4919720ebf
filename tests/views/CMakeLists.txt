if(RANKSCOPE_PYTHON)
  rs_python_test(python)
endif()
