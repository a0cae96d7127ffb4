// The stages of a Conversion, for a block of vectors that are in registers.
#if defined(INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_INL_H_
#undef INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_INL_H_
#else
#define INFER_KERNELS_NATIVE_LOW_PRECISION_CONVERT_INL_H_
#endif

#include "kernels/native/low_precision/convert_simd.h"
#include "kernels/native/simd/narrowing-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::simd::HWY_NAMESPACE {

// A part of a conversion's matrices.
struct Area {
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

// Ends an area whose input is in memory, with its first element at `in.data`.
void EndArea(const OutputStage& stage, const Matrix<const void*>& in, const Area& area);

// Unless kWhole, the last vector of each row may be partly outside the area.
template <int kRows, int kVectors, bool kWhole>
class Block {
 public:
  using Values = V[kRows][kVectors];

  // Leaves bytes as steps of their grid, and sums as they are.
  template <Format kIn>
  static HWY_INLINE void Load(const Matrix<const void*>& in, int64_t offset, int64_t columns,
                              Values& x) {
    Read<kIn>(in, offset, columns, x, [](V /*old*/, V read) INFER_LAMBDA { return read; });
  }

  template <Format kIn>
  static HWY_INLINE void End(const OutputStage& e, int64_t row, int64_t column, int64_t columns,
                             Values& x) {
    if constexpr (kIn == Format::kSums) {
      ScaleSums(e, column, columns, x);
    } else if (kIn == Format::kByte && e.scales != nullptr) {
      ForEachColumn(columns, [&](int v, auto access) INFER_LAMBDA {
        const V scale = hn::Mul(access.Load(e.scales + column + v * kLanes), Splat(e.in_factor));
        INFER_UNROLL for (int r = 0; r < kRows; ++r) x[r][v] = hn::Mul(x[r][v], scale);
      });
    } else if (e.in_factor != 1) {
      Update(x, [factor = Splat(e.in_factor)](V value)
                    INFER_LAMBDA { return hn::Mul(value, factor); });
    }
    if (e.rounds) Round(e.rounding_low, e.rounding_high, e.rounded_factor, x);
    const int64_t offset = row * e.residual.stride + column;
    if (e.residual.format == Format::kF32) {
      AddResidual<Format::kF32>(e, offset, columns, x);
    } else if (e.residual.format != Format::kNone) {
      AddResidual<kIn == Format::kF32 ? Format::kBf16 : Format::kByte>(e, offset, columns, x);
    }
    Store<kIn>(e, row * e.out.stride + column, columns, x);
  }

 private:
  template <typename Body>
  static HWY_INLINE void ForEachColumn(int64_t columns, Body body) {
    constexpr int kInside = kWhole ? kVectors : kVectors - 1;
    INFER_UNROLL for (int v = 0; v < kInside; ++v) body(v, Whole());
    if constexpr (!kWhole) body(kInside, Part(columns - kInside * kLanes));
  }

  // x = combine(x, what is read).
  template <Format kFormat, typename Combine>
  static HWY_INLINE void Read(const Matrix<const void*>& matrix, int64_t offset, int64_t columns,
                              Values& x, Combine combine) {
    using T = std::conditional_t<kFormat == Format::kByte, uint8_t,
                                 std::conditional_t<kFormat == Format::kBf16, uint16_t, float>>;
    // An i8 with its top bit flipped is a u8 that is 128 larger. Under the exponent of 2^23, that
    // becomes a real with no conversion.
    const Integers flip = hn::Set(kInts, 0x4b000000 - matrix.grid.lowest());
    const V zero = Splat(static_cast<float>((1 << 23) + matrix.grid.zero - matrix.grid.lowest()));
    const T* from = static_cast<const T*>(matrix.data) + offset;
    INFER_UNROLL for (int r = 0; r < kRows; ++r, from += matrix.stride) {
      ForEachColumn(columns, [&](int v, auto access) INFER_LAMBDA {
        V read;
        if constexpr (kFormat == Format::kByte) {
          read =
              hn::Sub(hn::BitCast(kD, hn::Xor(LoadWidened(from + v * kLanes, access), flip)), zero);
        } else if constexpr (kFormat == Format::kBf16) {
          read = hn::BitCast(kD, hn::ShiftLeft<16>(LoadWidened(from + v * kLanes, access)));
        } else {
          read = access.Load(from + v * kLanes);
        }
        x[r][v] = combine(x[r][v], read);
      });
    }
  }

