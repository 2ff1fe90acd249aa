// What an expert would write for Niederer's slab: one kernel with the seven-point stencil, Euler's method for the
// voltage and the concentrations, and Rush and Larsen's for the gates. The cell is that of configs/niederer.yaml.
//   niederer_stencil single|double CELLS_PER_MM DT
// It prints when the far corner first passes 0 mV, in ms, and the seconds that 50 ms take.
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// The voltage alternates between two fields, and the others change in place.
enum Field { EvenV, OddV, M, H, J, Xr1, Xr2, Xs, ToR, ToS, D, F, F2, FCa, RyR, Ca, CaSr, CaSs, Na, K, FieldCount };
constexpr double resting[FieldCount] = {-85.23, -85.23,   0.00172,  0.7444,   0.7045, 0.00621, 0.4712,
                                        0.0095, 2.42e-8,  0.999998, 3.373e-5, 0.7888, 0.9755,  0.9953,
                                        0.9073, 0.000126, 3.64,     0.00036,  8.604,  136.89};

void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
struct Cell {
    T* first;
    size_t stride;
    T v, dt;

    __device__ T& operator[](Field field) const { return first[field * stride]; }
    __device__ T rise(double shift, double width) const { return exp((v + T(shift)) * T(1 / width)); }
    __device__ T sigmoid(double shift, double width) const { return 1 / (1 + rise(shift, width)); }
    __device__ T bell(double shift, double width) const { return exp((v + T(shift)) * (v + T(shift)) * T(-1 / width)); }
    /// Returns the gate's old value.
    __device__ T relax(Field gate, T limit, T rate) const {
        const T old = (*this)[gate];
        (*this)[gate] = limit + (old - limit) * exp(-dt * rate);
        return old;
    }
};

template <class T>
__device__ T square(T x) {
    return x * x;
}

template <class T>
__device__ T sodium_gates(const Cell<T>& c) {
    const T m = c.relax(M, square(c.sigmoid(56.86, -9.03)),
                        10 * (1 + c.rise(60, -5)) / (c.sigmoid(35, 5) + c.sigmoid(-50, 200)));
    T h_rate = 0, j_rate = 0;
    if (c.v < -40) {
        h_rate = T(0.057) * c.rise(80, -6.8) + T(2.7) * c.rise(0, 1 / 0.079) + T(3.1e5) * c.rise(0, 1 / 0.3485);
        j_rate = T(0.02424) * c.rise(0, -1 / 0.01052) * c.sigmoid(40.14, -1 / 0.1378) -
                 (25428 * c.rise(0, 1 / 0.2444) + T(6.948e-6) * c.rise(0, -1 / 0.04391)) * (c.v + T(37.78)) *
                     c.sigmoid(79.23, 1 / 0.311);
    } else {
        h_rate = T(0.77 / 0.13) * c.sigmoid(10.66, -11.1);
        j_rate = T(0.6) * c.rise(0, 1 / 0.057) * c.sigmoid(32, -10);
    }
    const T limit = square(c.sigmoid(71.55, 7.43));
    return m * m * m * c.relax(H, limit, h_rate) * c.relax(J, limit, j_rate);
}

template <class T>
__device__ T calcium_gates(const Cell<T>& c, T ca_ss) {
    const T tau_d = (T(1.4) * c.sigmoid(35, -13) + T(0.25)) * T(1.4) * c.sigmoid(5, 5) + c.sigmoid(-50, -20);
    const T tau_f = T(1102.5) * c.bell(27, 225) + 200 * c.sigmoid(-13, -10) + 180 * c.sigmoid(30, 10) + 20;
    const T tau_f2 = 562 * c.bell(27, 240) + 31 * c.sigmoid(-25, -10) + 80 * c.sigmoid(30, 10);
    const T unbound = 1 / (1 + square(20 * ca_ss));
    return c.relax(D, c.sigmoid(8, -7.5), 1 / tau_d) * c.relax(F, c.sigmoid(20, 7), 1 / tau_f) *
           c.relax(F2, T(0.67) * c.sigmoid(35, 7) + T(0.33), 1 / tau_f2) *
           c.relax(FCa, T(0.6) * unbound + T(0.4), 1 / (80 * unbound + 2));
}

