#include "solver/runtime/measuring/spectra.hpp"

#include <bit>

#include "solver/model/host/host_field.hpp"

namespace dapple {

Spectra::Spectra(DeviceGroup& devices, const Problem& problem, const Plan& plan, GatherScatter& gather_scatter)
    : devices_(devices),
      problem_(problem),
      plan_(plan.observation),
      gather_scatter_(gather_scatter),
      boxes_(tile(problem.grid.points, plan_.staging_points)),
      has_double_(has_extension(devices.context.device, "cl_khr_fp64")) {
    if (!devices.leads()) return;
    const Context& context = devices.context;
    const Index3& extent = boxes_[0].extent;
    const auto axis = static_cast<std::size_t>(std::ranges::max_element(extent) - extent.begin());
    items_ = std::min(reduction_group, std::bit_floor(volume(extent) / extent.at(axis)));
    const cl::Program& program = context.build(spectrum_source(problem, has_double_, axis, items_));
    sum_shells_.emplace(Kernel(context, program, "sum_shells", {plan_.staging, plan_.shell_sums}));
    pack_.emplace(Kernel(context, program, "pack_values", {plan_.staging}));
    unpack_.emplace(Kernel(context, program, "unpack_modes", {plan_.staging}));
    for (std::size_t along = 0; along < plan_.spectrum_chunks.size(); ++along) {
        const LibraryChunks& chunks = plan_.spectrum_chunks[along];
        ffts_.at(along).emplace(context, problem.grid.points.at(along), chunks.pairs, context[chunks.lines],
                                context[chunks.workspace]);
    }
}

void Spectra::transform(const Box& box, std::size_t axis) {
    const LibraryChunks& chunks = plan_.spectrum_chunks[axis];
    const std::size_t length = box.extent.at(axis), lines = volume(box.extent) / length,
                      stride = Index3{1, box.extent[0], lines}.at(axis);
    for (std::size_t pair = 0; 2 * pair < lines; pair += chunks.pairs) {
        const auto launch = [&](Kernel& kernel) {
            kernel.bind(1, {chunks.lines});
            kernel.set(2, as_vector({length, stride, lines}, problem_.grid.has_walls(axis) ? 1 : 0),
                       static_cast<cl_uint>(pair), static_cast<cl_uint>(chunks.pairs));
            kernel.launch({}, {0, chunks.pairs * length});
        };
        launch(pack_.value());
        ffts_.at(axis).value().forward();
        launch(unpack_.value());
    }
}

void Spectra::add_shells(const Box& box, RadialSpectrum& spectrum) {
    const Grid& grid = problem_.grid;
    const Precision wide = has_double_ ? Precision::float64 : Precision::float32;
    std::vector<std::byte> lowest(4 * real_bytes(wide)), sums(2 * spectrum.size() * real_bytes(wide));
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis)
        store_real(lowest, wide, axis, lowest_wavenumber(grid, axis));
    store_real(lowest, wide, 3, spectrum.thickness());
    Kernel& kernel = sum_shells_.value();
    kernel.set(2, as_vector(box.first), as_vector(box.extent));
    kernel.set_bytes(4, lowest);
    kernel.launch({}, {0, spectrum.size() * items_}, items_);
    const Context& context = devices_.context;
    context.queue.enqueueReadBuffer(context[plan_.shell_sums], CL_TRUE, 0, sums.size(), sums.data());
    for (std::size_t shell = 0; shell < spectrum.size(); ++shell)
        spectrum.add(shell, load_real(sums, wide, 2 * shell), load_real(sums, wide, 2 * shell + 1));
}

void Spectra::measure_through_host(cl_uint field, RadialSpectrum& spectrum) {
    const Grid& grid = problem_.grid;
    const Context& context = devices_.context;
    std::optional<HostField<double>> whole;
    if (devices_.leads()) whole.emplace(grid.points);
    const auto keep = [&](const Box& box) {
        std::vector<double> values(volume(box.extent));
        std::vector<std::byte> bytes(values.size() * real_bytes(problem_.precision));
        context.queue.enqueueReadBuffer(context[plan_.staging], CL_TRUE, 0, bytes.size(), bytes.data());
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = load_real(bytes, problem_.precision, i);
        whole.value().write(box, values);
    };
    for (const Box& box : boxes_) {
        gather_scatter_.stage(field, box);
        if (whole) keep(box);
    }
    if (!whole) return;
    for (std::size_t axis = 0; axis < grid.dimensions; ++axis) {
        Index3 face = grid.points;
        const std::size_t length = std::exchange(face.at(axis), 1);
        for (Box box : tile(face, std::max<std::size_t>(1, plan_.staging_points / length))) {
            box.extent.at(axis) = length;
            devices_.context.upload(plan_.staging, whole->read(box));
            transform(box, axis);
            keep(box);
        }
    }
    for (const Box& box : boxes_) {
        devices_.context.upload(plan_.staging, whole->read(box));
        add_shells(box, spectrum);
    }
}

std::vector<RadialSpectrum::Shell> Spectra::measure(cl_uint field) {
    RadialSpectrum spectrum(problem_.grid);
    if (plan_.are_spectra_values && boxes_.size() > 1) {
        measure_through_host(field, spectrum);
        return spectrum.shells();
    }
    for (const Box& box : boxes_) {
        gather_scatter_.stage(field, box);
        if (!devices_.leads()) continue;
        for (std::size_t axis = 0; axis < plan_.spectrum_chunks.size(); ++axis) transform(box, axis);
        add_shells(box, spectrum);
    }
    return spectrum.shells();
}

}  // namespace dapple
