# What is installed with the command.
target_link_options(sluice_command PRIVATE LINKER:-z,relro,-z,now)
install(TARGETS sluice_command COMPONENT command)

# `sluice init` points editors at the schema by its place beside the command, in the build too.
configure_file(rules.schema.json ${PROJECT_BINARY_DIR}/share/sluice/rules.schema.json COPYONLY)
install(FILES rules.schema.json DESTINATION ${CMAKE_INSTALL_BINDIR}/../share/sluice COMPONENT command)

add_custom_target(manuals ALL)
function(sluice_install_manual format file destination)
  add_custom_command(OUTPUT ${file} COMMAND sluice_command manual ${format} > ${file} DEPENDS sluice_command)
  target_sources(manuals PRIVATE ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination} COMPONENT command)
endfunction()
sluice_install_manual(man sluice.1 ${CMAKE_INSTALL_MANDIR}/man1)
sluice_install_manual(bash sluice ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
sluice_install_manual(zsh _sluice ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
sluice_install_manual(fish sluice.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# The pages link to the examples.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC USE_SOURCE_PERMISSIONS
  COMPONENT command)