/// From the voltages above the reversal of potassium and of the slow current.
template <class T>
__device__ T potassium_current(const Cell<T>& c, T drive, T slow_drive) {
    const T xr1 = c.relax(Xr1, c.sigmoid(26, -7), (1 + c.rise(45, -10)) * (1 + c.rise(30, 11.5)) * T(1 / 2700.0));
    const T xr2 = c.relax(Xr2, c.sigmoid(88, 24), (1 + c.rise(60, -20)) * (1 + c.rise(-60, 20)) * T(1 / 3.36));
    const T xs = c.relax(Xs, c.sigmoid(5, -14), 1 / (1400 * rsqrt(1 + c.rise(-5, -6)) * c.sigmoid(-35, 15) + 80));
    const T r = c.relax(ToR, c.sigmoid(-20, -6), 1 / (T(9.5) * c.bell(40, 1800) + T(0.8)));
    const T s = c.relax(ToS, c.sigmoid(20, 5), 1 / (85 * c.bell(45, 320) + 5 * c.sigmoid(-20, 5) + 3));
    const T alpha = T(0.1) / (1 + exp(T(0.06) * (drive - 200)));
    const T beta = (3 * exp(T(0.0002) * (drive + 100)) + exp(T(0.1) * (drive - 10))) / (1 + exp(T(-0.5) * drive));
    const T open = T(5.405) * alpha / (alpha + beta) + T(0.153) * xr1 * xr2 + T(0.294) * r * s;
    return (open + T(0.0146) * c.sigmoid(-25, -5.98)) * drive + T(0.392) * xs * xs * slow_drive;
}

/// Steps all but the voltage, and returns the whole current.
template <class T>
__device__ T step_cell(const Cell<T>& c, T i_stim) {
    constexpr double faraday = 96485.3415, rt_f = 8314.472 * 310 / faraday, per_charge = 0.185 / faraday;
    constexpr double cytosol = 0.016404, reticulum = 0.001094, subspace = 5.468e-5;
    const T ca = c[Ca], ca_sr = c[CaSr], ca_ss = c[CaSs], na = c[Na], k = c[K], ryr = c[RyR];
    const T i_na = (T(14.838) * sodium_gates(c) + T(0.00029)) * (c.v - T(rt_f) * log(140 / na));
    const T i_k =
        potassium_current(c, c.v - T(rt_f) * log(T(5.4) / k), c.v - T(rt_f) * log(T(9.6) / (k + T(0.03) * na)));
    const T phi = (c.v - 15) * T(2 / rt_f), growth = expm1(phi);
    const T i_cal = T(2 * faraday * 3.98e-5) * calcium_gates(c, ca_ss) * (ca_ss * T(0.25) * (growth + 1) - 2) *
                    (phi == 0 ? 1 : phi / growth);
    const T i_ca = T(0.000592) * (c.v - T(rt_f / 2) * log(2 / ca)) + T(0.1238) * ca / (ca + T(0.0005));
    const T i_nak = T(2.724 * 5.4 / 6.4) * na /
                    ((na + 40) * (1 + T(0.1245) * c.rise(0, -10 * rt_f) + T(0.0353) * c.rise(0, -rt_f)));
    const T inward = c.rise(0, -rt_f / 0.65);
    const T i_naca = T(1000 / ((87.5 * 87.5 * 87.5 + 2744000) * 3.38)) *
                     (2 * c.rise(0, rt_f / 0.35) * na * na * na - T(2.5 * 2744000) * inward * ca) /
                     (1 + T(0.1) * inward);

    const T k_sr = T(2.5) - T(1.5) * square(ca_sr) / (square(ca_sr) + T(2.25)), bound = T(0.15) * square(ca_ss);
    const T release = T(0.102) * ryr * bound / (T(0.06) * k_sr + bound) * (ca_sr - ca_ss);
    const T uptake = T(0.006375) * square(ca) / (square(ca) + T(6.25e-8)) - T(0.00036) * (ca_sr - ca);
    const T transfer = T(0.0038) * (ca_ss - ca);
    const auto buffered = [&](T free, T rate, double capacity, double half) {
        const T spare = square(free + T(half));
        return free + c.dt * rate * spare / (spare + T(capacity * half));
    };
    c[RyR] = ryr + c.dt * (T(0.005) * (1 - ryr) - T(0.045) * k_sr * ca_ss * ryr);
    c[Ca] = buffered(ca, transfer - uptake * T(reticulum / cytosol) - T(per_charge / 2 / cytosol) * (i_ca - 2 * i_naca),
                     0.2, 0.001);
    c[CaSr] = buffered(ca_sr, uptake - release, 10, 0.3);
    c[CaSs] =
        buffered(ca_ss, (release * T(reticulum) - transfer * T(cytosol) - T(per_charge / 2) * i_cal) * T(1 / subspace),
                 0.4, 0.00025);
    c[Na] = na - c.dt * T(per_charge / cytosol) * (i_na + 3 * i_nak + 3 * i_naca);
    c[K] = k - c.dt * T(per_charge / cytosol) * (i_k + i_stim - 2 * i_nak);
    return i_na + i_k + i_cal + i_ca + i_nak + i_naca + i_stim;
}

