#include "harken/files.h"

#include "model/fixture.h"

namespace harken {
namespace {

using Files = InFolder;

TEST_F(Files, AnAtomicFileAppearsOnlyOnCommit) {
  save("a", "old");
  {
    AtomicFile abandoned(folder / "a");
    abandoned.write_at(0, std::as_bytes(std::span("new")));
    EXPECT_EQ(load("a"), "old");
  }
  EXPECT_EQ(load("a"), "old");
  write_atomically(folder / "a", "new");
  EXPECT_EQ(load("a"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

TEST_F(Files, ErrorsNameTheFileThatWasAskedFor) {
  EXPECT_TRUE(
      refuses([&] { write_atomically(folder / "no" / "out.txt", ""); }, "out.txt", ErrorCode::io));
  EXPECT_TRUE(refuses([&] { const MappedFile file(folder / "absent"); }, "absent", ErrorCode::io));
}

TEST_F(Files, ALockHasOneHolderUntilItCloses) {
  File first(folder / "lock", File::Mode::update);
  File second(folder / "lock", File::Mode::update);
  EXPECT_TRUE(first.try_lock());
  EXPECT_FALSE(second.try_lock());
  first.close();
  EXPECT_TRUE(second.try_lock());
}

TEST_F(Files, ReleasedBytesStayReadable) {
  const std::string text(20000, 'x');
  const MappedFile file(save("a", text));
  file.release(file.bytes().subspan(5000, 9000));
  EXPECT_EQ(as_text(file.bytes()), text);
}

}  // namespace
}  // namespace harken
