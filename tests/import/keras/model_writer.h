#ifndef INFER_TESTS_IMPORT_KERAS_MODEL_WRITER_H_
#define INFER_TESTS_IMPORT_KERAS_MODEL_WRITER_H_

#include <hdf5.h>

#include <map>
#include <string>
#include <vector>

#include "infer/model.h"

// Keras's files, written without Keras. JSON is given with single quotes.

namespace infer::test {

inline constexpr char kKeras2[] = "2.15.0";
inline constexpr char kKeras3[] = "3.15.1";

std::string Requoted(const std::string& text);

struct SavedWeight {
  std::string name;
  Shape shape;
  std::vector<float> values;
};
using SavedWeights = std::vector<SavedWeight>;

class Hdf5Writer {
 public:
  explicit Hdf5Writer(const std::string& path);
  ~Hdf5Writer();

  hid_t storage() const { return storage_; }
  void Write(const SavedWeight& weight) const;
  void Link(const char* path, const std::string& other_file) const;
  void Text(const std::string& path, const char* name, const std::vector<std::string>& texts) const;

 private:
  hid_t file_;
  hid_t links_ = H5Pcreate(H5P_LINK_CREATE);
  hid_t storage_ = H5Pcreate(H5P_DATASET_CREATE);
};

// A layer or a model. `options` are members of its configuration, as "'units': 2".
struct KerasLayer {
  std::string type;
  std::string name;
  std::string options;
  // In a Functional model, the layers that it reads, and the members of its keyword arguments.
  std::vector<std::string> reads;
  std::string keywords;

  std::string Json() const;
};

// `shape` leaves out the batch, as in "3, 2".
KerasLayer KerasInput(const std::string& name, const std::string& shape,
                      const std::string& dtype = "float32");
// Its inputs are its InputLayers, and its output is its last layer's.
KerasLayer Functional(const std::vector<KerasLayer>& layers, const std::string& name = "model");
KerasLayer Sequential(const std::vector<KerasLayer>& layers, const std::string& name = "model");

// As an unzipped .keras file, whose weights have paths such as "layers/dense/vars/0".
absl::StatusOr<Model> LoadKeras(const std::string& version, const KerasLayer& model,
                                const SavedWeights& weights = {},
                                const std::map<std::string, std::string>& other_files = {});
// As an .h5 file that has weights for one of the model's layers.
absl::StatusOr<Model> LoadH5(const std::string& version, const KerasLayer& model,
                             const std::string& layer, const SavedWeights& weights);

}  // namespace infer::test

#endif  // INFER_TESTS_IMPORT_KERAS_MODEL_WRITER_H_
