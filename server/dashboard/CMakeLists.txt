find_file(SLUICE_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "Chart.js 3, from the package libjs-chart.js")

set(type.css text/css)
set(type.html text/html)
set(type.js text/javascript)
set(type.svg image/svg+xml)

# Each file becomes a string literal, which compiles at once and is paged in when it is first read.
set(embedded "")
function(sluice_embed path file)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  file(READ ${file} text)
  set(embedded "${embedded}  if (path == \"${path}\") {
    return DashboardFile{\"${type${extension}}; charset=utf-8\", R\"embedded(${text})embedded\"sv};
  }\n" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endfunction()

set(web ${CMAKE_CURRENT_SOURCE_DIR}/web)
sluice_embed(/ ${web}/index.html)
sluice_embed(/chart.js ${SLUICE_CHART_JS})
file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE ${web} web/*.css web/*.js web/*.svg)
foreach(asset ${assets})
  sluice_embed(/${asset} ${web}/${asset})
endforeach()
configure_file(files.cpp.in files.cpp @ONLY)

add_library(sluice_dashboard STATIC ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)
sluice_own_target(sluice_dashboard)
target_compile_options(sluice_dashboard PRIVATE -Wno-overlength-strings)
target_include_directories(sluice_dashboard PUBLIC ${PROJECT_SOURCE_DIR}/server)
target_link_libraries(sluice_server PUBLIC sluice_dashboard)
