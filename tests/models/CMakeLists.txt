find_package(nlohmann_json 3.11 REQUIRED)
set(INFER_TEST_MODELS ${PROJECT_SOURCE_DIR}/../shared/models CACHE PATH
    "A folder of real models with known answers. Their test is skipped without it.")

# The library's own objects already hold the helpers that the .npy reader needs.
infer_add_test(real_models_test model_case.cc real_models_test.cc
               ${PROJECT_SOURCE_DIR}/src/cli/convert.cc ${PROJECT_SOURCE_DIR}/src/cli/npy.cc
               ${PROJECT_SOURCE_DIR}/src/cli/whole_file.cc)
target_link_libraries(real_models_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(real_models_test PRIVATE INFER_TEST_MODELS="${INFER_TEST_MODELS}"
                           INFER_WITH_TENSORFLOW=$<BOOL:${INFER_WITH_TENSORFLOW}>)
