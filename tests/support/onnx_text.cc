#include "tests/support/onnx_text.h"

#include <cctype>
#include <protozero/pbf_writer.hpp>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/elements.h"
#include "base/errors.h"
#include "tests/support/op_text.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

using protozero::pbf_writer;
using Strings = std::vector<std::string>;

Strings SplitAt(const std::string& text, const char* separators) {
  return absl::StrSplit(text, absl::ByAnyChar(separators), absl::SkipEmpty());
}

std::string Unquoted(const std::string& word) {
  return absl::StrReplaceAll(word, {{"\"", ""}, {"~", " "}});
}

// As ParseFact, and also with strings for values.
Fact ParseAnyFact(const std::string& text) {
  const size_t end = text.find(']') + 1;
  Strings words = SplitAt(text.substr(end), " ");
  if (!text.starts_with("string") || words.empty()) return ParseFact(text);
  for (std::string& word : words) word = Unquoted(word);
  return Fact::Of(Tensor::Copy(words, ParseFact(text.substr(0, end)).shape).value());
}

int DataTypeOf(const std::string& fact) {
  constexpr int kByElementType[] = {9, 3, 2, 5, 4, 6, 12, 7, 13, 10, 16, 1, 11, 8};
  return kByElementType[static_cast<int>(ParseFact(SplitAt(fact, "[")[0] + "[]").type)];
}

void AddOpset(pbf_writer& parent, int tag, int version) {
  pbf_writer(parent, tag).add_int64(2, version);
}

// The numbers are the field tags of onnx.proto.
class OnnxWriter {
 public:
  OnnxWriter(std::string_view text, OnnxText& result)
      : words_(
            SplitAt(absl::StrReplaceAll(std::string(text), {{";", " ; "}, {"}", " ; } "}}) + " ; }",
                    " \n")),
        result_(result) {}

  void WriteModel() {
    const std::string graph = Body(Part::kMain);
    pbf_writer model(result_.bytes);
    model.add_int64(1, 10);
    model.add_message(7, graph);
    for (const std::string& function : functions_) model.add_message(25, function);
    AddOpset(model, 8, opset_);
  }

 private:
  enum class Part : uint8_t { kMain, kSubgraph, kFunction };

  bool AtEnd() const { return words_.at(next_) == ";"; }
  std::string Word() { return words_.at(next_++); }
  std::string Rest() {
    std::string rest;
    while (!AtEnd()) rest += Word() + " ";
    return rest;
  }

  static void AddOpName(pbf_writer& message, const std::string& name, int tag, int domain_tag) {
    const size_t dot = name.rfind('.');
    message.add_string(tag, name.substr(dot + 1));
    if (dot != std::string::npos) message.add_string(domain_tag, name.substr(0, dot));
  }

  std::string Port(std::vector<Tensor>* values) {
    std::string bytes;
    pbf_writer port(bytes);
    port.add_string(1, Word());
    if (AtEnd()) return bytes;
    const std::string fact = Word();
    if (!AtEnd() && values != nullptr) values->push_back(ParseAnyFact(fact + " " + Rest()).value);
    pbf_writer type(port, 2);
    pbf_writer tensor(type, 1);
    tensor.add_int32(1, DataTypeOf(fact));
    std::string shape;
    for (const std::string& size : SplitAt(fact.substr(fact.find('[')), "[,]")) {
      pbf_writer dims(shape);
      pbf_writer dim(dims, 1);
      std::isdigit(size[0]) != 0 ? dim.add_int64(1, std::stoll(size)) : dim.add_string(2, size);
    }
    if (!fact.ends_with("[...]")) tensor.add_message(2, shape);
    tensor.commit();
    type.commit();
    return bytes;
  }

  std::string Initializer(const std::string& kind) {
    std::string bytes;
    pbf_writer tensor(bytes);
    tensor.add_string(8, Word());
    const std::string text = kind == "external" ? Word() : Rest();
    const Fact fact = ParseAnyFact(text);
    for (const int64_t dim : fact.shape) tensor.add_int64(1, dim);
    tensor.add_int32(2, DataTypeOf(text));
    if (kind == "const" && fact.value && IsString(fact.type)) {
      for (const std::string_view item : fact.value.values<std::string_view>())
        tensor.add_string(6, item.data(), item.size());
    } else if (kind == "const" && fact.value) {
      tensor.add_bytes(9, static_cast<const char*>(fact.value.data()), fact.bytes());
    }
    for (int64_t i = 0; kind == "listed" && i < fact.count(); ++i) {
      const double value = RealAt(fact.value, i);
      if (fact.type == ElementType::kF32) tensor.add_float(4, static_cast<float>(value));
      if (fact.type == ElementType::kF64) tensor.add_double(10, value);
      if (IsFloat(fact.type)) continue;
      tensor.add_int64(fact.type == ElementType::kI64 ? 7 : 5, IntegerAt(fact.value, i));
    }
    if (kind == "external") tensor.add_int32(14, 1);
    while (!AtEnd()) {
      const Strings pair = SplitAt(Word(), "=");
      pbf_writer entry(tensor, 13);
      entry.add_string(1, pair.at(0));
      entry.add_string(2, pair.at(1));
    }
    return bytes;
  }

