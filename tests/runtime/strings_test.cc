#include <gtest/gtest.h>

#include <list>
#include <ranges>
#include <string>
#include <vector>

#include "infer/infer.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

using Words = std::vector<std::string>;

// "x" with a "!" after each of its strings as "y", and "x" itself as "same".
absl::StatusOr<Model> Exclaiming(const Limits& limits = {}) {
  GraphBuilder graph(limits);
  const GraphBuilder::Value x = graph.Input("x", {kUnknownDim}, ElementType::kString);
  graph.Output("y", graph.Op("StringConcat", {x, graph.Constant(StringTensor({}, {"!"}))})[0]);
  graph.Output("same", x);
  return graph.Build();
}

Words WordsIn(const Session& session, Port output) {
  const std::span views =
      session.Output<std::string_view>(output).value_or(std::span<const std::string_view>());
  return {views.begin(), views.end()};
}

TEST(StringPorts, FeedTakesWhateverConvertsToAView) {
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(*Exclaiming()));
  const auto after = [&](const absl::Status& fed) {
    return fed.ok() && session.Run().ok() ? WordsIn(session, "y") : Words();
  };
  const Words two = {"a!", "bc!"};
  const char* const pointers[] = {"a", "bc"};
  EXPECT_EQ(after(session.Feed("x", Words{"a", "bc"})), two);
  EXPECT_EQ(after(session.Feed("x", std::list<std::string_view>{"a", "bc"}, {2})), two);
  EXPECT_EQ(after(session.Feed("x", std::vector<std::string_view>{"a", "bc"})), two);
  EXPECT_EQ(after(session.Feed("x", pointers)), two);
  EXPECT_EQ(after(session.Feed("x", {"a", "bc"})), two);
  EXPECT_EQ(after(session.Feed("x", StringTensor({2}, {"a", "bc"}))), two);
  const auto made = [](int size) { return std::string(size, 'z'); };
  EXPECT_EQ(after(session.Feed("x", std::views::transform(std::views::iota(40, 42), made))),
            (Words{made(40) + "!", made(41) + "!"}));

  const std::string with_zero = {'a', 0, 'b'};
  EXPECT_EQ(after(session.Feed("x", with_zero)), Words{with_zero + "!"});
  EXPECT_EQ(after(session.Feed("x", std::string_view("bc"))), Words{"bc!"});
  EXPECT_EQ(after(session.Feed("x", "bc")), Words{"bc!"});
  EXPECT_EQ(after(session.Feed("x", pointers[1])), Words{"bc!"});
}

TEST(StringPorts, OutputsOutlastWhatWasFedAndTheNextFeed) {
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(*Exclaiming()));
  const std::string text(100, 'a');
  ASSERT_OK(session.Feed("x", Words{text}));
  ASSERT_OK(session.Run());
  ASSERT_OK(session.Feed("x", Words(50, std::string(200, 'b'))));
  EXPECT_EQ(WordsIn(session, "same"), Words{text});
  ASSERT_OK(session.Feed("x", *session.Output<std::string_view>("y")));
  ASSERT_OK(session.Run());
  EXPECT_EQ(WordsIn(session, "y"), Words{text + "!!"});
}

TEST(StringPorts, AreCarriedResetAndKeptByReplace) {
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(*Exclaiming(), {.carry = {{"y", "x"}}}));
  ASSERT_OK(session.Feed("x", {"a", ""}));
  ASSERT_OK(session.Run(300));
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(session.Replace(*Exclaiming()));
    ASSERT_OK(session.Run());
  }
  EXPECT_EQ(WordsIn(session, "y"), (Words{"a" + std::string(302, '!'), std::string(302, '!')}));
  session.ResetState();
  ASSERT_OK(session.Run());
  EXPECT_EQ(WordsIn(session, "y"), (Words{"!", "!"}));
}

TEST(StringPorts, HaveNoBufferAndNoBoundedSize) {
  ASSERT_OK_AND_ASSIGN(Session session,
                       Session::Create(*Exclaiming({.max_memory_bytes = 1 << 16})));
  std::vector<std::string_view> views(1);
  EXPECT_ERROR(session.Input<std::string_view>("x", {1}), "holds strings");
  EXPECT_ERROR(session.Bind("x", views), "holds strings");
  EXPECT_ERROR(session.Bind("y", views), "holds strings");
  EXPECT_ERROR(session.Feed("x", std::string(1 << 16, 'a')), "max_memory_bytes");
  EXPECT_ERROR(Session::Create(session.model(), {.shapes = {{{"x", {1}}}}, .realtime = true}),
               "strings");
}

TEST(StringPorts, ABatcherJoinsAndSplitsThem) {
  ASSERT_OK_AND_ASSIGN(Batcher batcher, Batcher::Create(*Exclaiming()));
  const Tensor request = StringTensor({2}, {"a", "bc"});
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> outputs, batcher.Run(std::vector{request.view()}));
  EXPECT_TRUE(Close(outputs[0].view(), StringTensor({2}, {"a!", "bc!"}).view()));
}

}  // namespace
}  // namespace infer::test
