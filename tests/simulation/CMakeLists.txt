# Optimised as the preset says, unlike the assertions, since it runs every seed.
add_library(simulation STATIC
  check_bounds.cpp check_claims.cpp check_limits.cpp check_repeats.cpp check_retry_after.cpp
  history.cpp network.cpp node.cpp scenario.cpp simulation.cpp)
sluice_own_target(simulation)
target_include_directories(simulation PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulation PUBLIC sluice fmt::fmt)

add_executable(simulate simulate.cpp)
sluice_own_target(simulate)
target_link_libraries(simulate PRIVATE simulation)

sluice_test(simulation SOURCES simulation_test.cpp LIBRARIES simulation)
# A seed takes some thirty times as long without optimisation and under sanitizers.
target_compile_definitions(simulation_test PRIVATE SLUICE_QUICK_SEEDS=$<IF:$<CONFIG:Release>,2000,100>)
add_dependencies(simulation_test simulate)
