#include "checkpoint/stored_zip.h"

#include <minizip/unzip.h>

#include <array>
#include <memory>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"

namespace harken::checkpoint {
namespace {

struct Stream {
  std::span<const std::byte> bytes;
  uint64_t position = 0;
};

zlib_filefunc64_def reading(Stream& stream) {
  zlib_filefunc64_def calls{};
  calls.opaque = &stream;
  calls.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  calls.zread_file = [](void* opaque, void*, void* into, uLong size) {
    Stream& from = *static_cast<Stream*>(opaque);
    const auto count = std::min<uint64_t>(size, from.bytes.size() - from.position);
    std::ranges::copy(from.bytes.subspan(from.position, count), static_cast<std::byte*>(into));
    from.position += count;
    return static_cast<uLong>(count);
  };
  calls.ztell64_file = [](void* opaque, void*) -> ZPOS64_T {
    return static_cast<Stream*>(opaque)->position;
  };
  calls.zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int origin) -> long {
    Stream& in = *static_cast<Stream*>(opaque);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += in.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += in.bytes.size();
    if (offset > in.bytes.size()) return -1;
    in.position = offset;
    return 0;
  };
  calls.zclose_file = calls.zerror_file = [](void*, void*) { return 0; };
  return calls;
}

}  // namespace

std::map<std::string, std::span<const std::byte>> stored_members(std::span<const std::byte> bytes,
                                                                 const std::string& source) {
  const auto check = [&](bool sound) {
    if (!sound)
      bad_model("{} is a truncated or damaged PyTorch checkpoint; download or copy it again",
                source);
  };
  Stream stream{bytes};
  zlib_filefunc64_def calls = reading(stream);
  const std::unique_ptr<void, decltype(&unzClose)> zip(unzOpen2_64("", &calls), unzClose);
  check(zip != nullptr);
  std::map<std::string, std::span<const std::byte>> members;
  size_t count = 0;
  for (int status = unzGoToFirstFile(zip.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip.get())) {
    if (++count > model_limits::tensors)
      bad_model("{} has more than {} tensors", source, model_limits::tensors);
    unz_file_info64 info{};
    std::array<char, model_limits::name_bytes + 1> name{};
    check(status == UNZ_OK &&
          unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size() - 1, nullptr, 0,
                                  nullptr, 0) == UNZ_OK);
    if (info.compression_method != 0) continue;
    check(unzOpenCurrentFile2(zip.get(), nullptr, nullptr, 1) == UNZ_OK);
    const uint64_t start = unzGetCurrentFileZStreamPos64(zip.get());
    unzCloseCurrentFile(zip.get());
    check(start <= bytes.size() && info.compressed_size <= bytes.size() - start);
    members[name.data()] = bytes.subspan(start, info.compressed_size);
  }
  return members;
}

}  // namespace harken::checkpoint
