#pragma once

#include <complex>
#include <vector>

namespace tessella::detail {

using Complex = std::complex<double>;
using ComplexMatrix = std::vector<std::vector<Complex>>;

/// Of a small square matrix, by QR steps with Wilkinson's shift (Golub and Van Loan, Matrix Computations, 7.5).
std::vector<Complex> eigenvalues(ComplexMatrix matrix);

}  // namespace tessella::detail
