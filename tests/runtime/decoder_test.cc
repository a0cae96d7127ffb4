#include "infer/decoder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "infer/session.h"
#include "tests/runtime/sample_decoders.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

using enum SampleDecoder::Spelling;
constexpr int64_t kWords = SampleDecoder::kVocabulary;

Model DecoderModel(std::string_view text) { return Model::FromBytes(OnnxText(text).bytes).value(); }

// A sequence, with the logits after each of its tokens on the reference kernels and with no cache.
class Decoding : public testing::Test {
 protected:
  void Draw(SampleDecoder sample, int64_t length) {
    ids_.clear();
    while (std::ssize(ids_) < length) ids_.push_back(random_.Int(0, kWords - 1));
    // Logits are sums of some hundreds of products, and stay below about 10.
    allowance_ = sample.f16_cache ? 1e-2 : 3e-5;
    sample.spelling = kNoCache;
    sample.has_mask = true;
    Expect(sample.Text());
  }

  void Expect(std::string_view text) {
    const int64_t length = std::ssize(ids_);
    Session session = Session::Create(DecoderModel(text), {.backend = Backend::kReference}).value();
    ASSERT_OK(session.Feed("input_ids", ids_, {1, length}));
    ASSERT_OK(session.Feed("attention_mask", std::vector<int64_t>(length, 1), {1, length}));
    ASSERT_OK(session.Run());
    const std::span<const float> logits = *session.Output<float>("logits");
    logits_.assign(logits.begin(), logits.end());
  }

  testing::AssertionResult AreLogitsAfter(std::span<const float> logits, size_t size) const {
    const Shape shape = {kWords};
    return Close({ElementType::kF32, shape, logits.data(), logits.size()},
                 {ElementType::kF32, shape, &logits_[(size - 1) * kWords], kWords}, 1e-5,
                 {allowance_})
           << " after " << size << " tokens";
  }

  testing::AssertionResult Appends(Decoder& decoder, size_t count) {
    const AllocationCounter counter;
    const auto logits = decoder.Append(std::span(ids_).subspan(decoder.size(), count));
    allocations_ += counter.count();
    return logits.ok() ? AreLogitsAfter(*logits, decoder.size()) : IsOk(logits);
  }

  Random random_;
  std::vector<int64_t> ids_;
  std::vector<float> logits_;
  double allowance_ = 0;
  int64_t allocations_ = 0;
};

TEST_F(Decoding, GivesTheLogitsOfTheWholeSequenceWithNoAllocation) {
  for (const SampleDecoder& sample :
       std::vector<SampleDecoder>{{kConcat},
                                  {kOneOp},
                                  {kNoCache},
                                  {kConcat, 21, 2},
                                  {.spelling = kOneOp, .window = 40, .cap = 2, .evicts = true},
                                  {.window = 70, .f16_cache = true},
                                  {.has_mask = false}}) {
    Draw(sample, 300);
    ASSERT_OK_AND_ASSIGN(Decoder decoder,
                         Decoder::Create(DecoderModel(sample.Text()), {300, {.threads = 1}}));
    for (const size_t count : {1, 1, 1, 2, 3, 5, 1, 17, 140, 1, 4, 123, 1})
      ASSERT_TRUE(Appends(decoder, count));
    for (const size_t size : {299, 131, 2, 1, 0}) {
      ASSERT_OK(decoder.Rewind(size));
      ASSERT_TRUE(Appends(decoder, size == 299 ? 1 : random_.Int(1, 130)));
    }
    EXPECT_TRUE(kSizingAllocates || allocations_ == 0) << static_cast<int>(sample.spelling);
  }
}

TEST_F(Decoding, RunsInRealTimeAndOnTheReferenceKernels) {
  Draw({}, 20);
  const Model model = DecoderModel(SampleDecoder{kOneOp}.Text());
  for (const SessionOptions& options :
       {SessionOptions{.realtime = true}, {.backend = Backend::kReference}}) {
    ASSERT_OK_AND_ASSIGN(Decoder decoder, Decoder::Create(model, {20, options}));
    for (const size_t count : {6, 1, 13}) ASSERT_TRUE(Appends(decoder, count));
    ASSERT_OK(decoder.Rewind(4));
    EXPECT_TRUE(Appends(decoder, 2));
    EXPECT_TRUE(!options.realtime || kSizingAllocates || allocations_ == 0);
  }
}

