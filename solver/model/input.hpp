#pragma once

#include <memory>
#include <string>

#include "solver/model/grid.hpp"

namespace dapple {

template <class Value>
class HostField;

/// Values on a grid of their own that covers the domain.
using Samples = HostField<double>;

/// A fixed field from a file.
struct Input {
    std::string name;
    std::string checksum;
    std::shared_ptr<const Samples> samples;  ///< Null in a problem that is only compared.
};

}  // namespace dapple
