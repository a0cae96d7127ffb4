#include "import/keras/hdf5_file.h"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/errors.h"
#include "base/sizes.h"
#include "platform/imports.h"

namespace infer::keras {
namespace {

// Only names that mean the same in every release from 1.10 on.
struct Hdf5Library {
  Imports imports;
  INFER_IMPORT(H5open);
  INFER_IMPORT(H5dont_atexit);
  INFER_IMPORT(H5free_memory);
  INFER_IMPORT(H5Eget_auto2);
  INFER_IMPORT(H5Eset_auto2);
  INFER_IMPORT(H5Idec_ref);
  INFER_IMPORT(H5Pcreate);
  INFER_IMPORT(H5Pset_fapl_core);
  INFER_IMPORT(H5Pset_file_image);
  INFER_IMPORT(H5Pset_file_image_callbacks);
  INFER_IMPORT(H5Pset_elink_cb);
  INFER_IMPORT(H5Pget_layout);
  INFER_IMPORT(H5Pget_external_count);
  INFER_IMPORT(H5Pget_nfilters);
  INFER_IMPORT(H5Pget_filter2);
  INFER_IMPORT(H5Pget_chunk);
  INFER_IMPORT(H5Fopen);
  INFER_IMPORT(H5Lexists);
  INFER_IMPORT(H5Oopen);
  INFER_IMPORT(H5Aexists);
  INFER_IMPORT(H5Aopen);
  INFER_IMPORT(H5Aget_type);
  INFER_IMPORT(H5Aget_space);
  INFER_IMPORT(H5Aread);
  INFER_IMPORT(H5Dopen2);
  INFER_IMPORT(H5Dget_create_plist);
  INFER_IMPORT(H5Dget_type);
  INFER_IMPORT(H5Dget_space);
  INFER_IMPORT(H5Dread);
  INFER_IMPORT(H5Sget_simple_extent_dims);
  INFER_IMPORT(H5Sget_simple_extent_ndims);
  INFER_IMPORT(H5Sget_simple_extent_npoints);
  INFER_IMPORT(H5Tget_class);
  INFER_IMPORT(H5Tget_size);
  INFER_IMPORT(H5Tget_sign);
  INFER_IMPORT(H5Tcopy);
  INFER_IMPORT(H5Tis_variable_str);
  INFER_IMPORT(H5Tset_order);
  INFER_IMPORT(H5P_CLS_FILE_ACCESS_ID_g);
  INFER_IMPORT(H5P_CLS_DATASET_ACCESS_ID_g);
};

// The other two are guarded by `turn`.
constinit std::mutex turn;
constinit const Hdf5Library* h5 = nullptr;
constinit uint64_t files_opened = 0;

absl::Status StartHdf5(Hdf5Library& library) {
  // After a damaged file, HDF5's exit handler may print. It has nothing of ours to flush.
  if (!library.imports.was_loaded()) library.H5dont_atexit();
  return library.H5open() < 0 ? Internal("it did not start") : absl::OkStatus();
}

absl::Status LoadHdf5() {
  const std::lock_guard lock(turn);
  const absl::StatusOr<Hdf5Library>& library = ImportOnce(INFER_HDF5_LIBRARY, StartHdf5);
  if (!library.ok()) return Annotate(library.status(), "Keras files need the HDF5 library");
  h5 = &*library;
  return absl::OkStatus();
}

// Holds the turn and silences HDF5, then leaves it as the host program had it.
class QuietTurn {
 public:
  QuietTurn() : lock_(turn) {
    h5->H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
    h5->H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~QuietTurn() { h5->H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

 private:
  std::lock_guard<std::mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

// HDF5 fails any call on a negative identifier, so a chain of calls is checked at its end.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  ~Handle() {
    if (id_ >= 0) h5->H5Idec_ref(id_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// Makes HDF5 use the caller's bytes in place, where it would copy them twice.
H5FD_file_image_callbacks_t Borrowing(void* image) {
  return {
      .image_malloc = [](size_t, H5FD_file_image_op_t, void* data) { return data; },
      .image_memcpy = [](void* to, const void*, size_t, H5FD_file_image_op_t, void*) { return to; },
      .image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
      .udata_copy = [](void* data) { return data; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = image};
}

herr_t RefuseLink(const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) {
  return -1;
}

absl::Status Unreadable(const std::string& path) {
  return Invalid("'", path, "' in the HDF5 file is missing, damaged or an external link, which is ",
                 "never followed; save the model again as one file");
}

absl::StatusOr<ElementType> ElementTypeFor(hid_t type) {
  using enum ElementType;
  const H5T_class_t kind = h5->H5Tget_class(type);
  const bool is_unsigned = kind == H5T_INTEGER && h5->H5Tget_sign(type) == H5T_SGN_NONE;
  const size_t size = h5->H5Tget_size(type);
  // Keras writes bfloat16 as opaque pairs of bytes.
  if (kind == H5T_OPAQUE && size == 2) return kBf16;
  for (const ElementType real : {kF16, kF32, kF64}) {
    if (kind == H5T_FLOAT && size == SizeOf(real)) return real;
  }
  for (const ElementType integer :
       is_unsigned ? std::array{kU8, kU16, kU32, kU64} : std::array{kI8, kI16, kI32, kI64}) {
    if (kind == H5T_INTEGER && size == SizeOf(integer)) return integer;
  }
  return Unsupported("its elements are not numbers");
}

// Refuses storage that would make HDF5 open another file or load a filter's plug-in.
absl::Status CheckStorage(hid_t dataset, const Budget& budget) {
  const Handle storage(h5->H5Dget_create_plist(dataset));
  const H5D_layout_t layout = h5->H5Pget_layout(storage);
  if (layout == H5D_VIRTUAL || h5->H5Pget_external_count(storage) != 0) {
    return Invalid("its values are in an external file, which is never read; save the model again ",
                   "as one file");
  }
  for (int i = 0; i < h5->H5Pget_nfilters(storage); ++i) {
    const H5Z_filter_t filter =
        h5->H5Pget_filter2(storage, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter < H5Z_FILTER_DEFLATE || filter > H5Z_FILTER_FLETCHER32) {
      return Unsupported("it needs HDF5 filter ", filter, "; save it uncompressed or with gzip");
    }
  }
  if (layout != H5D_CHUNKED) return absl::OkStatus();
  std::array<hsize_t, H5S_MAX_RANK> chunk = {};
  const int rank =
      std::clamp(h5->H5Pget_chunk(storage, H5S_MAX_RANK, chunk.data()), 0, H5S_MAX_RANK);
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckedCount(Shape(std::span(chunk).first(rank))));
  return budget.CheckBytes(count * sizeof(double));
}

absl::StatusOr<Tensor> Read(hid_t dataset, Budget& budget) {
  INFER_RETURN_IF_ERROR(CheckStorage(dataset, budget));
  const Handle space(h5->H5Dget_space(dataset));
  const int rank = h5->H5Sget_simple_extent_ndims(space);
  std::array<hsize_t, H5S_MAX_RANK> dims = {};
  if (rank < 0 || rank > H5S_MAX_RANK ||
      h5->H5Sget_simple_extent_dims(space, dims.data(), nullptr) < 0) {
    return Invalid("its shape is damaged");
  }
  const Handle stored(h5->H5Dget_type(dataset));
  INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(stored));
  INFER_ASSIGN_OR_RETURN(Tensor tensor, budget.Allocate(type, std::span(dims).first(rank)));
  // HDF5 leaves the memory alone where a file holds neither values nor a fill value.
  std::fill_n(static_cast<char*>(tensor.mutable_data()), tensor.bytes(), 0);
  const Handle wanted(h5->H5Tcopy(stored));
  if (type != ElementType::kBf16) h5->H5Tset_order(wanted, H5T_ORDER_LE);
  if (std::cmp_not_equal(h5->H5Sget_simple_extent_npoints(space), tensor.size()) ||
      h5->H5Dread(dataset, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, tensor.mutable_data()) < 0) {
    return Invalid("its values are damaged");
  }
  return tensor;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Hdf5File>> Hdf5File::Open(std::string_view bytes, Budget& budget) {
  INFER_RETURN_IF_ERROR(LoadHdf5());
  std::unique_ptr<Hdf5File> file(new Hdf5File(bytes, budget));
  const QuietTurn quiet;
  void* image = const_cast<char*>(bytes.data());  // A file opened to read is never written.
  H5FD_file_image_callbacks_t callbacks = Borrowing(image);
  const Handle access(h5->H5Pcreate(*h5->H5P_CLS_FILE_ACCESS_ID_g));
  file->link_access_ = h5->H5Pcreate(*h5->H5P_CLS_DATASET_ACCESS_ID_g);
  // HDF5 tells images apart by name, and wants one that no real file has.
  const std::string name = Cat("/dev/null/infer-", ++files_opened);
  constexpr unsigned kReadOnly = 0;  // HDF5's own name for it expands to a call.
  if (h5->H5Pset_elink_cb(file->link_access_, RefuseLink, nullptr) >= 0 &&
      h5->H5Pset_fapl_core(access, 1, false) >= 0 &&
      h5->H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
      h5->H5Pset_file_image(access, image, bytes.size()) >= 0) {
    file->file_ = h5->H5Fopen(name.c_str(), kReadOnly, access);
  }
  if (file->file_ < 0) return Invalid("the HDF5 file is damaged or cut short");
  return file;
}

Hdf5File::~Hdf5File() {
  const QuietTurn quiet;
  const Handle file(file_);
  const Handle link_access(link_access_);
}

bool Hdf5File::Has(const std::string& path) const {
  const QuietTurn quiet;
  return h5->H5Lexists(file_, path.c_str(), link_access_) > 0;
}

absl::StatusOr<std::vector<std::string>> Hdf5File::Strings(const std::string& path,
                                                           const std::string& attribute) const {
  const QuietTurn quiet;
  const Handle group(h5->H5Oopen(file_, path.c_str(), link_access_));
  if (group < 0) return Unreadable(path);
  if (h5->H5Aexists(group, attribute.c_str()) == 0) return NotFound("no attribute ", attribute);
  const Handle source(h5->H5Aopen(group, attribute.c_str(), H5P_DEFAULT));
  const Handle type(h5->H5Aget_type(source));
  const int64_t count = h5->H5Sget_simple_extent_npoints(Handle(h5->H5Aget_space(source)));
  const size_t size = h5->H5Tget_size(type);
  std::vector<std::string> strings;
  if (count == 0) return strings;  // NumPy gives an empty list the type of a float.
  const absl::Status damaged = Invalid("attribute ", attribute, " of '", path, "' is damaged");
  if (count < 0 || h5->H5Tget_class(type) != H5T_STRING || size == 0 ||
      static_cast<uint64_t>(count) > bytes_.size() / size) {
    return damaged;
  }
  INFER_RETURN_IF_ERROR(budget_.ChargeBytes(count * (size + sizeof(std::string))));
  if (h5->H5Tis_variable_str(type) > 0) {
    std::vector<char*> texts(count);
    if (h5->H5Aread(source, type, static_cast<void*>(texts.data())) < 0) return damaged;
    for (char* text : texts) {
      strings.emplace_back(text != nullptr ? text : "");
      h5->H5free_memory(text);
    }
    return strings;
  }
  std::string padded(count * size, '\0');
  if (h5->H5Aread(source, type, padded.data()) < 0) return damaged;
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view text = std::string_view(padded).substr(i * size, size);
    strings.emplace_back(text.substr(0, text.find('\0')));
  }
  return strings;
}

absl::StatusOr<Tensor> Hdf5File::Dataset(const std::string& path) const {
  const QuietTurn quiet;
  const Handle dataset(h5->H5Dopen2(file_, path.c_str(), link_access_));
  if (dataset < 0) return Unreadable(path);
  absl::StatusOr<Tensor> tensor = Read(dataset, budget_);
  if (!tensor.ok()) return Annotate(tensor.status(), Cat("HDF5 dataset '", path, "'"));
  return tensor;
}

}  // namespace infer::keras
