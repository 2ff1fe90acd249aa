#include "solver/opencl/kernel.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/support/model_run.hpp"

namespace dapple::test {
namespace {

constexpr cl_uint slow_rounds = 10'000'000, most_slow_items = 6;

/// A context with a kernel that runs long enough to overlap another's.
struct SlowLauncher {
    explicit SlowLauncher(const Plan& plan) : context(connect(test_device()), plan, {0, 1}, Precision::float32) {
        kernel.set(0, results, slow_rounds);
    }

    std::vector<cl_uint> read(std::size_t count) {
        std::vector<cl_uint> values(count);
        context.queue.enqueueReadBuffer(results, CL_TRUE, 0, count * sizeof(cl_uint), values.data());
        return values;
    }

    void start(std::size_t count) {
        context.queue.enqueueFillBuffer(results, cl_uint{0}, 0, count * sizeof(cl_uint));
        kernel.launch({}, {0, count}, 1);
        context.queue.flush();
    }

    Context context;
    cl::Buffer results{context.context, CL_MEM_READ_WRITE, most_slow_items * sizeof(cl_uint)};
    Kernel kernel{context,
                  context.build("__kernel void churn(__global uint* results, uint rounds) {"
                                "  uint value = 1;"
                                "  while (rounds--) value = value * value + rounds;"
                                "  results[get_global_id(0)] = value; }"),
                  "churn",
                  {}};
};

TEST(Kernel, GrowsWiderWhileOtherContextsRunIt) {
    setenv("POCL_MAX_PTHREAD_COUNT", "4", 0);  // so that three launches overlap on two cores too
    cl_uint expected = 1;
    for (cl_uint rounds = slow_rounds; rounds-- > 0;) expected = expected * expected + rounds;
    const ModelRun run("species: {u: {rate: -u}}\ntime: {dt: 1, steps: 1}\n" + unit_domain({4}));
    SlowLauncher first(run.plan()), second(run.plan()), growing(run.plan());
    for (std::size_t count = 1; count <= most_slow_items; ++count) {
        first.start(1);
        second.start(1);
        growing.start(count);
        EXPECT_THAT(first.read(1), testing::Each(expected));
        EXPECT_THAT(second.read(1), testing::Each(expected));
        EXPECT_THAT(growing.read(count), testing::Each(expected));
    }
}

}  // namespace
}  // namespace dapple::test