  std::string Attribute(const std::string& name, const std::string& value) {
    std::string bytes;
    pbf_writer attribute(bytes);
    attribute.add_string(1, name);
    const bool list = value[0] == '[';
    const bool real = value.find('.') != std::string::npos;
    if (value[0] == '@') {
      attribute.add_string(21, value.substr(1));
    } else if (value == "{") {
      attribute.add_message(6, Body(Part::kSubgraph));
      attribute.add_int32(20, 5);
    } else if (list && (std::isupper(value[1]) != 0 || value[1] == '"')) {
      for (const std::string& text : SplitAt(value, "[,]")) attribute.add_string(9, Unquoted(text));
      attribute.add_int32(20, 8);
    } else if (std::isalpha(value[0]) != 0 || value[0] == '"') {
      attribute.add_string(4, Unquoted(value));
      attribute.add_int32(20, 3);
    } else {
      for (const std::string& number : SplitAt(value, "[,]")) {
        real ? attribute.add_float(list ? 7 : 2, std::stof(number))
             : attribute.add_int64(list ? 8 : 3, std::stoll(number));
      }
      attribute.add_int32(20, (list ? 6 : 1) + (real ? 0 : 1));
    }
    return bytes;
  }

  std::string Node(const std::string& outputs) {
    std::string bytes;
    pbf_writer node(bytes);
    for (const std::string& name : SplitAt(outputs, ","))
      node.add_string(2, name == "_" ? "" : name);
    Word();
    AddOpName(node, Word(), 4, 7);
    while (!AtEnd()) {
      const Strings pair = SplitAt(Word(), "=");
      if (pair.size() == 2) node.add_message(5, Attribute(pair[0], pair[1]));
      if (pair.size() == 1) node.add_string(1, pair[0] == "_" ? "" : pair[0]);
    }
    return bytes;
  }

  void Function() {
    std::string bytes;
    pbf_writer function(bytes);
    AddOpName(function, Word(), 1, 10);
    Word();
    functions_.push_back(bytes + Body(Part::kFunction));
  }

  std::string Body(Part part) {
    std::string bytes;
    pbf_writer body(bytes);
    for (std::string word = Word(); word != "}"; word = Word()) {
      const bool in = word == "in";
      if ((in || word == "out") && part == Part::kFunction) {
        body.add_string(in ? 4 : 5, Word());
      } else if (in || word == "out") {
        std::vector<Tensor>& values = in ? result_.inputs : result_.outputs;
        body.add_message(in ? 11 : 12, Port(part == Part::kMain ? &values : nullptr));
      } else if (word == "const" || word == "listed" || word == "external") {
        body.add_message(5, Initializer(word));
      } else if (word == "opset") {
        part == Part::kMain ? void(opset_ = std::stoi(Word()))
                            : AddOpset(body, 9, std::stoi(Word()));
      } else if (word == "function") {
        Function();
      } else if (word != ";") {
        body.add_message(part == Part::kFunction ? 7 : 1, Node(word));
      }
    }
    return bytes;
  }

  Strings words_;
  size_t next_ = 0;
  int opset_ = 21;
  Strings functions_;
  OnnxText& result_;
};

}  // namespace

OnnxText::OnnxText(std::string_view text) { OnnxWriter(text, *this).WriteModel(); }

absl::StatusOr<Session> OnnxText::Start(const SessionOptions& options,
                                        const LoadOptions& load) const {
  INFER_ASSIGN_OR_RETURN(const Model model, Model::FromBytes(bytes, load));
  return Session::Create(model, options);
}

absl::Status OnnxText::Check(Session& session) const {
  for (size_t i = 0; i < inputs.size(); ++i) INFER_RETURN_IF_ERROR(session.Feed(i, inputs[i]));
  INFER_RETURN_IF_ERROR(session.Run());
  if (outputs.empty()) return absl::InternalError("the text expects no values");
  for (size_t i = 0; i < outputs.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(const TensorView output, session.OutputView(i));
    const testing::AssertionResult close = Close(output, outputs[i].view());
    if (!close) return absl::InternalError(Cat("output ", i, ": ", close.message()));
  }
  return absl::OkStatus();
}

}  // namespace infer::test
