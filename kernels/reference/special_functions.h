#ifndef INFER_KERNELS_REFERENCE_SPECIAL_FUNCTIONS_H_
#define INFER_KERNELS_REFERENCE_SPECIAL_FUNCTIONS_H_

// What <cmath> lacks. Each is NaN outside its domain.

namespace infer::reference {

double InverseErf(double y);
double InverseErfc(double y);
// Unlike std::lgamma it writes no global.
double LogGamma(double x);
// NaN at its negative poles.
double Digamma(double x);

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_SPECIAL_FUNCTIONS_H_
