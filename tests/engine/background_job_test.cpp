#include "harken/background_job.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

namespace harken {
namespace {

using namespace std::chrono_literals;

// Reports `count` numbered segments, unless it is cancelled.
BackgroundJob::Work counting(int count, std::atomic<int>& reported) {
  return [count, &reported](const JobObserver& observer) {
    for (; reported < count; ++reported) {
      if (*observer.cancel) throw Error(ErrorCode::cancelled, "cancelled");
      observer.on_segment({.id = reported});
    }
    return Transcript{.language = "en"};
  };
}

TEST(BackgroundJob, PausesForASlowReaderAndLosesNothing) {
  std::atomic<int> reported = 0;
  BackgroundJob job(counting(20000, reported));
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(reported, 2000);
  int next = 0;
  for (JobUpdate update; !update.ended;) {
    update = job.wait(10s);
    for (const JobEvent& event : update.events) ASSERT_EQ(std::get<Segment>(event).id, next++);
  }
  EXPECT_EQ(next, 20000);
  EXPECT_EQ(job.result().language, "en");
}

TEST(BackgroundJob, CancellingEndsWorkThatIsPaused) {
  std::atomic<int> reported = 0;
  BackgroundJob job(counting(20000, reported));
  std::this_thread::sleep_for(50ms);
  job.cancel();
  EXPECT_THROW(job.result(), Error);
  EXPECT_TRUE(job.wait(0ms).ended);
}

TEST(BackgroundJob, ItsResultNeedsNoReader) {
  std::atomic<int> reported = 0;
  EXPECT_EQ(BackgroundJob(counting(20000, reported)).result().language, "en");
}

TEST(BackgroundJob, WaitingTimesOutAndEachEventIsAnnounced) {
  std::promise<void> go;
  const std::future<void> allowed = go.get_future();
  std::atomic<int> announced = 0;
  BackgroundJob job(
      [&](const JobObserver& observer) {
        allowed.wait();
        observer.on_warning("late");
        return Transcript();
      },
      [&] { ++announced; });
  const JobUpdate early = job.wait(20ms);
  EXPECT_TRUE(early.events.empty() && !early.ended);
  go.set_value();
  job.join();
  EXPECT_EQ(std::get<Warning>(job.wait(0ms).events.at(0)).text, "late");
  EXPECT_EQ(announced, 2);
}

}  // namespace
}  // namespace harken
