find_package(nlohmann_json 3.11 REQUIRED)
set(INFER_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH
    "Holds the folders of real models with known answers")
option(INFER_REQUIRE_MODELS "A folder of real models that is missing fails its test" OFF)

# The library's own objects already hold the helpers that the .npy reader needs.
infer_add_test(real_models_test model_case.cc model_case_test.cc real_models_test.cc streams_test.cc
               ${PROJECT_SOURCE_DIR}/src/cli/convert.cc ${PROJECT_SOURCE_DIR}/src/cli/npy.cc)
target_link_libraries(real_models_test PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(real_models_test PRIVATE INFER_SHARED_DIR="${INFER_SHARED_DIR}"
                           INFER_REQUIRE_MODELS=$<BOOL:${INFER_REQUIRE_MODELS}>
                           INFER_WITH_TENSORFLOW=$<BOOL:${INFER_WITH_TENSORFLOW}>
                           INFER_WITH_TFLITE=$<BOOL:${INFER_WITH_TFLITE}>)
