#include "archive/sources.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "base/paths.h"

namespace harken::archive {
namespace {

using namespace std::string_view_literals;

bool has_media_extension(const fs::path& path) {
  constexpr std::string_view known =
      ".3g2 .3ga .3gp .aac .ac3 .aif .aifc .aiff .alac .amr .ape .asf .al .alaw .ul .ulaw .g722 "
      ".g729 .sln .ds2 .silk .msv .dvf .au .avi .awb .caf .dss .dts "
      ".eac3 .f4v .flac .flv .gsm .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg "
      ".mpga .mxf .oga .ogg .ogv .opus .ra .rf64 .rm .sph .spx .tta .vob .voc .w64 .wav .wave "
      ".weba "
      ".webm .wma .wmv .wv ";
  const std::string extension = base::lower_case(base::path_text(path.extension()));
  return !extension.empty() && known.find(extension + ' ') != known.npos;
}

bool is_mpeg_audio(std::string_view head) {
  const auto byte = [head](size_t at) { return static_cast<unsigned char>(head[at]); };
  // FF FE would be layer I, which nobody uses, and is the byte-order mark of UTF-16 text.
  return byte(0) == 0xFF && byte(1) >= 0xE2 && byte(1) < 0xFE;
}

// Recognises recordings with a wrong extension or none, and transport streams, whose ".ts" and
// ".mts" are also TypeScript's.
bool has_media_signature(const fs::path& path) {
  std::array<char, 400> block{};
  std::ifstream(path, std::ios::binary).read(block.data(), block.size());
  const std::string_view head(block.data(), block.size());
  const auto at = [head](size_t offset, auto... marks) {
    return (head.substr(offset).starts_with(marks) || ...);
  };
  if (at(4, "ftyp")) return !at(8, "hei", "hev", "mif1", "msf1", "avi", "crx ");  // Photos.
  return at(0, "fLaC", "OggS", "ID3\2", "ID3\3", "ID3\4", "#!AMR", "caff\0"sv, ".snd") ||
         at(0, "\x1A\x45\xDF\xA3", "\x30\x26\xB2\x75") ||  // Matroska, ASF
         (at(0, "RIFF", "RF64", "FORM") && at(8, "WAVE", "AVI ", "AIFF", "AIFC")) ||
         (at(0, "G") && at(188, "G") && at(376, "G")) ||
         (at(4, "G") && at(196, "G") && at(388, "G")) || is_mpeg_audio(head);
}

using SharedFolders = std::shared_ptr<const Source::Folders>;

class Finder {
 public:
  Finder(const std::optional<fs::path>& output, const RunObserver& observer)
      : output_(output), observer_(observer) {
    sources_.root.output = output.value_or(fs::path());
  }

  void add(const fs::path& path, bool under_own_name) {
    guarded(path, [&] {
      if (path == "-") return keep({share({.output = output_.value_or(fs::path())})});
      const fs::file_status status = fs::status(path);
      if (!fs::exists(status)) return fail(path, missing_reason(base::path_text(path)));
      if (fs::is_directory(status)) return add_folder(path, under_own_name);
      const fs::path folder = path.parent_path();
      // A pipe such as /dev/fd/63 has no folder worth writing to.
      const fs::path beside = fs::is_regular_file(status) ? folder : fs::path();
      add_file(path, share({folder, base::real_path(or_here(folder)), output_.value_or(beside)}));
    });
  }

  Sources take() { return std::move(sources_); }

 private:
  static std::string missing_reason(const std::string& input) {
    if (input.find("://") == input.npos) return "no such file or folder";
    return "Harken reads files, not addresses; download it first, or pipe it to 'harken -'";
  }

  template <typename Work>
  void guarded(const fs::path& path, Work work) {
    try {
      work();
    } catch (const fs::filesystem_error& error) {
      fail(path, error.code().message());
    }
  }

  void fail(const fs::path& path, const std::string& reason) {
    if (!observer_.on_result) return;
    const std::string name = base::path_text(path);
    observer_.on_result(
        {.name = name, .status = Result::Status::failed, .error = name + ": " + reason});
  }

