#include "kernels/codecs/image_job.h"
#include "kernels/codecs/optional_library.h"

#ifdef INFER_JPEG_FILE

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <vector>

#include "kernels/interruption.h"

// clang-format off: they need <cstdio>, and each other in this order.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace infer::codecs {
namespace {

struct JpegLibrary {
  Imports imports;
  INFER_IMPORT(jpeg_std_error);
  INFER_IMPORT(jpeg_CreateDecompress);
  INFER_IMPORT(jpeg_destroy_decompress);
  INFER_IMPORT(jpeg_mem_src);
  INFER_IMPORT(jpeg_read_header);
  INFER_IMPORT(jpeg_calc_output_dimensions);
  INFER_IMPORT(jpeg_start_decompress);
  INFER_IMPORT(jpeg_crop_scanline);
  INFER_IMPORT(jpeg_skip_scanlines);
  INFER_IMPORT(jpeg_read_scanlines);
};

class JpegReader {
 public:
  JpegReader(const JpegLibrary& library, ImageJob& job) : library_(library), job_(job) {
    jpeg_.err = library.jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = Leave;
    errors_.emit_message = Warn;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { library_.jpeg_destroy_decompress(&jpeg_); }

  absl::Status Read() {
    INFER_RETURN_IF_ERROR(Try([&] {
      library_.jpeg_CreateDecompress(&jpeg_, JPEG_LIB_VERSION, sizeof(jpeg_));
      jpeg_.progress = &progress_;
      library_.jpeg_mem_src(&jpeg_, reinterpret_cast<const uint8_t*>(job_.file.data()),
                            job_.file.size());
      library_.jpeg_read_header(&jpeg_, TRUE);
    }));
    const op::ImageOptions& options = job_.options;
    if (options.counts_inks && job_.pixels == nullptr)
      return job_.Announce(jpeg_.image_height, jpeg_.image_width,
                           {jpeg_.image_height, jpeg_.image_width, jpeg_.num_components});
    const int64_t channels =
        options.channels > 0 ? options.channels : std::min(jpeg_.num_components, 3);
    if (channels != 1 && channels != 3)
      return Invalid("a JPEG gives 1 or 3 channels, not ", channels);
    const bool inks = jpeg_.jpeg_color_space == JCS_CMYK || jpeg_.jpeg_color_space == JCS_YCCK;
    jpeg_.out_color_space = channels == 1 ? JCS_GRAYSCALE : inks ? JCS_CMYK : JCS_RGB;
    jpeg_.do_fancy_upsampling = options.smooth_upsampling ? TRUE : FALSE;
    jpeg_.dct_method = options.fast_transform ? JDCT_IFAST : JDCT_ISLOW;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = options.shrink;
    INFER_RETURN_IF_ERROR(Try([&] { library_.jpeg_calc_output_dimensions(&jpeg_); }));
    INFER_RETURN_IF_ERROR(job_.Announce(jpeg_.image_height, jpeg_.image_width,
                                        {jpeg_.output_height, jpeg_.output_width, channels}));
    return job_.pixels != nullptr ? ReadRows() : absl::OkStatus();
  }

 private:
  // The library leaves a call by longjmp, so `step` may hold nothing with a destructor.
  template <typename Step>
  absl::Status Try(Step step) {
    if (setjmp(exit_) == 0) {  // NOLINT(cert-err52-cpp)
      step();
      return absl::OkStatus();
    }
    if (jpeg_.input_scan_number > kMostScans)
      return Exhausted("the JPEG has over ", kMostScans, " scans");
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) return Exhausted("out of memory for the JPEG");
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message);
    return Invalid("the JPEG cannot be decoded: ", message);
  }

  static JpegReader& Of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  static void Leave(j_common_ptr jpeg) {
    std::longjmp(Of(jpeg).exit_, 1);
  }  // NOLINT(cert-err52-cpp)

  // The library mends other flaws, as it does for TensorFlow.
  static void Warn(j_common_ptr jpeg, int /*level*/) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF && !Of(jpeg).job_.options.accept_cut) Leave(jpeg);
  }

  // Each scan may take a few bytes of the file, and a pass over the whole picture.
  static void CountScans(j_common_ptr jpeg) {
    if (Of(jpeg).jpeg_.input_scan_number > kMostScans) Leave(jpeg);
  }

  // Passes over what lies above a part. Rows then start at a block, which is `margin` pixels early.
  absl::Status GoToCorner(int64_t& margin) {
    auto column = static_cast<JDIMENSION>(job_.corner[1]);
    auto width = static_cast<JDIMENSION>(job_.shape[1]);
    INFER_RETURN_IF_ERROR(Try([&] {
      library_.jpeg_crop_scanline(&jpeg_, &column, &width);
      library_.jpeg_skip_scanlines(&jpeg_, static_cast<JDIMENSION>(job_.corner[0]));
    }));
    margin = job_.corner[1] - column;
    return absl::OkStatus();
  }

  // Adobe's programs store the inks inverted.
  void MixInks(const uint8_t* inks, uint8_t* row) const {
    const auto light = [&](int64_t i) {
      return jpeg_.saw_Adobe_marker != 0 ? inks[i] : 255 - inks[i];
    };
    for (int64_t i = 0; i < job_.shape[1] * 3; ++i)
      row[i] = light(i / 3 * 4 + i % 3) * light(i / 3 * 4 + 3) / 255;
  }

  absl::Status ReadRows() {
    INFER_RETURN_IF_ERROR(Try([&] { library_.jpeg_start_decompress(&jpeg_); }));
    const int64_t own = jpeg_.output_components;
    const bool has_inks = jpeg_.out_color_space == JCS_CMYK;
    std::vector<uint8_t> spare(has_inks || job_.corner != nullptr ? jpeg_.output_width * own : 0);
    int64_t margin = 0;
    if (job_.corner != nullptr) INFER_RETURN_IF_ERROR(GoToCorner(margin));
    const int64_t row_bytes = job_.shape[1] * job_.shape[2];
    for (int64_t y = 0; y < job_.shape[0]; ++y) {
      Interruption::Report(8 * row_bytes);
      uint8_t* const row = job_.pixels + y * row_bytes;
      JSAMPROW target = spare.empty() ? row : spare.data();
      absl::Status read = Try([&] { library_.jpeg_read_scanlines(&jpeg_, &target, 1); });
      if (!read.ok()) {
        const float share = static_cast<float>(y) / static_cast<float>(job_.shape[0]);
        if (errors_.msg_code != JWRN_JPEG_EOF || share < job_.options.least_share) return read;
        std::fill_n(row, (job_.shape[0] - y) * row_bytes, 0);
        break;
      }
      if (has_inks) {
        MixInks(target + margin * own, row);
      } else if (target != row) {
        std::copy_n(target + margin * own, row_bytes, row);
      }
    }
    return absl::OkStatus();
  }

  static constexpr int kMostScans = 256;

  const JpegLibrary& library_;
  ImageJob& job_;
  jpeg_decompress_struct jpeg_ = {};
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {CountScans};
  std::jmp_buf exit_ = {};
};

}  // namespace

absl::Status ReadJpeg(ImageJob& job) {
  INFER_ASSIGN_OR_RETURN(const auto* library, Loaded<JpegLibrary>(INFER_JPEG_FILE, "libjpeg-dev"));
  return JpegReader(*library, job).Read();
}

}  // namespace infer::codecs

#else

absl::Status infer::codecs::ReadJpeg(ImageJob& /*job*/) { return BuiltWithout("libjpeg-dev"); }

#endif
