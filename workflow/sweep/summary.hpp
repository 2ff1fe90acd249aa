#pragma once

#include "workflow/sweep/member.hpp"

namespace dapple {

/// Writes sweep.csv and the contact sheets of one species, from what the members' directories hold.
void write_summary(const Sweep& sweep, const std::vector<MemberState>& states, const std::string& shown_species);

}  // namespace dapple
