#include "workflow/branch/branch_directory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <algorithm>
#include <nlohmann/json.hpp>
#include "solver/support/hash.hpp"
#include "workflow/output/diagnostics_file.hpp"
#include "workflow/output/vtk_image.hpp"
#include "workflow/report/html.hpp"
#include "workflow/report/line_plot.hpp"

namespace dapple {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BranchVector, state, parameter)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BranchPoint, place, tangent, growths, unstable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BranchRow, branch, parameter, values, unstable, point, frequency)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BranchProgress::Exit, junction, direction, scales)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BranchProgress::Departure, junction, row)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LengthChoice, best, usual_products, solves, is_slow)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BranchProgress, method, start, length_choice, rows, endings, junctions, exits,
                                   departures, scales, is_on_branch, head, step, points, standstills)

namespace {

/// It marks and locks the directory, so its name must never change.
constexpr const char* branch_mark = ".branch";
constexpr const char* progress_file = "progress.cbor";
constexpr std::size_t checksum_digits = 16;

Path state_file(std::size_t row) { return Path("states") / fmt::format("{:06}.vti", row); }

std::string checksum_digits_of(std::string_view bytes) { return fmt::format("{:016x}", hash_text(bytes)); }

}  // namespace

BranchDirectory::BranchDirectory(Path path, Heading heading, bool is_fresh, Listener& listener)
    : path_(std::move(path)), heading_(std::move(heading)), listener_(listener) {
    if (!std::filesystem::exists(path_ / branch_mark)) {
        if (std::filesystem::exists(path_) && (!std::filesystem::is_directory(path_) || !list_directory(path_).empty()))
            throw InputError(fmt::format("{} holds other files than branches; choose another directory with --output",
                                         path_.string()));
        return;
    }
    lock_.emplace(path_ / branch_mark, path_, listener_);
    const Path file = path_ / progress_file;
    moves_aside_ = is_fresh;
    if (is_fresh || !std::filesystem::exists(file)) return;
    const std::string bytes = read_start(file, std::filesystem::file_size(file));
    const std::string_view content =
        std::string_view(bytes).substr(0, std::max(bytes.size(), checksum_digits) - checksum_digits);
    if (!bytes.ends_with(checksum_digits_of(content)))
        throw InputError(fmt::format("{} is damaged; to start again, add --fresh", file.string()));
    try {
        const nlohmann::json data = nlohmann::json::from_cbor(content);
        if (data.at("identity") == heading_.identity) earlier_ = data.at("progress").get<BranchProgress>();
    } catch (const nlohmann::json::exception&) {
        // Another version has written it.
    }
    if (!earlier_)
        throw InputError(fmt::format("{} holds the branches of another model or range; to start again, add --fresh",
                                     path_.string()));
}

void BranchDirectory::open(std::size_t rows) {
    if (moves_aside_) {
        const Path target = unused_name((path_ / "").parent_path(), ".earlier-");
        std::filesystem::create_directories(target);
        for (const char* name : {progress_file, "branch.csv", "states.pvd", "report.html", "states"}) {
            if (std::filesystem::exists(path_ / name)) std::filesystem::rename(path_ / name, target / name);
        }
        write_whole(target / branch_mark, "");
        listener_.warn(fmt::format("the earlier branches are now in {}", target.string()));
    }
    std::filesystem::create_directories(path_);
    if (!lock_) lock_.emplace(path_ / branch_mark, path_, listener_);
    std::filesystem::create_directories(path_ / "states");
    while (std::filesystem::remove(path_ / state_file(rows))) ++rows;
}

void BranchDirectory::write_state(std::size_t row, double parameter, Workspace& workspace,
                                  const std::vector<double>& volumes) const {
    const Problem& problem = workspace.problem();
    if (problem.output_fields.empty()) return;
    std::vector<double> values;
    for (const NamedFormula& field : problem.output_fields) {
        const std::vector<double> own = workspace.read_output(field.formula);
        for (std::size_t i = 0; i < own.size(); ++i) values.push_back(volumes[i] > 0 ? own[i] : NAN);
    }
    write_image(path_ / state_file(row), FrameLayout::of(problem), parameter, {{}, problem.grid.points},
                std::as_bytes(std::span(values)));
    File(path_ / state_file(row), O_RDONLY).sync();
}

