#include "kernels/codecs/image_job.h"
#include "kernels/codecs/optional_library.h"

#ifdef INFER_PNG_FILE

#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>

#include "kernels/interruption.h"

namespace infer::codecs {
namespace {

struct PngLibrary {
  Imports imports;
  INFER_IMPORT(png_create_read_struct);
  INFER_IMPORT(png_create_info_struct);
  INFER_IMPORT(png_destroy_read_struct);
  INFER_IMPORT(png_set_read_fn);
  INFER_IMPORT(png_read_info);
  INFER_IMPORT(png_get_IHDR);
  INFER_IMPORT(png_get_valid);
  INFER_IMPORT(png_get_channels);
  INFER_IMPORT(png_get_rowbytes);
  INFER_IMPORT(png_set_add_alpha);
  INFER_IMPORT(png_set_expand_gray_1_2_4_to_8);
  INFER_IMPORT(png_set_gray_to_rgb);
  INFER_IMPORT(png_set_interlace_handling);
  INFER_IMPORT(png_set_packing);
  INFER_IMPORT(png_set_palette_to_rgb);
  INFER_IMPORT(png_set_rgb_to_gray);
  INFER_IMPORT(png_set_strip_16);
  INFER_IMPORT(png_set_strip_alpha);
  INFER_IMPORT(png_set_swap);
  INFER_IMPORT(png_set_tRNS_to_alpha);
  INFER_IMPORT(png_read_update_info);
  INFER_IMPORT(png_read_row);
  INFER_IMPORT(png_read_end);
  INFER_IMPORT(png_get_error_ptr);
};

absl::StatusOr<const PngLibrary*> LoadPng() {
  return Loaded<PngLibrary>(INFER_PNG_FILE, "libpng-dev");
}

class PngReader {
 public:
  PngReader(const PngLibrary& library, ImageJob& job)
      : library_(library), job_(job), rest_(job.file) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { library_.png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::Status Read() {
    INFER_RETURN_IF_ERROR(Try([&] {
      png_ = library_.png_create_read_struct(PNG_LIBPNG_VER_STRING, this, Leave,
                                             [](png_structp, const char*) {});
      info_ = library_.png_create_info_struct(png_);
      if (info_ == nullptr) return;
      library_.png_set_read_fn(png_, nullptr, TakeBytes);
      library_.png_read_info(png_, info_);
      library_.png_get_IHDR(png_, info_, &width_, &height_, &bits_, &colour_, nullptr, nullptr,
                            nullptr);
    }));
    if (info_ == nullptr) return Exhausted("out of memory for the PNG");
    const bool has_key = library_.png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    const int own = colour_ != PNG_COLOR_TYPE_PALETTE ? library_.png_get_channels(png_, info_)
                    : has_key                         ? 4
                                                      : 3;
    const int64_t channels = job_.options.channels > 0 ? job_.options.channels : own;
    INFER_RETURN_IF_ERROR(job_.Announce(height_, width_, {height_, width_, channels}));
    if (job_.pixels == nullptr) return absl::OkStatus();

    job_.wrote_wide = job_.options.wide && bits_ > 8;
    INFER_RETURN_IF_ERROR(Try([&] { AskFor(channels, has_key); }));
    const size_t row_bytes = width_ * channels * (job_.wrote_wide ? 2 : 1);
    if (library_.png_get_rowbytes(png_, info_) != row_bytes)
      return Unsupported("this PNG cannot give ", channels, " channels");
    for (int64_t row = 0; row < int64_t{passes_} * height_; ++row) {
      Interruption::Report(static_cast<int64_t>(16 * row_bytes));
      INFER_RETURN_IF_ERROR(Try(
          [&] { library_.png_read_row(png_, job_.pixels + row % height_ * row_bytes, nullptr); }));
    }
    return Try([&] { library_.png_read_end(png_, nullptr); });
  }

 private:
  // The library leaves a call by longjmp, so `step` may hold nothing with a destructor.
  template <typename Step>
  absl::Status Try(Step step) {
    if (setjmp(exit_) != 0)
      return Invalid("the PNG cannot be decoded: ", message_);  // NOLINT(cert-err52-cpp)
    step();
    return absl::OkStatus();
  }

  static PngReader& Of(png_structp png) {
    return *static_cast<PngReader*>((*LoadPng())->png_get_error_ptr(png));
  }

  static void Leave(png_structp png, const char* message) {
    PngReader& reader = Of(png);
    std::snprintf(reader.message_, sizeof(reader.message_), "%s", message);
    std::longjmp(reader.exit_, 1);  // NOLINT(cert-err52-cpp)
  }

  static void TakeBytes(png_structp png, png_bytep out, size_t size) {
    std::string_view& rest = Of(png).rest_;
    if (size > rest.size()) Leave(png, "it is cut short");
    std::copy_n(rest.data(), size, out);
    rest.remove_prefix(size);
  }

  // The conversions that TensorFlow makes.
  void AskFor(int64_t channels, bool has_key) {
    const bool is_grey = (colour_ & PNG_COLOR_MASK_COLOR) == 0;
    const bool has_alpha = (colour_ & PNG_COLOR_MASK_ALPHA) != 0;
    if (channels % 2 == 1) {
      if (has_key || has_alpha) library_.png_set_strip_alpha(png_);
    } else if (has_key) {
      library_.png_set_tRNS_to_alpha(png_);
    } else if (!has_alpha) {
      library_.png_set_add_alpha(png_, (1U << bits_) - 1, PNG_FILLER_AFTER);
    }
    if (bits_ > 8) (job_.wrote_wide ? library_.png_set_swap : library_.png_set_strip_16)(png_);
    library_.png_set_packing(png_);
    if (colour_ == PNG_COLOR_TYPE_PALETTE) library_.png_set_palette_to_rgb(png_);
    if (is_grey && bits_ < 8) library_.png_set_expand_gray_1_2_4_to_8(png_);
    if (is_grey && channels > 2) library_.png_set_gray_to_rgb(png_);
    if (!is_grey && channels < 3)
      library_.png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    passes_ = library_.png_set_interlace_handling(png_);
    library_.png_read_update_info(png_, info_);
  }

  const PngLibrary& library_;
  ImageJob& job_;
  std::string_view rest_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  png_uint_32 width_ = 0;
  png_uint_32 height_ = 0;
  int bits_ = 0;
  int colour_ = 0;
  int passes_ = 0;
  char message_[200] = {};
  std::jmp_buf exit_ = {};
};

}  // namespace

absl::Status ReadPng(ImageJob& job) {
  INFER_ASSIGN_OR_RETURN(const PngLibrary* library, LoadPng());
  return PngReader(*library, job).Read();
}

}  // namespace infer::codecs

#else

absl::Status infer::codecs::ReadPng(ImageJob& /*job*/) { return BuiltWithout("libpng-dev"); }

#endif