  SharedFolders share(Source::Folders folders) {
    if (!last_ || *last_ != folders) last_ = std::make_shared<Source::Folders>(std::move(folders));
    return last_;
  }

  void keep(Source source) {
    if (seen_.insert(source.location().native()).second)
      sources_.found.push_back(std::move(source));
  }

  void add_file(const fs::path& path, SharedFolders folders) {
    Source source{std::move(folders), path.filename().native()};
    if (fs::is_regular_file(path)) {
      source.bytes = fs::file_size(path);
      source.is_stream = false;
    }
    keep(std::move(source));
  }

  void add_folder(const fs::path& folder, bool under_own_name) {
    const fs::path real = base::real_path(folder);
    const fs::path mirror = !output_         ? folder
                            : under_own_name ? *output_ / real.filename()
                                             : *output_;
    if (output_ && !under_own_name) sources_.root = {folder, real, mirror, 1};
    if (walk(folder, real, mirror, output_ ? 1 : 0) == 0)
      fail(folder, "no audio or video files in this folder");
  }

  // Hidden entries and links to folders are passed over. Returns how many recordings it met.
  size_t walk(const fs::path& folder, const fs::path& real, const fs::path& mirror, int mirrored) {
    stop_if(observer_.cancel);
    std::vector<fs::path::string_type> names;
    for (const auto& entry : fs::directory_iterator(folder))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    const SharedFolders folders = share({folder, real, mirror, mirrored});
    size_t count = 0;
    for (const auto& name : names) {
      const fs::path path = folder / name;
      if (base::path_text(name).starts_with('.')) continue;
      guarded(path, [&] {
        const fs::file_status status = fs::status(path);
        if (fs::is_directory(status) && !fs::is_symlink(path)) {
          count += walk(path, real / name, mirror / name, mirrored + 1);
        } else if (fs::is_regular_file(status) &&
                   (has_media_extension(path) || has_media_signature(path))) {
          add_file(path, folders);
          ++count;
        } else if (!fs::exists(status) && has_media_extension(path)) {
          fail(path, "the link leads nowhere");
        } else {
          ++sources_.ignored;
        }
      });
    }
    return count;
  }

  const std::optional<fs::path>& output_;
  const RunObserver& observer_;
  Sources sources_;
  SharedFolders last_;
  std::set<fs::path::string_type> seen_;
};

void make_mirror(const fs::path& output, const fs::path& real, int mirrored) {
  if (std::error_code ignored; mirrored == 0 || fs::is_directory(or_here(output), ignored)) {
    return base::make_folders(or_here(output));
  }
  const auto parent = [](const fs::path& path) {
    return (path.has_filename() ? path : path.parent_path()).parent_path();
  };
  make_mirror(parent(output), parent(real), mirrored - 1);
  base::make_folder(output, mirrored == 1 ? readers_from(real, output) : base::Readers::of(real));
}

}  // namespace

void Source::make_output_folder() const {
  make_mirror(folders->output, folders->real, folders->mirrored);
}

void Sources::make_output_root() const { make_mirror(root.output, root.real, root.mirrored); }

Sources find_sources(const std::vector<fs::path>& inputs, const std::optional<fs::path>& output,
                     const RunObserver& observer) {
  const auto folders = std::ranges::count_if(inputs, [](const fs::path& input) {
    std::error_code ignored;
    return fs::is_directory(input, ignored);
  });
  Finder finder(output, observer);
  for (const fs::path& input : inputs) finder.add(input, folders > 1);
  return finder.take();
}

std::vector<fs::path> find_recordings(const fs::path& folder, const RunObserver& observer) {
  const Sources sources = find_sources({folder}, std::nullopt, observer);
  std::vector<fs::path> paths(sources.found.size());
  std::ranges::transform(sources.found, paths.begin(), &Source::path);
  return paths;
}

}  // namespace harken::archive
