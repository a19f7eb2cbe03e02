sluice_test(rules
  SOURCES documented_test.cpp mistakes_test.cpp route_table_test.cpp rule_file_test.cpp validate_test.cpp
  LIBRARIES sluice_test_support)
target_compile_definitions(rules_test PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
