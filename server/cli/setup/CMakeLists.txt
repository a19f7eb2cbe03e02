set(embedded "")
file(GLOB texts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} recipes/* templates/*)
foreach(name ${texts})
  file(READ ${name} text)
  string(APPEND embedded "  if (name == \"${name}\") {\n    return R\"embedded(${text})embedded\";\n  }\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
endforeach()
configure_file(embedded.cpp.in embedded.cpp @ONLY)

target_sources(sluice_command PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp completion.cpp init.cpp manual.cpp recipes.cpp texts.cpp)
