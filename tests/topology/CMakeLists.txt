rs_unit_test(machines rs_topology)
