# The peers' workers: a project of its own, which benchmarks/compare.py configures and builds.
cmake_minimum_required(VERSION 3.25)
project(infer_peers LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-O2)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(worker OBJECT worker.cc)

add_executable(onnxruntime_worker onnxruntime_engine.cc)
target_include_directories(onnxruntime_worker SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
target_link_libraries(onnxruntime_worker PRIVATE worker ${ONNXRUNTIME_LIBRARY})

find_package(OpenVINO REQUIRED COMPONENTS Runtime)
add_executable(openvino_worker openvino_engine.cc)
target_link_libraries(openvino_worker PRIVATE worker openvino::runtime)

find_package(Threads REQUIRED)
find_package(absl REQUIRED)
add_executable(realtime realtime.cc)
target_include_directories(realtime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE} ../../../include ${INFER_BUILD}/include)
target_link_libraries(realtime PRIVATE ${ONNXRUNTIME_LIBRARY} ${INFER_BUILD}/libinfer.so absl::statusor Threads::Threads)

add_executable(fma_peak fma_peak.cc)
target_compile_options(fma_peak PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(fma_peak PRIVATE Threads::Threads)