TEST_F(Decoding, BadInputLeavesTheSequenceAsItWas) {
  Draw({}, 12);
  ASSERT_OK_AND_ASSIGN(Decoder decoder,
                       Decoder::Create(DecoderModel(SampleDecoder().Text()), {12}));
  ASSERT_TRUE(Appends(decoder, 5));
  EXPECT_ERROR(decoder.Append({1, kWords}), "INVALID_ARGUMENT", "token 1 is 40", "0 to 39");
  EXPECT_ERROR(decoder.Append(-1), "token 0 is -1");
  EXPECT_ERROR(decoder.Append(std::vector<int>()), "no token");
  EXPECT_ERROR(decoder.Append(std::list<uint8_t>(8, 1)), "RESOURCE_EXHAUSTED",
               "max_tokens, which is 12");
  EXPECT_ERROR(decoder.Rewind(6), "the sequence has 5");
  EXPECT_ERROR(decoder.Feed("attention_mask", ids_), "NOT_FOUND", "attention_mask");
  EXPECT_EQ(decoder.size(), 5U);
  EXPECT_TRUE(Appends(decoder, 7));
  decoder.Reset();
  EXPECT_TRUE(Appends(decoder, 3));
}

TEST_F(Decoding, EndsWithTheModelsPositions) {
  ASSERT_OK_AND_ASSIGN(Decoder sliced, Decoder::Create(DecoderModel(SampleDecoder().Text())));
  EXPECT_EQ(sliced.max_tokens(), 400U);
  EXPECT_ERROR(sliced.Append(std::vector<int>(401)), "the model's positions, which is 400");

  const auto gathering = [](std::string_view positions) {
    return Decoder::Create(DecoderModel(absl::StrReplaceAll(
        SampleDecoder().Text(),
        {{"places = Slice positions from to",
          Cat("range = Range held total step; ", positions, "; places = Gather positions at")}})));
  };
  EXPECT_EQ(gathering("at = Identity range").value().max_tokens(), 400U);

  // These positions hang on the tokens, so only the last piece finds that they are out of range.
  Draw({}, 12);
  ASSERT_OK_AND_ASSIGN(Decoder gathered,
                       gathering("naught = Sub input_ids input_ids; at = Add range naught"));
  ASSERT_TRUE(Appends(gathered, 5));
  EXPECT_ERROR(gathered.Append(std::vector<int>(450)), "Gather 'places'");
  EXPECT_TRUE(Appends(gathered, 7));
}

TEST_F(Decoding, ReadsAllAgainWhereTheLengthChoosesOtherTables) {
  const auto with = [](std::string_view table, const SampleDecoder& sample) {
    return absl::StrReplaceAll(
        sample.Text(), {{"places = Slice positions", Cat(table, "; places = Slice chosen")}});
  };
  const Model model =
      DecoderModel(with("const most i64[] 200; long = Greater total most; other = Neg positions; "
                        "chosen = Where long other positions",
                        {}));
  ASSERT_OK_AND_ASSIGN(Decoder decoder, Decoder::Create(model, {300}));
  Draw({}, 300);
  std::vector<float> logits[2] = {logits_};
  Expect(with("chosen = Neg positions", {kNoCache}));
  logits[1] = logits_;
  for (const auto& [kept, count] :
       {std::pair(0, 200), {200, 1}, {201, 1}, {189, 1}, {0, 300}, {100, 150}, {200, 1}}) {
    logits_ = logits[kept + count > 200 ? 1 : 0];
    ASSERT_OK(decoder.Rewind(kept));
    EXPECT_TRUE(Appends(decoder, count));
  }
  EXPECT_EQ(Decoder::Create(model, {300, {.realtime = true}}).value().max_tokens(), 200U);
}

TEST_F(Decoding, FindsTheSizeOfAHeadThatTheFileLeavesOpen) {
  Draw({}, 9);
  const std::string text = absl::StrReplaceAll(
      SampleDecoder().Text(),
      {{"past,16]", "past,size]"},
       {"0 0 -1 16", "0 0 2 -1"},
       {"qs0 = Reshape q0 by_head", "const four i64[4] 0 0 4 -1; qs0 = Reshape q0 four"},
       {"q1 by_head", "q1 four"}});
  ASSERT_OK_AND_ASSIGN(Decoder decoder, Decoder::Create(DecoderModel(text)));
  for (const size_t count : {8, 1}) EXPECT_TRUE(Appends(decoder, count));
}

TEST_F(Decoding, ASessionThatCarriesTheCacheAppendsInPlace) {
  Draw({}, 150);
  for (const auto spelling : {kConcat, kOneOp}) {
    SessionOptions options = {.threads = 1};
    options.max_shapes = {{"input_ids", {1, 100}}, {"attention_mask", {1, 150}}};
    for (const std::string part : {"0.key", "0.value", "1.key", "1.value"}) {
      options.carry.push_back({"present." + part, "past_key_values." + part});
      options.max_shapes.push_back({"past_key_values." + part, {1, 2, 149, 16}});
    }
    ASSERT_OK_AND_ASSIGN(Session session,
                         Session::Create(DecoderModel(SampleDecoder{spelling}.Text()), options));
    const std::vector<int64_t> ones(150, 1);
    const auto feed = [&](int64_t held, int64_t count) {
      return session.Feed("input_ids", std::span(ids_).subspan(held, count), {1, count}).ok() &&
             session.Feed("attention_mask", std::span(ones).first(held + count), {1, held + count})
                 .ok();
    };
    ASSERT_TRUE(feed(0, 100));
    ASSERT_OK(session.Run());
    for (int64_t held = 100; held < 149; ++held) {
      const AllocationCounter counter;
      const bool ok = feed(held, 1) && session.Run().ok();
      ASSERT_TRUE(kSizingAllocates || counter.count() == 0) << held;
      ASSERT_TRUE(ok);
      ASSERT_TRUE(AreLogitsAfter(*session.Output<float>("logits"), held + 1));
    }
    ASSERT_TRUE(feed(149, 1));
    std::set<std::string> readers;  // Of the cache, whose shapes have its length and a head's.
    const Profile profile = session.Profile().value();
    for (const StepProfile& step : profile.steps) {
      if (step.output_shape.find("150") != std::string::npos &&
          step.output_shape.find("16") != std::string::npos)
        readers.insert(step.kernel);
    }
    EXPECT_EQ(readers, std::set<std::string>{spelling == kOneOp ? "write rows" : "concat"});
  }
}