  static HWY_INLINE void ScaleSums(const OutputStage& e, int64_t column, int64_t columns,
                                   Values& x) {
    ForEachColumn(columns, [&](int v, auto access) INFER_LAMBDA {
      const int64_t at = column + v * kLanes;
      const V scale = hn::Mul(access.Load(e.scales + at), Splat(e.in_factor));
      const V bias = e.bias != nullptr ? hn::Mul(access.Load(e.bias + at), Splat(e.real_factor))
                                       : hn::Zero(kD);
      INFER_UNROLL for (int r = 0; r < kRows; ++r) x[r][v] =
          hn::MulAdd(hn::ConvertTo(kD, hn::BitCast(kInts, x[r][v])), scale, bias);
    });
  }

  static HWY_INLINE void Round(float low, float high, float factor, Values& x) {
    Update(x, [low = Splat(low), high = Splat(high), factor = Splat(factor)](V value)
                  INFER_LAMBDA { return hn::Mul(hn::Round(Saturate(value, low, high)), factor); });
  }

  template <Format kFormat>
  static HWY_INLINE void AddResidual(const OutputStage& e, int64_t offset, int64_t columns,
                                     Values& x) {
    Read<kFormat>(e.residual, offset, columns, x,
                  [factor = Splat(e.residual_factor)](V value, V read)
                      INFER_LAMBDA { return hn::MulAdd(read, factor, value); });
  }

  template <typename T, typename Body>
  static HWY_INLINE void ForEachRow(const OutputStage& e, int64_t offset, Values& x, Body body) {
    const int64_t stride = e.out.stride;
    T* to = static_cast<T*>(e.out.data) + offset;
    INFER_UNROLL for (int r = 0; r < kRows; ++r, to += stride) body(x[r], to);
  }

  // A tile has code only for the formats that its sums can end in.
  template <Format kIn>
  static HWY_INLINE void Store(const OutputStage& e, int64_t offset, int64_t columns, Values& x) {
    constexpr bool kToGrid = kIn == Format::kSums || kRows == 1;
    if (kWhole) columns = kVectors * kLanes;
    if (kToGrid && e.out.format == Format::kByte) {
      const ByteWriter writer(e.out.grid, e.low, e.high);
      return ForEachRow<uint8_t>(e, offset, x, [&](auto& values, uint8_t* to) INFER_LAMBDA {
        writer.Store(values, columns, to);
      });
    }
    if (kRows == 1 && e.out.format == Format::kCentred) {
      return ForEachRow<uint16_t>(e, offset, x, [&](auto& values, uint16_t* to) INFER_LAMBDA {
        ForEachColumn(columns, [&](int v, auto access) INFER_LAMBDA {
          StoreNarrowed(hn::NearestInt(Saturate(values[v], Splat(e.low), Splat(e.high))),
                        to + v * kLanes, access.lanes());
        });
      });
    }
    if (kToGrid && e.out.format == Format::kRounded) {
      Round(e.low, e.high, e.out_step, x);
    } else if (e.clamps) {
      Update(x, [low = Splat(e.low), high = Splat(e.high)](V value)
                    INFER_LAMBDA { return Clamp(value, low, high); });
    }
    if (kIn == Format::kF32 && e.out.format == Format::kBf16) {
      return ForEachRow<uint16_t>(e, offset, x, [&](auto& values, uint16_t* to) INFER_LAMBDA {
        StoreBf16(values, columns, to);
      });
    }
    ForEachRow<float>(e, offset, x, [&](auto& values, float* to) INFER_LAMBDA {
      ForEachColumn(columns, [&](int v, auto access)
                                 INFER_LAMBDA { access.Store(values[v], to + v * kLanes); });
    });
  }
};

}  // namespace infer::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
