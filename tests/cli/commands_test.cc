#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_replace.h"
#include "cli/npy.h"
#include "infer/infer.h"
#include "nlohmann/json.hpp"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::cli {
namespace {

// Runs the program in a folder that holds the digits model as m.onnx, and an input as x.npy.
class CommandsTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(symlink(CLI_MODEL, (folder_ / "m.onnx").c_str()), 0);
    ASSERT_OK(WriteNpy(folder_ / "x.npy", x_.view()));
  }

  int Infer(const std::string& arguments, const std::string& environment = "") {
    const std::string line = Cat("cd '", folder_.path(), "' && ", environment,
                                 " " CLI_COMMAND " >out 2>err ", arguments);
    const int status = std::system(line.c_str());
    out_ = folder_.Read("out");
    err_ = folder_.Read("err");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  nlohmann::json InferJson(const std::string& arguments, const std::string& environment = "") {
    EXPECT_EQ(Infer(arguments + " --json", environment), 0) << err_;
    return nlohmann::json::parse(out_);
  }

  void ExpectTheLibrarysAnswer(const std::string& file) {
    ASSERT_OK_AND_ASSIGN(const Model model, Model::Load(CLI_MODEL));
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
    ASSERT_OK(session.Feed(0, x_));
    ASSERT_OK(session.Run());
    ASSERT_OK_AND_ASSIGN(const Tensor y, ReadNpy(folder_ / file));
    EXPECT_TRUE(test::Close(y.view(), *session.OutputView(0)));
  }

  bool Printed(const char* text) const { return out_.find(text) != std::string::npos; }

  test::TempFolder folder_;
  Tensor x_ = test::Random().Uniform({3, 64}, 0, 1);
  std::string out_;
  std::string err_;
};

TEST_F(CommandsTest, GenerateContinuesGreedily) {
  // After token t comes t + 1, of three.
  folder_.Write("d.onnx",
                test::OnnxText(R"(in input_ids i64[1,n]; const next f32[3,3] 0 1 0 0 0 1 1 0 0;
    logits = Gather next input_ids; out logits)")
                    .bytes);
  const nlohmann::json report = InferJson("generate d.onnx --tokens 2,0 --count 5");
  EXPECT_EQ(report["tokens"], nlohmann::json({1, 2, 0, 1, 2}));
  EXPECT_GT(report["prompt_tokens_per_s"], 0);
  EXPECT_GT(report["tokens_per_s"], 0);
  EXPECT_EQ(Infer("generate d.onnx --tokens 0 --count 9 --stop 0"), 0) << err_;
  EXPECT_EQ(out_, "1,2,0\n");
  EXPECT_EQ(Infer("generate d.onnx --tokens 3 --count 1"), 1);
  EXPECT_EQ(Infer("generate m.onnx --tokens 0 --count 1"), 1);
  EXPECT_NE(err_.find("no decoder"), std::string::npos) << err_;
  EXPECT_EQ(Infer("generate d.onnx --tokens 1,,2 --count 1"), 2);
  EXPECT_EQ(Infer("generate d.onnx --count 1"), 2);
}

TEST_F(CommandsTest, MaxShapeServesSmallerInputsAndIsTheMadeUpShape) {
  ASSERT_EQ(Infer("run m.onnx --input x.npy --output y.npy --max-shape 8x64"), 0) << err_;
  ExpectTheLibrarysAnswer("y.npy");
  ASSERT_EQ(Infer("info m.onnx --max-shape 8x64"), 0) << err_;
  EXPECT_TRUE(Printed("for [8,64]") && Printed("yes")) << out_;
  EXPECT_EQ(Infer("bench m.onnx --max-shape 8x63"), 1);
}