template <class T>
__global__ void step(T* fields, int per_mm, int number, T dt, bool stimulates, float* activation) {
    const int nx = 20 * per_mm, ny = 7 * per_mm, nz = 3 * per_mm, count = nx * ny * nz;
    const int place = blockIdx.x * blockDim.x + threadIdx.x, x = place % nx, y = place / nx % ny, z = place / nx / ny;
    if (place >= count) return;
    const T* voltage = fields + (number % 2) * count + place;
    const T v = *voltage;
    const auto curvature = [&](int index, int length, int stride) {
        return (voltage[index > 0 ? -stride : 0] - v) + (voltage[index + 1 < length ? stride : 0] - v);
    };
    const T diffusion =
        T(0.095298) * curvature(x, nx, 1) + T(0.012576) * (curvature(y, ny, nx) + curvature(z, nz, nx * ny));
    const T i_stim = stimulates && 2 * max(x, max(y, z)) + 1 < 3 * per_mm ? T(-35.714) : 0;
    const T next =
        v + dt * (per_mm * per_mm * diffusion - step_cell(Cell<T>{fields + place, size_t(count), v, dt}, i_stim));
    fields[(1 - number % 2) * count + place] = next;
    if (place + 1 == count && *activation == 0 && next > 0) *activation = dt * (number + v / (v - next));
}

template <class T>
void run(int per_mm, double dt) {
    constexpr int block = 128;
    const size_t count = size_t{20 * 7 * 3} * per_mm * per_mm * per_mm;
    std::vector<T> start;
    for (const double value : resting) start.insert(start.end(), count, value);
    T* fields = nullptr;
    float *activation = nullptr, activated = 0, milliseconds = 0;
    check(cudaMalloc(&fields, start.size() * sizeof(T)));
    check(cudaMemcpy(fields, start.data(), start.size() * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaMalloc(&activation, sizeof(float)));
    check(cudaMemset(activation, 0, sizeof(float)));
    cudaEvent_t before = nullptr, after = nullptr;
    check(cudaEventCreate(&before));
    check(cudaEventCreate(&after));
    check(cudaEventRecord(before));
    for (int number = 0; (number + 0.5) * dt < 50; ++number)
        step<T>
            <<<(count + block - 1) / block, block>>>(fields, per_mm, number, dt, (number + 0.5) * dt < 2, activation);
    check(cudaEventRecord(after));
    check(cudaMemcpy(&activated, activation, sizeof(float), cudaMemcpyDeviceToHost));
    check(cudaGetLastError());
    check(cudaEventElapsedTime(&milliseconds, before, after));
    std::printf("%.3f %.3f\n", activated, 1e-3 * milliseconds);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4) throw std::runtime_error("three arguments are needed; see the top of niederer_stencil.cu");
    (std::string(argv[1]) == "single" ? run<float> : run<double>)(std::stoi(argv[2]), std::stod(argv[3]));
} catch (const std::exception& error) {
    std::fprintf(stderr, "niederer_stencil: %s\n", error.what());
    return 1;
}
