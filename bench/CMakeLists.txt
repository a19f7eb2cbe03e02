function(sluice_benchmark target source)
  add_executable(${target} ${source})
  sluice_own_target(${target})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE Threads::Threads ${ARGN})
endfunction()

sluice_benchmark(bench_library library/sluice.cpp sluice::sluice)
add_custom_target(benchmarks DEPENDS bench_library)

# A program of its own, since conda-forge's folly brings its own libstdc++ and fmt.
set(SLUICE_FOLLY "" CACHE PATH "A conda prefix that holds folly; bench/run.py sets it")
if(SLUICE_FOLLY)
  sluice_benchmark(bench_folly library/folly.cpp folly glog)
  target_include_directories(bench_folly SYSTEM PRIVATE ${SLUICE_FOLLY}/include)
  target_link_directories(bench_folly PRIVATE ${SLUICE_FOLLY}/lib)
  target_compile_definitions(bench_folly PRIVATE GLOG_USE_GLOG_EXPORT)
endif()
