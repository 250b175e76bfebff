include(GoogleTest)

# Signatures have a program of their own, which is quick to link.
add_executable(signature_tests signatures/signatures_test.cpp)
target_link_libraries(signature_tests PRIVATE triage tuners GTest::gtest_main GTest::gmock)
add_test(NAME signatures COMMAND signature_tests)

add_executable(unit_tests)
add_sources(unit_tests "${CMAKE_CURRENT_SOURCE_DIR}/unit")
target_compile_definitions(unit_tests PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/fixtures")
target_link_libraries(unit_tests PRIVATE capture export replay tuners GTest::gtest_main GTest::gmock)
gtest_discover_tests(unit_tests DISCOVERY_TIMEOUT 60)

# Test code gains nothing from optimisation, which doubles its build time.
target_compile_options(signature_tests PRIVATE -O0)
target_compile_options(unit_tests PRIVATE -O0)

# Always compiled, so that it cannot rot; linked only by the `fuzz` preset.
foreach(name IN ITEMS read_artifact read_bundle read_log read_reply)
  add_library(fuzz_${name}_entry OBJECT fuzz/${name}.cpp)
  target_link_libraries(fuzz_${name}_entry PUBLIC replay report tvm)
  if(BUILD_FUZZER)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_entry tuners)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
