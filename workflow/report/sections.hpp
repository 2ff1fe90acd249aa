#pragma once

#include "workflow/report/report.hpp"

// The parts of a report, as HTML. One with nothing to show is empty.
namespace dapple {

/// `steps` are those that have a picture.
std::string slider_section(const ReportedRun& run, const std::vector<Step>& steps);
std::string space_time_section(const ReportedRun& run, const std::vector<Step>& steps);

/// `document` is the resolved configuration. These read whole files, and end early if `should_abandon` says so.
std::string diagnostics_section(const ReportedRun& run, Value& document, const std::function<bool()>& should_abandon);
std::string spectrum_section(const ReportedRun& run, const std::function<bool()>& should_abandon);

std::string tips_section(const ReportedRun& run, const std::function<bool()>& should_abandon);

std::string step_section(const ReportedRun& run);

}  // namespace dapple