TEST_F(CommandsTest, AnyFileIsOneStringToAnInputOfStrings) {
  // An ONNX graph whose output is its input, "x", which is a list of strings.
  const std::string port("\x0a\x01x\x12\x08\x0a\x06\x08\x08\x12\x02\x0a\x00", 13);
  folder_.Write("echo.onnx",
                Cat("\x08\x08\x3a\x1e\x5a\x0d", port, "\x62\x0d", port, "\x42\x02\x10\x11"));
  folder_.Write("note.txt", "a\x1b[0m");
  ASSERT_EQ(Infer("run echo.onnx --input note.txt --output y.npy --repeat 2"), 0) << err_;
  ASSERT_EQ(Infer("run echo.onnx --input y.npy"), 0) << err_;
  EXPECT_EQ(out_, "x string[1]\n  \"a\\x1b[0m\"\n");
  EXPECT_EQ(Infer("run echo.onnx --input x.npy"), 1);
  EXPECT_EQ(Infer("run echo.onnx --input y.npy --repeat 0"), 2);
}

TEST_F(CommandsTest, RunTakesFilesByPositionOrNameAndInAWiderType) {
  folder_.Write("day=1/keep", "");
  ASSERT_OK(
      WriteNpy(folder_ / "day=1/wide.npy",
               test::MakeTensor(ElementType::kF64, x_.shape(), test::ValuesOf(x_.view())).view()));
  ASSERT_EQ(Infer("run m.onnx --input x.npy --output a.npy"), 0) << err_;
  ASSERT_EQ(Infer("run --input=pixels=x.npy --output probabilities=./b.npy m.onnx --exact"), 0)
      << err_;
  ASSERT_EQ(Infer("run m.onnx --input day=1/wide.npy --output day=1/c.npy --backend reference"), 0)
      << err_;
  EXPECT_EQ(out_, "");
  for (const char* file : {"a.npy", "b.npy", "day=1/c.npy"}) ExpectTheLibrarysAnswer(file);
}

TEST_F(CommandsTest, NeverWritesOverTheModelOrTwiceToOneFile) {
  const std::string model = test::OnnxText(
                                "in x f32[3,64]; external w f32[1] location=w.bin;"
                                "y = Add x w; z = Neg x; out y; out z")
                                .bytes;
  folder_.Write("own.onnx", model);
  folder_.Write("w.bin", "1234");
  ASSERT_EQ(link((folder_ / "own.onnx").c_str(), (folder_ / "hard").c_str()), 0);
  ASSERT_EQ(symlink("new.npy", (folder_ / "soft").c_str()), 0);
  for (const char* call :
       {"run --output own.onnx", "run --output hard", "run --output ./w.bin",
        "run --tuning-cache own.onnx", "info --tuning-cache w.bin", "profile --trace own.onnx",
        "run --tuning-cache x.npy", "run --output new.npy --output ./new.npy",
        "run --output new.npy --output soft", "run --output new.npy --tuning-cache new.npy"}) {
    EXPECT_EQ(Infer(Cat(call, " own.onnx", call[0] == 'i' ? "" : " --input x.npy")), 1) << call;
    EXPECT_NE(err_.find("would overwrite"), std::string::npos) << err_;
  }
  EXPECT_EQ(folder_.Read("own.onnx"), model);
  EXPECT_EQ(folder_.Read("w.bin"), "1234");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new.npy"));
  EXPECT_EQ(Infer("run own.onnx --input x.npy --output /dev/null --output /dev/null"), 0) << err_;
  EXPECT_EQ(Infer("run own.onnx --input x.npy --output x.npy"), 0) << err_;
}

TEST_F(CommandsTest, ReplacesAnOutputWholeOrNotAtAll) {
  folder_.Write("own.onnx",
                test::OnnxText("in x f32[3,64]; y = Concat x x x x axis=0; out y").bytes);
  namespace fs = std::filesystem;
  fs::permissions(folder_.Write("kept/y.npy", "good"), fs::perms(0640));
  fs::create_symlink("kept/y.npy", folder_ / "link");
  EXPECT_EQ(Infer("run own.onnx --input x.npy --output link", "ulimit -f 1 &&"), 1);
  EXPECT_EQ(folder_.Read("kept/y.npy"), "good");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ / "kept"), {}), 1);
  EXPECT_EQ(Infer("run own.onnx --input x.npy --output link"), 0) << err_;
  EXPECT_OK(ReadNpy(folder_ / "kept/y.npy"));
  EXPECT_EQ(fs::status(folder_ / "kept/y.npy").permissions(), fs::perms(0640));
  EXPECT_EQ(Infer("run own.onnx --input x.npy --output /dev/stdout"), 0) << err_;
  EXPECT_EQ(out_, folder_.Read("kept/y.npy"));
}

