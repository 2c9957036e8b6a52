cmake_minimum_required(VERSION 3.20)
project(comnsense_ros C CXX)

option(INTERFACES_ONLY "Build the messages and services alone, as setup.py does" OFF)

# Without this, --symlink-install follows the links in the source tree, and warns about each.
install(CODE "cmake_policy(SET CMP0009 NEW)")

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(service_msgs QUIET)  # Humble has none
find_package(std_msgs REQUIRED)

# In the ROS wheels, these targets name include folders of the machine that built them.
foreach(package builtin_interfaces geometry_msgs service_msgs std_msgs)
  set(target ${package}::${package}__rosidl_generator_py)
  if(TARGET ${target})
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  endif()
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)
ament_export_dependencies(rosidl_default_runtime)

if(NOT INTERFACES_ONLY)
  # ament_python_install_package would clash with the generated package of the same name.
  # The exclusions are the links to config/ and msg/, and what `make install` generates in the
  # source tree. With --symlink-install, a pattern matches only files.
  install(DIRECTORY ${PROJECT_NAME} DESTINATION ${PYTHON_INSTALL_DIR}
    PATTERN config EXCLUDE PATTERN definitions EXCLUDE PATTERN *.pyc EXCLUDE PATTERN *.so EXCLUDE
    PATTERN msg/* EXCLUDE PATTERN srv/* EXCLUDE PATTERN _machine_code/* EXCLUDE)
  install(DIRECTORY config DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME})
  install(DIRECTORY msg/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/core/wire/definitions)
  install(DIRECTORY config launch rosbags DESTINATION share/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE)

  function(install_script name module call destination)
    file(CONFIGURE OUTPUT scripts/${name} CONTENT
      "#!/usr/bin/env python3\nfrom ${PROJECT_NAME}.${module} import main\n\nraise SystemExit(${call})\n")
    # With --symlink-install, this file itself is run.
    file(CHMOD ${PROJECT_BINARY_DIR}/scripts/${name} PERMISSIONS
      OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
    install(PROGRAMS ${PROJECT_BINARY_DIR}/scripts/${name} DESTINATION ${destination})
  endfunction()

  install_script(comnsense cli.main "main()" bin)
  foreach(node bag_replayer wall_extractor quality_assessor trace_segmenter rule_inference
      hypothesis_publisher map_aggregator output_recorder view_relay)
    install_script(${node} nodes.runtime.process "main('${node}')" lib/${PROJECT_NAME})
  endforeach()

  # This is the scripts' python3. If it fails, each loop is compiled at its first use instead.
  install(CODE "execute_process(COMMAND python3 -m ${PROJECT_NAME}.core.machine_code
    WORKING_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}\")")

  if(BUILD_TESTING)
    find_package(ament_cmake_pytest REQUIRED)
    # Run outside the source tree, so that the tests import the installed package.
    ament_add_pytest_test(tests test TIMEOUT 1800 WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
      ENV "PYTEST_ADDOPTS=-opythonpath=test")
  endif()
endif()

ament_package()
