#ifndef INFER_KERNELS_REFERENCE_TEXT_FEATURES_H_
#define INFER_KERNELS_REFERENCE_TEXT_FEATURES_H_

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <string_view>

#include "infer/element_type.h"
#include "kernels/reference/text/part_sink.h"

// The protobuf messages of tf.train.Example and SequenceExample.
namespace infer::reference {

// Calls `use(key, message)` for each Feature, or with `lists` each FeatureList, in the order of the
// bytes. The last of a key counts.
absl::Status ForEachFeature(std::string_view example, bool lists,
                            absl::FunctionRef<void(std::string_view, std::string_view)> use);

absl::Status ReadFeatureValues(std::string_view feature, ElementType type, PartSink& sink);
absl::Status ReadFeatureSteps(std::string_view list, PartSink& sink);

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_TEXT_FEATURES_H_
