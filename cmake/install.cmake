include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)

install(TARGETS sluice EXPORT sluice-targets)
install(DIRECTORY include/sluice TYPE INCLUDE)
install(EXPORT sluice-targets NAMESPACE sluice:: DESTINATION ${package_dir})
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/sluice-config.cmake cmake/dependencies.cmake
  ${PROJECT_BINARY_DIR}/sluice-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
