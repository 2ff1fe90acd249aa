#pragma once

#include <complex>
#include <vector>

// The small matrices of the host, as lists of columns.
namespace dapple {

using Columns = std::vector<std::vector<double>>;

struct Eigenpair {
    std::complex<double> value;
    std::vector<double> real, imaginary;  ///< Of a unit vector.
};

/// By falling real part. A complex pair stands together, the positive imaginary part first. None if an entry is not
/// finite.
std::vector<Eigenpair> eigenpairs_of(const Columns& matrix);

/// Adds to orthonormal columns the part of this one that they lack, if that is more than this share of it.
bool extend_basis(Columns& basis, std::vector<double> column, double least_share);

/// A basis of the factors under which the columns sum to less than this.
Columns vanishing_combinations(const Columns& columns, double least_length);

double dot_product(const std::vector<double>& a, const std::vector<double>& b);
/// The sum of the columns times these factors.
std::vector<double> combination_of(const Columns& columns, const std::vector<double>& factors);

}  // namespace dapple
