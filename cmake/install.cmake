# The components library, development and command are one Debian package each.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The installed library is shared, so that its users need none of its dependencies' headers. Before
# 1.0, each minor version has an interface of its own.
add_library(sluice_shared SHARED $<TARGET_OBJECTS:sluice>)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(sluice_shared PROPERTIES OUTPUT_NAME sluice EXPORT_NAME sluice LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(sluice_shared INTERFACE cxx_std_20)
target_link_libraries(sluice_shared PRIVATE sluice)
target_link_options(sluice_shared PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,-z,relro,-z,now)

install(TARGETS sluice_shared EXPORT sluice-targets
  LIBRARY COMPONENT library NAMELINK_COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sluice TYPE INCLUDE COMPONENT development)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)
write_basic_package_version_file(sluice-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT sluice-targets NAMESPACE sluice:: DESTINATION ${package_dir} COMPONENT development)
install(FILES cmake/sluice-config.cmake cmake/adapters.cmake ${PROJECT_BINARY_DIR}/sluice-config-version.cmake
  DESTINATION ${package_dir} COMPONENT development)

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sluice.pc.in sluice.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sluice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

install(FILES LICENSE packaging/NOTICE TYPE DOC COMPONENT licences)
foreach(package libcli11-dev libjs-chart.js libprotozero-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices
    RENAME ${package}.txt COMPONENT licences OPTIONAL)
endforeach()

if(SLUICE_SERVER)
  add_subdirectory(packaging)
endif()
