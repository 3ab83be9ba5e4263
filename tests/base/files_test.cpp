#include "base/files.h"

#include "whisper/fixture.h"

namespace harken {
namespace {

using Files = whisper::InFolder;

TEST_F(Files, AnAtomicFileAppearsOnlyOnCommit) {
  save("a", "old");
  {
    base::AtomicFile abandoned(folder / "a");
    abandoned.write_at(0, std::as_bytes(std::span("new")));
    EXPECT_EQ(load("a"), "old");
  }
  EXPECT_EQ(load("a"), "old");
  base::write_atomically(folder / "a", "new");
  EXPECT_EQ(load("a"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

TEST_F(Files, ErrorsNameTheFileThatWasAskedFor) {
  EXPECT_TRUE(whisper::refuses([&] { base::write_atomically(folder / "no" / "out.txt", ""); },
                               "out.txt", ErrorCode::io));
  EXPECT_TRUE(whisper::refuses([&] { const base::MappedFile file(folder / "absent"); }, "absent",
                               ErrorCode::io));
}

TEST_F(Files, ALockHasOneHolderUntilItCloses) {
  base::File first(folder / "lock", base::File::Mode::update);
  base::File second(folder / "lock", base::File::Mode::update);
  EXPECT_TRUE(first.try_lock());
  EXPECT_FALSE(second.try_lock());
  first.close();
  EXPECT_TRUE(second.try_lock());
}

TEST_F(Files, ReleasedBytesStayReadable) {
  const std::string text(20000, 'x');
  const base::MappedFile file(save("a", text));
  file.release(file.bytes().subspan(5000, 9000));
  EXPECT_EQ(base::as_text(file.bytes()), text);
}

}  // namespace
}  // namespace harken
