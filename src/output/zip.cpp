#include "output/zip.h"

#include <minizip/zip.h>

#include <new>
#include <utility>

namespace harken::output {
namespace {

// With no file behind it, only memory can fail.
void check(int status) {
  if (status != ZIP_OK) throw std::bad_alloc();
}

}  // namespace

Zip::Zip() {
  zlib_filefunc64_def memory{
      .zopen64_file = [](voidpf zip, const void*, int) { return zip; },
      .zwrite_file = [](voidpf, voidpf stream, const void* data, uLong size) -> uLong {
        Zip& zip = *static_cast<Zip*>(stream);
        try {
          zip.bytes_.replace(zip.position_, size, static_cast<const char*>(data), size);
        } catch (const std::bad_alloc&) {
          return 0;
        }
        zip.position_ += size;
        return size;
      },
      .ztell64_file = [](voidpf, voidpf stream) -> ZPOS64_T {
        return static_cast<Zip*>(stream)->position_;
      },
      .zseek64_file = [](voidpf, voidpf stream, ZPOS64_T offset, int origin) -> long {
        Zip& zip = *static_cast<Zip*>(stream);
        const size_t from = origin == ZLIB_FILEFUNC_SEEK_END ? zip.bytes_.size() : zip.position_;
        zip.position_ = (origin == ZLIB_FILEFUNC_SEEK_SET ? 0 : from) + offset;
        return 0;
      },
      .zclose_file = [](voidpf, voidpf) { return 0; },
      .zerror_file = [](voidpf, voidpf) { return 0; },
      .opaque = this};
  file_ = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &memory);
  if (file_ == nullptr) throw std::bad_alloc();
}

Zip::~Zip() {
  if (file_ != nullptr) zipClose(file_, nullptr);
}

void Zip::begin(const char* name) {
  const zip_fileinfo undated{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  check(zipOpenNewFileInZip(file_, name, &undated, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                            Z_DEFAULT_COMPRESSION));
}

void Zip::write(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
  check(zipWriteInFileInZip(file_, bytes.data(), static_cast<unsigned>(bytes.size())));
}

std::string Zip::finish() {
  check(zipClose(std::exchange(file_, nullptr), nullptr));
  return std::move(bytes_);
}

}  // namespace harken::output
