# Compiles the sources of each folder as one. Most of the time of a build and of the linter goes on
# headers that those sources share, and small functions inline across them. So names must be unique
# within a folder, also in anonymous namespaces.
function(sluice_unite_folders directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child ${children})
    sluice_unite_folders(${child})
  endforeach()
endfunction()

sluice_unite_folders(${PROJECT_SOURCE_DIR})
