#include "import/tensorflow/tables.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/kit/strings.h"
#include "import/tensorflow/inert.h"

namespace infer::tf {
namespace {

// In place of a column.
constexpr int64_t kLineNumber = -1;
constexpr int64_t kWholeLine = -2;

Expr ColumnOf(Builder& b, const std::vector<std::string_view>& lines, const NodeDef& initializer,
              int64_t column, ElementType type) {
  if (column == kLineNumber)
    return Cast(Iota(IntConstant(b, std::ssize(lines))) + IntConstant(b, initializer.Int("offset")),
                type);
  const std::string_view delimiter = initializer.Text("delimiter", "\t");
  if (delimiter.size() != 1 || column < kWholeLine)
    return Refuse(b,
                  Invalid("it cannot take column ", column, " at the delimiter '", delimiter, "'"));
  std::vector<std::string_view> cells;
  for (std::string_view line : lines) {
    for (int64_t i = 0; i < column; ++i) {
      const size_t end = line.find(delimiter);
      if (end == std::string_view::npos)
        return Refuse(b, Invalid("line ", cells.size() + 1, " has no column ", column));
      line.remove_prefix(end + 1);
    }
    cells.push_back(column == kWholeLine ? line : line.substr(0, line.find(delimiter)));
  }
  const Expr strings(b, b.Constant(Tensor::Copy(cells, {cells.size()})));
  return IsString(type) ? strings : MapStrings(op::text::Parse{type}, {strings});
}

}  // namespace

Table Table::Of(Expr keys, Expr values) {
  Builder& b = keys.builder();
  const Table table = {keys.fact().value, values.fact().value, IndexOfKeys(keys)};
  if (!table.values) b.Fail(Unsupported("the values of a table must be constant"));
  if (keys.fact().rank() != 1 || values.fact().dim(0) != keys.fact().dim(0))
    b.Fail(Invalid("a table cannot have the keys ", ToString(keys.fact()), " and the values ",
                   ToString(values.fact())));
  const Expr firsts = PositionsIn(table.index, keys);
  const Expr other_values = Gather(values, firsts);
  const Expr clash = And(Not(Equal(other_values, values)), Equal(values, values));
  if (const Tensor found = FindNonZero(clash).fact().value; found.size() > 0)
    b.Fail(Invalid("entry ", IntegerAt(found, 0), " of a table repeats a key, with another value"));
  return table;
}

Table Table::FromText(Builder& builder, std::string_view text, const NodeDef& initializer,
                      ElementType key_type, ElementType value_type) {
  ReadRecord record = RecordOf(initializer);
  for (const std::string_view name : WordsOf("key_index value_index vocab_size delimiter offset"))
    record.Read(Part::kAttribute, name);
  builder.Fail(record.Check());
  builder.Fail(builder.budget().ChargeBytes(text.size() + 3 * sizeof(std::string_view) *
                                                              std::ranges::count(text, '\n')));

  std::string plain(text);
  std::erase(plain, '\r');
  const int64_t wanted = initializer.Int("vocab_size", -1);
  std::vector<std::string_view> lines;
  for (std::string_view rest = plain;
       builder.ok() && !rest.empty() && std::ssize(lines) != wanted;) {
    lines.push_back(rest.substr(0, rest.find('\n')));
    if (lines.back().empty()) builder.Fail(Invalid("line ", lines.size(), " is empty"));
    rest.remove_prefix(std::min(lines.back().size() + 1, rest.size()));
  }
  if (std::ssize(lines) < wanted)
    builder.Fail(Invalid("it has ", lines.size(), " lines, not ", wanted));
  const Expr keys = ColumnOf(builder, lines, initializer, initializer.Int("key_index"), key_type);
  return Of(keys,
            ColumnOf(builder, lines, initializer, initializer.Int("value_index"), value_type));
}

}  // namespace infer::tf
