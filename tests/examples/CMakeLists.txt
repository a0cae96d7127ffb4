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
infer_test_example(OnlineSgdLearnsWithoutAllocating " 4  0\\.[45].* 20  0\\.[0-2].* 0 allocations" online_sgd 20)

if(TARGET classify)
  infer_test_example(ClassifyRefusesAFileThatIsNoImage "CMakeLists.txt: "
    classify unused.onnx ${CMAKE_CURRENT_LIST_FILE})
endif()
if(TARGET voice_activity)
  infer_test_example(VoiceActivityFindsASentenceWithoutAllocating
    "^speech from 1\\.[0-9]+ s to [23]\\.[0-9]+ s\n[0-9]+ chunks.* 0 allocations"
    sh ${CMAKE_CURRENT_SOURCE_DIR}/voice_activity.sh $<TARGET_FILE:voice_activity>
    ${PROJECT_SOURCE_DIR}/../shared/models/onnx-silero-vad/model.onnx)
endif()