TEST_F(CommandsTest, NamesFromAModelStayText) {
  const auto write = [&](const char* file, const char* text) {
    folder_.Write(file, absl::StrReplaceAll(test::OnnxText(text).bytes,
                                            {{"NAMENAME", "\x1b[J\nQ\xc2\x9b!"}}));
  };
  write("runs.onnx", "in NAMENAMEx f32[NAMENAME,64]; NAMENAMEy = Neg NAMENAMEx; out NAMENAMEy");
  write("lacks.onnx", "in x f32[1]; NAMENAMEy = NAMENAME x; out NAMENAMEy");
  for (const char* call : {"info runs.onnx", "info runs.onnx --json", "info lacks.onnx",
                           "run lacks.onnx", "run runs.onnx", "run runs.onnx --input x.npy",
                           "bench runs.onnx --seconds 0", "profile runs.onnx --seconds 0"}) {
    Infer(call);
    const std::string all = out_ + err_;
    EXPECT_NE(all.find("[J\\"), std::string::npos) << all;
    for (const char* raw : {"\x1b", "\nQ", "\xc2\x9b"}) EXPECT_EQ(all.find(raw), all.npos) << call;
  }
}

TEST_F(CommandsTest, RunCutsTheModelAtInnerTensors) {
  ASSERT_EQ(Infer("run m.onnx --input x.npy --output features=f.npy"), 0) << err_;
  ASSERT_EQ(Infer("run m.onnx --input features=f.npy --output fed.npy"), 0) << err_;
  ASSERT_EQ(Infer("run m.onnx --constant features=f.npy --output fixed.npy"), 0) << err_;
  ExpectTheLibrarysAnswer("fed.npy");
  ExpectTheLibrarysAnswer("fixed.npy");
}

TEST_F(CommandsTest, RunSummarisesWhatItDoesNotWrite) {
  ASSERT_EQ(Infer("run m.onnx --input x.npy"), 0) << err_;
  EXPECT_TRUE(Printed("probabilities f32[3,10]") && Printed("mean 0.1\n")) << out_;
}

TEST_F(CommandsTest, BenchMakesUpInputsAndReportsEachPhase) {
  EXPECT_EQ(InferJson("bench m.onnx --seconds 0")["shapes"]["pixels"].dump(), "[1,64]");
  nlohmann::json report =
      InferJson("bench m.onnx --shape pixels=5x64 --seconds 0.02 --threads 2 --tune");
  EXPECT_EQ(report["shapes"]["pixels"].dump(), "[5,64]");
  EXPECT_EQ(report["threads"], 2);
  for (const char* key : {"load_ms", "prepare_ms", "first_run_ms", "p50_ms", "mean_ms"})
    EXPECT_GT(report[key].get<double>(), 0) << key;
  EXPECT_GE(report["p99_ms"], report["p50_ms"]);
  ASSERT_EQ(Infer("bench m.onnx --input x.npy --seconds 0"), 0) << err_;
  EXPECT_TRUE(Printed("f32[3,64]") && Printed("p99")) << out_;
}

TEST_F(CommandsTest, ProfileAccountsForAllTheTimeAndWritesATrace) {
  const nlohmann::json report =
      InferJson("profile m.onnx --seconds 0 --backend reference --trace t.json");
  double shares = 0;
  for (const nlohmann::json& step : report["steps"]) shares += step["share"].get<double>();
  EXPECT_NEAR(shares, 1, 1e-6);
  EXPECT_EQ(report["steps"][0]["backend"], "reference");
  EXPECT_GE(nlohmann::json::parse(folder_.Read("t.json"))["traceEvents"].size(),
            report["steps"].size());
  ASSERT_EQ(Infer("profile m.onnx --seconds 0"), 0) << err_;
  EXPECT_TRUE(Printed("GFLOP/s") && Printed("'hidden'")) << out_;
}

