#ifndef INFER_SRC_IMPORT_KIT_READ_RECORD_H_
#define INFER_SRC_IMPORT_KIT_READ_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"

namespace infer {

// What a file can say about one of its nodes or layers.
enum class Part : uint8_t { kAttribute, kOption, kArgument, kOperand, kWeight };

// Which parts of one node its translation has read. A part that nothing read may have changed the
// answer, so it refuses the load. Each format expects all that the file holds, except for its one
// list of what cannot matter at inference, and its accessors note each read.
class ReadRecord {
 public:
  // The name must outlive the record.
  void Expect(Part part, std::string_view name) { named_.push_back({part, name}); }
  void ExpectOperand(size_t index);

  // Reading what is not expected does no harm.
  void Read(Part part, std::string_view name);
  void ReadOperand(size_t index);

  // kUnimplemented, with the names of the parts that were not read, if there are any.
  absl::Status Check() const;

 private:
  struct Named {
    Part part;
    std::string_view name;
    bool read = false;
  };
  absl::InlinedVector<Named, 8> named_;
  absl::InlinedVector<bool, 8> unread_operands_;
};

// For a part that is there, but is not `wanted`, such as "an integer".
absl::Status WrongKind(Part part, std::string_view name, std::string_view wanted);

}  // namespace infer

#endif  // INFER_SRC_IMPORT_KIT_READ_RECORD_H_