TEST(Decoder, ASessionRefusesToDropRowsFromAFullWindow) {
  ASSERT_OK_AND_ASSIGN(Session session,
                       Session::Create(DecoderModel(
                           SampleDecoder{.spelling = kOneOp, .window = 4, .evicts = true}.Text())));
  for (size_t input = 2; input < 6; ++input) ASSERT_OK(session.Input<float>(input, {1, 2, 4, 16}));
  ASSERT_OK(session.Feed("input_ids", std::vector<int64_t>(1), {1, 1}));
  ASSERT_OK(session.Feed("attention_mask", std::vector<int64_t>(4, 1), {1, 4}));
  EXPECT_OK(session.Run());
  ASSERT_OK(session.Feed("attention_mask", std::vector<int64_t>(5, 1), {1, 5}));
  EXPECT_ERROR(session.Run(), "UNIMPLEMENTED", "sliding_window_cache");
}

// The logits are the sum of the tokens' rows and of the other input.
constexpr std::string_view kSumming =
    R"(in input_ids i64[batch,tokens]; in past_sum f32[batch,1,2]; in bias f32[2];
  const table f32[2,2] 1 0 0 10; const one i64[1] 1; rows = Gather table input_ids; more = ReduceSum rows one;
  biased = Add more bias; present_sum = Add past_sum more; logits = Add past_sum biased; out logits; out present_sum)";

TEST(Decoder, ReadsAPrefixAgainWhereStateCannotBeCut) {
  ASSERT_OK_AND_ASSIGN(Decoder decoder, Decoder::Create(DecoderModel(kSumming)));
  ASSERT_EQ(decoder.inputs().size(), 1U);
  EXPECT_ERROR(decoder.Append(0), "input 'bias' has no value");
  ASSERT_OK(decoder.Feed("bias", std::vector<float>{0, 0}));
  const auto append = [&](std::initializer_list<int64_t> tokens) {
    const std::span<const float> logits = decoder.Append(tokens).value();
    return std::vector(logits.begin(), logits.end());
  };
  EXPECT_EQ(append({0, 1, 1, 0}), (std::vector<float>{2, 20}));
  ASSERT_OK(decoder.Rewind(2));
  EXPECT_EQ(append({0}), (std::vector<float>{2, 10}));
  ASSERT_OK(decoder.Feed(0, std::vector<float>{100, 200}));
  EXPECT_EQ(append({1}), (std::vector<float>{102, 220}));
}

TEST(Decoder, SaysWhyAModelIsNone) {
  const auto create = [](std::string_view text, const DecoderOptions& options = {}) {
    return Decoder::Create(DecoderModel(text), options);
  };
  EXPECT_ERROR(create("in x f32[2]; y = Relu x; out y"), "no decoder", "no input 'input_ids'",
               "'x'");
  EXPECT_ERROR(create("in input_ids f32[1,n]; logits = Relu input_ids; out logits"),
               "tokens are integers");
  EXPECT_ERROR(create("in input_ids i64[1,n]; y = Abs input_ids; out y"), "no output 'logits'");
  EXPECT_ERROR(create("in input_ids i64[1,8]; logits = Cast input_ids to=1; out logits"),
               "exactly 8 tokens");
  EXPECT_ERROR(create(SampleDecoder{.spelling = kNoCache, .has_mask = false}.Text()),
               "see later ones");
  EXPECT_ERROR(create("in input_ids i64[1,n]; const table f32[9,2] 1; logits = Gather table "
                      "input_ids; out logits"),
               "9 kinds of token", "classifier");
  EXPECT_ERROR(create(kSumming, {0}), "max_tokens is 0");
  EXPECT_ERROR(create(kSumming, {8, {.carry = {{1, 1}}}}), "sets its session's");
  EXPECT_ERROR(create(kSumming, {8, {.realtime = true}}), "realtime", "'bias'");
}

}  // namespace
}  // namespace infer::test