TEST_F(CommandsTest, InfoDescribesTheMachineOrAModel) {
  EXPECT_EQ(InferJson("info", "INFER_THREADS=3")["threads"], 3);
  nlohmann::json report = InferJson("info m.onnx");
  EXPECT_EQ(report["inputs"][0]["shape"].dump(), "[-1,64]");
  EXPECT_GE(report["weight_bytes"], (64 * 48 + 48 * 10) * sizeof(float));
  EXPECT_EQ(report["realtime"], true);
  EXPECT_EQ(report["plans"], "open");
  ASSERT_EQ(Infer("info m.onnx"), 0) << err_;
  EXPECT_TRUE(Printed("pixels f32[batch,64]") && Printed("Gemm 2") && Printed("arena")) << out_;
}

TEST_F(CommandsTest, InfoAndProfileNameWhatRunsOnReferenceKernels) {
  EXPECT_EQ(InferJson("info m.onnx")["reference_steps"].dump(), "[]");
  // With a property.
  folder_.Write("slow.onnx",
                test::OnnxText("in x f32[2,2]; y = Det x; out y").bytes + "\162\6\12\1k\22\1v");
  for (const char* call : {"profile slow.onnx --seconds 0", "info slow.onnx"}) {
    ASSERT_EQ(Infer(call), 0) << err_;
    EXPECT_TRUE(Printed("reference") && Printed("Det 'y' (")) << out_;
  }
  EXPECT_TRUE(Printed("k = v")) << out_;
  EXPECT_EQ(InferJson("info slow.onnx")["metadata"]["k"], "v");
}

TEST_F(CommandsTest, HelpAndVersionSucceed) {
  EXPECT_EQ(Infer("run --help"), 0);
  EXPECT_TRUE(Printed("examples:"));
  EXPECT_EQ(Infer("--version"), 0);
  EXPECT_EQ(out_, "infer " + GetSystemInfo().version + "\n");
}

TEST_F(CommandsTest, TheExitStatusTellsAFailureFromAWrongCall) {
  const std::tuple<const char*, int, const char*> cases[] = {
      {"", 2, "no command"},
      {"walk", 2, "'walk'"},
      {"run", 2, "MODEL"},
      {"run m.onnx x.npy", 2, "'x.npy'"},
      {"run m.onnx --fast", 2, "--fast"},
      {"run m.onnx --input", 2, "needs a value"},
      {"run m.onnx --trace t", 2, "takes no --trace"},
      {"bench m.onnx --output y.npy", 2, "writes no output"},
      {"bench m.onnx --threads -1", 2, "--threads"},
      {"bench m.onnx --seconds nan", 2, "--seconds"},
      {"bench m.onnx --shape pixels=1xx64", 2, "1x3x224x224"},
      {"bench m.onnx --backend gpu", 2, "xnnpack or reference"},
      {"run none.onnx", 1, "none.onnx"},
      {"info x.npy", 1, "x.npy"},
      {"run m.onnx", 1, "--input pixels="},
      {"run m.onnx --input none.npy", 1, "none.npy"},
      {"run m.onnx --input pixel=x.npy", 1, "pixels"},
      {"run m.onnx --input x.npy --input x.npy", 1, "2 inputs"},
      {"run m.onnx --input pixels=x.npy --input pixels=x.npy", 1, "twice"},
      {"run m.onnx --input x.npy --output none/y.npy", 1, "none/y.npy"},
      {"run m.onnx --input x.npy >/dev/full", 1, "cannot write"},
      {"bench m.onnx --shape 1x63", 1, "64"}};
  for (const auto& [arguments, status, message] : cases) {
    EXPECT_EQ(Infer(arguments), status) << arguments;
    EXPECT_NE(err_.find(message), std::string::npos) << arguments << ": " << err_;
    EXPECT_EQ(out_, "") << arguments;
  }
}

}  // namespace
}  // namespace infer::cli
