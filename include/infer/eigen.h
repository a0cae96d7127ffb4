#ifndef INFER_EIGEN_H_
#define INFER_EIGEN_H_

#include <Eigen/Core>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "infer/session.h"

// Eigen views of a session's buffers, for programs that link Eigen themselves. Nothing is copied or
// allocated, and a view lasts as long as the span from Session::Input or Session::Output would.
//
//   auto x = infer::InputVector<float>(session, "x");
//   *x = gain * error;

namespace infer {

template <typename T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// All the elements, whatever the shape.
template <Element T>
absl::StatusOr<Eigen::Map<Eigen::VectorX<T>>> InputVector(Session& session, Port input) {
  const absl::StatusOr<std::span<T>> data = session.Input<T>(input);
  if (!data.ok()) return data.status();
  return Eigen::Map<Eigen::VectorX<T>>(data->data(), std::ssize(*data));
}

template <Element T>
absl::StatusOr<Eigen::Map<const Eigen::VectorX<T>>> OutputVector(const Session& session,
                                                                 Port output) {
  const absl::StatusOr<std::span<const T>> data = session.Output<T>(output);
  if (!data.ok()) return data.status();
  return Eigen::Map<const Eigen::VectorX<T>>(data->data(), std::ssize(*data));
}

namespace eigen_internal {

template <typename Matrix, typename T>
Eigen::Map<Matrix> AsMatrix(T* data, std::span<const int64_t> shape) {
  Eigen::Index rows = 1;
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) rows *= shape[axis];
  return {data, rows, shape.empty() ? 1 : shape.back()};
}

}  // namespace eigen_internal

// The last axis gives the columns, and all the others together the rows. The input takes `shape`.
template <Element T>
absl::StatusOr<Eigen::Map<RowMajorMatrix<T>>> InputMatrix(Session& session, Port input,
                                                          const Shape& shape) {
  const absl::StatusOr<std::span<T>> data = session.Input<T>(input, shape);
  if (!data.ok()) return data.status();
  return eigen_internal::AsMatrix<RowMajorMatrix<T>>(data->data(), shape);
}

template <Element T>
absl::StatusOr<Eigen::Map<const RowMajorMatrix<T>>> OutputMatrix(const Session& session,
                                                                 Port output) {
  const absl::StatusOr<std::span<const T>> data = session.Output<T>(output);
  if (!data.ok()) return data.status();
  return eigen_internal::AsMatrix<const RowMajorMatrix<T>>(data->data(),
                                                           *session.OutputShape(output));
}

}  // namespace infer

#endif  // INFER_EIGEN_H_
