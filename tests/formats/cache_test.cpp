// Tuning, self-checks and compiled kernels share one kind of file, and v1/cache holds such a file.
#include <gtest/gtest.h>

#include "core/system.h"

namespace harken::kernels {
namespace {

TEST(FirstRelease, ACachedFileIsRead) {
  EXPECT_EQ(read_cached("tuning", "a device"),
            "matmul f32 [4, 5] f32 [5, 3] to f32 [4, 3]\tfast\n");
}

}  // namespace
}  // namespace harken::kernels
