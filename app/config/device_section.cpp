#include "app/config/device_section.hpp"

#include <fmt/format.h>

#include <sstream>

#include "app/config/limits.hpp"
#include "solver/model/taper.hpp"
#include "solver/text.hpp"

namespace dapple {

DeviceRequest read_device_request(const Value& source) {
    const std::vector<const Value*> items = source.items();
    if (items.empty()) source.refuse("names no device");
    if (items.size() == 1 && items[0]->scalar() == "auto") return {DeviceRequest::Kind::automatic};
    if (items.size() == 1 && items[0]->scalar() == "all") return {DeviceRequest::Kind::all};
    DeviceRequest request{DeviceRequest::Kind::listed};
    for (const Value* item : items) {
        std::istringstream list(item->scalar() + ",");
        for (std::string word; std::getline(list >> std::ws, word, ',');) {
            if (parse_whole(word.erase(word.find_last_not_of(' ') + 1), request.indices.emplace_back())) continue;
            source.refuse(
                fmt::format("expected auto, all, or indices from 'dapple devices' such as 0,1, not '{}'", item->text));
        }
    }
    if (request.indices.size() > limits::contexts) source.refuse(fmt::format("over the limit of {}", limits::contexts));
    return request;
}

void read_decomposition(Value& document, FormulaReader& formulas, Problem& problem) {
    const Value& kind = document.or_default("decomposition", "transpose");
    const bool has_halos = kind.choice({"transpose", "halo"}) == 1;
    const auto width =
        formulas.integer(document.or_default("halo_width", "16"), limits::least_halo_width, limits::halo_width);
    if (!has_halos) return;
    problem.halo_width = static_cast<std::size_t>(width);
    if (const auto obstacle = obstacle_to_halo(problem))
        kind.refuse(fmt::format("halo cannot treat {}; 'transpose' takes everything", *obstacle));
}

}  // namespace dapple
