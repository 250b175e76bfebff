find_package(GTest REQUIRED)
include(GoogleTest)

# Signatures have a program of their own, which reads them from the source tree, so that writing
# one needs no rebuild.
add_executable(signature_tests unit/signatures_test.cpp)
target_compile_definitions(signature_tests PRIVATE SIGNATURE_FOLDER="${PROJECT_SOURCE_DIR}/signatures")
target_link_libraries(signature_tests PRIVATE triage GTest::gtest_main GTest::gmock)
add_test(NAME signatures COMMAND signature_tests)