void BranchDirectory::save(const BranchProgress& progress, bool is_finished) const {
    std::string table = "branch," + quoted_cell(heading_.parameter), index;
    for (const std::string& column : heading_.columns) table += "," + quoted_cell(column);
    table += ",unstable,point\n";
    for (std::size_t number = 0; number < progress.rows.size(); ++number) {
        const BranchRow& row = progress.rows[number];
        table += fmt::format("{},{}", row.branch, row.parameter);
        for (const double value : row.values) table += fmt::format(",{}", value);
        table += fmt::format(",{},{}\n", row.unstable, row.point);
        if (std::filesystem::exists(path_ / state_file(number)))
            index += fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n", number, state_file(number).string());
    }
    sync_directory(path_ / "states");
    write_whole(path_ / "branch.csv", table);
    write_whole(path_ / "states.pvd",
                "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n" + index +
                    "</Collection>\n</VTKFile>\n");
    write_whole(path_ / "report.html", report(progress, is_finished));
    std::string bytes;
    nlohmann::json::to_cbor({{"identity", heading_.identity}, {"progress", progress}}, bytes);
    write_whole(path_ / progress_file, bytes + checksum_digits_of(bytes));
    sync_directory(path_);
}

std::string BranchDirectory::report(const BranchProgress& progress, bool is_finished) const {
    const std::string name = escaped(heading_.parameter), title = "Steady states against " + heading_.parameter;
    std::string body = fmt::format(
        "<h1>{}</h1><p id=\"status\">{}. A solid line is stable, and a dashed one unstable. F marks a fold, "
        "H a Hopf point and B a branch point.</p><div class=\"plots\">",
        escaped(title), is_finished ? "Finished" : "Not finished");
    for (std::size_t column = 0; column < heading_.columns.size(); ++column) {
        std::vector<PlottedPath> paths;
        const BranchRow* last = nullptr;
        for (const BranchRow& row : progress.rows) {
            paths.resize(row.branch);
            const bool is_dashed =
                row.unstable > 0 || (last != nullptr && last->branch == row.branch && last->unstable > 0);
            const std::string label =
                row.point.empty() ? "" : std::string(1, static_cast<char>(std::toupper(row.point[0])));
            paths.back().vertices.push_back({{row.parameter, row.values[column]}, is_dashed, label});
            last = &row;
        }
        body += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>", escaped(heading_.columns[column]),
                            plot_paths({heading_.parameter, heading_.range}, paths));
    }
    body += fmt::format(
        "</div><h2>Special "
        "points</h2><table><tr><th>Branch</th><th>Point</th><th>{}</th><th>State</th><th>Frequency</th></tr>",
        name);
    for (std::size_t number = 0; number < progress.rows.size(); ++number) {
        const BranchRow& row = progress.rows[number];
        if (row.point.empty()) continue;
        body += fmt::format("<tr><td>{}</td><td>{}</td><td>{:.9g}</td><td>{}</td><td>{}</td></tr>", row.branch,
                            escaped(row.point), row.parameter, number,
                            row.frequency > 0 ? fmt::format("{:.6g}", row.frequency) : "");
    }
    body += "</table>";
    for (std::size_t branch = 0; branch < progress.endings.size(); ++branch) {
        if (!progress.endings[branch].empty())
            body += fmt::format("<p class=\"note\">Branch {} ends inside the range: {}.</p>", branch + 1,
                                escaped(progress.endings[branch]));
    }
    return whole_page(title, body + fmt::format("<details><summary>Configuration</summary><pre>{}</pre></details>",
                                                escaped(heading_.configuration)));
}

}  // namespace dapple
