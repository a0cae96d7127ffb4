add_custom_target(examples_for_tests ALL DEPENDS examples)

# infer_test_example(name pattern command...): passes if what the command prints matches.
function(infer_test_example name pattern)
  add_test(NAME Examples.${name} COMMAND ${ARGN})
  set_tests_properties(Examples.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}" TIMEOUT 600
                       FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error" SKIP_REGULAR_EXPRESSION "^skipped")
endfunction()

set(sure " +[0-9]+% +")
infer_test_example(DigitsReadsAllTenDrawings
  " 0${sure}1${sure}2${sure}3${sure}4${sure}5${sure}6${sure}7${sure}8${sure}9${sure}.*microseconds"
  digits ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx)
infer_test_example(DigitsInCReadsItsDrawing "^a 7, " digits_in_c ${PROJECT_SOURCE_DIR}/examples/digits/model.onnx)
infer_test_example(ControlLoopBalancesThePendulum "3000 ms  angle +-?0\\.000" control_loop)
infer_test_example(CustomOpRemovesTheSpike "unsupported ops: example.MovingMedian.*\n2 4 6 8 10 12 12 \n"
  custom_op ${PROJECT_SOURCE_DIR}/examples/custom_op/model.onnx)
infer_test_example(LivePolicyIsReplacedWhileItRuns "^[1-9][0-9]* policies were published" live_policy 1)
infer_test_example(OnlineSgdLearnsWithoutAllocating " 4  0\\.[45].* 20  0\\.[0-2].* 0 allocations" online_sgd 20)

if(TARGET classify)
  infer_test_example(ClassifyRefusesAFileThatIsNoImage "CMakeLists.txt: "
    classify unused.onnx ${CMAKE_CURRENT_LIST_FILE})
  add_executable(write_colour_model write_colour_model.cc)
  infer_set_test_options(write_colour_model)
  target_link_libraries(write_colour_model PRIVATE infer_test_support)
  add_custom_command(TARGET write_colour_model POST_BUILD COMMAND write_colour_model colours.onnx)
  # (122 / 255 - 0.406) / 0.225, and the same for the level 49 of green and of red.
  infer_test_example(ClassifyCropsResizesAndNormalises "0\\.3219 +class +2 +blue\n.*-1\\.1779 .*green\n.*-1\\.2788 .*red\n$"
    sh ${CMAKE_CURRENT_SOURCE_DIR}/classify.sh $<TARGET_FILE:classify> colours.onnx)
endif()
if(TARGET find_faces AND INFER_WITH_TFLITE)
  infer_test_example(FindFacesFindsTheOneInAPhotograph "^faces: 1\n +[789][0-9]% +from \\(4[0-9], 3[0-9]\\)"
    ${CMAKE_CURRENT_SOURCE_DIR}/find_faces.sh $<TARGET_FILE:find_faces> ${PROJECT_SOURCE_DIR}/../shared/wanted)
endif()
if(TARGET amplifier AND NOT CMAKE_CROSSCOMPILING)
  add_executable(amplifier_host amplifier_host.cc)
  infer_set_test_options(amplifier_host)
  target_compile_definitions(amplifier_host PRIVATE AMPLIFIER_MODEL="${INFER_AMPLIFIER_MODEL}")
  target_link_libraries(amplifier_host PRIVATE infer::infer example_allocation_counter)
  infer_test_example(AmplifierRunsInARealHostAndBesideItself "2 plug-ins agree, with 0 allocations"
    ${CMAKE_CURRENT_SOURCE_DIR}/amplifier.sh ${PROJECT_BINARY_DIR}/examples/lv2 $<TARGET_FILE:amplifier_host>)
endif()
if(TARGET voice_activity)
  infer_test_example(VoiceActivityFindsASentenceWithoutAllocating
    "^speech from 1\\.[0-9]+ s to [23]\\.[0-9]+ s\n[0-9]+ chunks.* 0 allocations"
    sh ${CMAKE_CURRENT_SOURCE_DIR}/voice_activity.sh $<TARGET_FILE:voice_activity>
    ${PROJECT_SOURCE_DIR}/../shared/models/onnx-silero-vad/model.onnx)
endif()
