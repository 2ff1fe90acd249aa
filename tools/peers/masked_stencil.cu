// What an expert would write for Gray-Scott in a shape: an explicit stencil with a mask, in single precision.
//   masked_stencil euler|heun SUBSTEPS SPACING NX,NY,NZ MASK INITIAL RESULT COMPARED_STEPS SECONDS
// MASK has a byte for each point, and the rest is as for cufft_strang. The shape must not touch the box.
#include <cuda_runtime.h>

#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr unsigned char inside = 64;

void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Bit n of a code says that face n is open. A thread takes two cells, for loads of 16 bytes.
template <int Dimensions, bool Averages>
__global__ void stage(const float4* __restrict__ from, float4* __restrict__ to, const uchar2* __restrict__ codes,
                      uint3 shape, float dt, float curvature) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= shape.x || y >= shape.y) return;
    const int row = shape.x, plane = row * shape.y, place = blockIdx.z * plane + y * row + x;
    const uchar2 code = codes[place];
    if ((code.x | code.y) == 0) return;
    const float4 own = from[place];
    const float2* cells = reinterpret_cast<const float2*>(from + place);
    const float2 left = cells[-1], right = cells[2];
    float4 sum{};
    const auto add = [&](int face, float4 other) {
        if (code.x >> face & 1) sum.x += other.x - own.x, sum.y += other.y - own.y;
        if (code.y >> face & 1) sum.z += other.z - own.z, sum.w += other.w - own.w;
    };
    add(0, {left.x, left.y, own.x, own.y});
    add(1, {own.z, own.w, right.x, right.y});
    for (int face = 2; face < 2 * Dimensions; ++face)
        add(face, from[place + (face % 2 * 2 - 1) * (face < 4 ? row : plane)]);
    const auto stepped = [&](float u, float v, float sum_u, float sum_v, bool is_inside) {
        const float growth = u * v * v, h = is_inside ? dt : 0;
        return float2{u + h * (0.2F * curvature * sum_u - growth + 0.04F * (1 - u)),
                      v + h * (0.1F * curvature * sum_v + growth - 0.1F * v)};
    };
    const float2 a = stepped(own.x, own.y, sum.x, sum.y, code.x), b = stepped(own.z, own.w, sum.z, sum.w, code.y);
    if (Averages) {
        const float4 start = to[place];
        to[place] = {(start.x + a.x) / 2, (start.y + a.y) / 2, (start.z + b.x) / 2, (start.w + b.y) / 2};
    } else {
        to[place] = {a.x, a.y, b.x, b.y};
    }
}

template <class Value>
std::vector<Value> read_file(const char* path, size_t count) {
    std::vector<Value> values(count);
    if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(values.data()), count * sizeof(Value)))
        throw std::runtime_error(std::string("cannot read ") + path);
    return values;
}

template <class Target, class Value>
Target* upload(const std::vector<Value>& values) {
    Target* copy = nullptr;
    check(cudaMalloc(&copy, values.size() * sizeof(Value)));
    check(cudaMemcpy(copy, values.data(), values.size() * sizeof(Value), cudaMemcpyHostToDevice));
    return copy;
}

std::vector<unsigned char> face_codes(const std::vector<unsigned char>& mask, uint3 shape) {
    const long strides[] = {1, shape.x, long{shape.x} * shape.y};
    std::vector<unsigned char> codes(mask.size());
    for (size_t i = 0; i < mask.size(); ++i) {
        for (int face = 0; mask[i] && face < (shape.z > 1 ? 6 : 4); ++face)
            codes[i] |= inside | mask.at(i + (face % 2 * 2 - 1) * strides[face / 2]) << face;
    }
    return codes;
}

void run(char** argv) {
    const bool is_heun = std::string(argv[1]) == "heun";
    const int substeps = std::stoi(argv[2]);
    const float dt = 1.0F / substeps, curvature = 1 / (std::stod(argv[3]) * std::stod(argv[3]));
    uint3 shape{1, 1, 1};
    std::sscanf(argv[4], "%u,%u,%u", &shape.x, &shape.y, &shape.z);
    const size_t points = size_t{shape.x} * shape.y * shape.z;
    const auto* codes = upload<uchar2>(face_codes(read_file<unsigned char>(argv[5], points), shape));
    std::vector<float> fields = read_file<float>(argv[6], 2 * points), cells(2 * points);
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = fields[i % 2 * points + i / 2];
    float4 *state = upload<float4>(cells), *other = upload<float4>(cells);

    shape.x /= 2;
    const dim3 block(32, 8), grid((shape.x + 31) / 32, (shape.y + 7) / 8, shape.z);
    const auto first = shape.z > 1 ? stage<3, false> : stage<2, false>;
    const auto second = shape.z > 1 ? stage<3, true> : stage<2, true>;
    cudaEvent_t start = nullptr, stop = nullptr;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    const auto seconds_per_step = [&](int steps) {
        check(cudaEventRecord(start));
        for (int i = 0; i < steps * substeps; ++i) {
            first<<<grid, block>>>(state, other, codes, shape, dt, curvature);
            if (is_heun) second<<<grid, block>>>(other, state, codes, shape, dt, curvature);
            if (!is_heun) std::swap(state, other);
        }
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, start, stop));
        return 1e-3 * milliseconds / steps;
    };

    const double roughly = seconds_per_step(std::stoi(argv[8]));
    check(cudaMemcpy(cells.data(), state, cells.size() * sizeof(float), cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < cells.size(); ++i) fields[i % 2 * points + i / 2] = cells[i];
    std::ofstream(argv[7], std::ios::binary).write(reinterpret_cast<char*>(fields.data()), 2 * points * sizeof(float));
    for (int timing = 0; timing < 3; ++timing)
        std::printf("%.3f\n", 1e6 * seconds_per_step(1 + static_cast<int>(std::stod(argv[9]) / roughly)));
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 10) throw std::runtime_error("nine arguments are needed; see the top of masked_stencil.cu");
    run(argv);
} catch (const std::exception& error) {
    std::fprintf(stderr, "masked_stencil: %s\n", error.what());
    return 1;
}
