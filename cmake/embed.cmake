# Files inside the program, so that it needs nothing of the checkout.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  # Defines dapple::<function>(), which `header` declares: a map from the stem of each matching file to its text.
  function(embed_files target header function pattern)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${pattern})
    set(output ${PROJECT_BINARY_DIR}/${function}.cpp)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DHEADER=${header} -DFUNCTION=${function} "-DFILES=${files}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
    set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)
  endfunction()
  return()
endif()

set(text "#include \"${HEADER}\"\n\nconst dapple::EmbeddedFiles& dapple::${FUNCTION}() {\n")
string(APPEND text "    static const EmbeddedFiles files{\n")
foreach(file IN LISTS FILES)
  get_filename_component(name "${file}" NAME_WLE)
  file(READ "${file}" digits HEX)
  string(LENGTH "${digits}" length)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
  string(APPEND text "        {\"${name}\", {\"${bytes}\", ${length} / 2}},\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}    };\n    return files;\n}\n")
