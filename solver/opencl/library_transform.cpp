#include "solver/opencl/library_transform.hpp"

#include <fmt/format.h>

#include <utility>

#define VKFFT_BACKEND 3  // OpenCL
#include <vkFFT.h>

namespace dapple {
namespace {

void check(VkFFTResult result, const char* action) {
    if (result == VKFFT_SUCCESS) return;
    throw DeviceError(fmt::format("VkFFT could not {} a transform (its error {})", action, static_cast<int>(result)));
}

}  // namespace

/// VkFFT keeps pointers to all of these.
struct LibraryFft::State {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem lines;
    cl_mem workspace;
    std::uint64_t lines_bytes;
    std::uint64_t workspace_bytes;
    VkFFTApplication application;
};

LibraryFft::LibraryFft(const Context& context, std::size_t length, std::size_t line_count, const cl::Buffer& lines,
                       const cl::Buffer& workspace)
    : state_(new State{context.device(), context.context(), context.queue(), lines(), workspace(),
                       lines.getInfo<CL_MEM_SIZE>(), workspace.getInfo<CL_MEM_SIZE>(), VkFFTApplication{}}),
      gate_(context.connection->gate) {
    VkFFTConfiguration configuration{};
    configuration.FFTdim = 1;
    configuration.size[0] = length;
    configuration.numberBatches = line_count;
    configuration.doublePrecision = context.precision == Precision::float64 ? 1 : 0;
    configuration.useLUT = 1;  // a GPU's native sines are too coarse for millions of steps
    configuration.fixMaxRadixBluestein = 2;
    configuration.device = &state_->device;
    configuration.context = &state_->context;
    configuration.buffer = &state_->lines;
    configuration.bufferSize = &state_->lines_bytes;
    configuration.userTempBuffer = 1;
    configuration.tempBuffer = &state_->workspace;
    configuration.tempBufferSize = &state_->workspace_bytes;
    check(initializeVkFFT(&state_->application, configuration), "prepare");
}

LibraryFft::~LibraryFft() { deleteVkFFT(&state_->application); }

void LibraryFft::enqueue(int direction, bool& has_run) {
    VkFFTLaunchParams launch{};
    launch.commandQueue = &state_->queue;
    gate_.admit(!std::exchange(has_run, true),
                [&] { check(VkFFTAppend(&state_->application, direction, &launch), "launch"); });
}

}  // namespace dapple
