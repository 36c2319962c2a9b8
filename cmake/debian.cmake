# The .deb that `cpack` makes.

function(kernlap_git out)
  execute_process(COMMAND git ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# The maintainer is whoever builds the package or, if git does not know them, the last author.
if(NOT CPACK_PACKAGE_CONTACT)
  kernlap_git(user_name config user.name)
  kernlap_git(user_email config user.email)
  if(user_name AND user_email)
    set(CPACK_PACKAGE_CONTACT "${user_name} <${user_email}>")
  else()
    kernlap_git(CPACK_PACKAGE_CONTACT log -1 "--format=%an <%ae>")
  endif()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
string(CONCAT CPACK_PACKAGE_DESCRIPTION
  "kernlap shows which part of a program launched each piece of OpenCL or Vulkan\n"
  "work, when that work ran, and which model holds the device's memory.\n"
  "This package has the command, the library, its headers and the backends.")
# A strict umask must not give a package that only root can use.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "pocl-opencl-icd | opencl-icd, mesa-vulkan-drivers | vulkan-icd, bash-completion")

include(CPack)
