#include "checkpoint/pytorch.h"

#include <set>

#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"
#include "checkpoint/pickle.h"
#include "checkpoint/stored_zip.h"

namespace harken::checkpoint {
namespace {

using Kind = Pickled::Kind;

constexpr std::string_view pickle_name = "/data.pkl";
constexpr int deepest = 4;  // Of dictionaries within dictionaries.

class Reader {
 public:
  Reader(std::span<const std::byte> bytes, const std::string& source)
      : source_(source), members_(stored_members(bytes, source)) {
    const auto found = std::ranges::find_if(
        members_, [](const auto& member) { return member.first.ends_with(pickle_name); });
    if (found == members_.end())
      bad_model("{} is a ZIP archive, and not as torch.save writes one; unpack it", source);
    folder_ = found->first.substr(0, found->first.size() - pickle_name.size());
    if (const auto order = members_.find(folder_ + "/byteorder");
        order != members_.end() && base::as_text(order->second) == "big") {
      bad_model("{} was saved on a big-endian machine; save it again as safetensors", source);
    }
    pickle_ = read_pickle(found->second, source);
  }

  PytorchFile read() {
    std::vector<std::pair<std::string, uint32_t>> level{{"", pickle_.root}};
    std::set<uint32_t> seen;
    for (int depth = 0; depth < deepest; ++depth) {
      for (const auto& [prefix, place] : std::exchange(level, {})) {
        if (seen.insert(place).second) read_dictionary(prefix, pickle_.values[place], level);
      }
    }
    if (file_.tensors.empty())
      bad_model("{} holds no dictionary of tensors; save the model's state_dict()", source_);
    return std::move(file_);
  }

 private:
  void read_dictionary(const std::string& prefix, const Pickled& dictionary,
                       std::vector<std::pair<std::string, uint32_t>>& deeper) {
    const bool ordered = calls(dictionary, "OrderedDict");
    if (!ordered && dictionary.kind != Kind::dictionary) return;
    const std::vector<uint32_t>& items = dictionary.items;
    for (size_t i = ordered ? 2 : 0; i + 1 < items.size(); i += 2) {
      const Pickled &key = pickle_.values[items[i]], &value = pickle_.values[items[i + 1]];
      if (key.kind != Kind::text || prefix.size() + key.text.size() > model_limits::name_bytes)
        continue;
      if (++entries_ > model_limits::tensors)
        bad_model("{} has more than {} tensors", source_, model_limits::tensors);
      const std::string name = prefix + std::string(key.text);
      const Pickled& inner = calls(value, "_rebuild_parameter") ? item(item(value, 1), 0) : value;
      if (calls(inner, "_rebuild_tensor_v2")) {
        read_tensor(name, item(inner, 1));
      } else if (value.kind == Kind::integer) {
        file_.integers[name] = value.integer;
      } else {
        deeper.emplace_back(name + '.', items[i + 1]);
      }
    }
  }

  // The arguments are a storage, an offset, the sizes and the strides. A storage is named by
  // "storage", its type and its member's name.
  void read_tensor(const std::string& name, const Pickled& arguments) {
    const Pickled& storage = item(item(arguments, 0), 0);
    const std::string_view type = item(storage, 1).text;
    if (type != "FloatStorage" && type != "HalfStorage" && type != "BFloat16Storage") return;
    const int64_t element = type == "FloatStorage" ? 4 : 2;
    TensorView view{.type = element == 4            ? "F32"
                            : type == "HalfStorage" ? "F16"
                                                    : "BF16",
                    .shape = sizes(item(arguments, 2)),
                    .strides = sizes(item(arguments, 3))};
    const auto member =
        members_.find(fmt::format("{}/data/{:.100}", folder_, item(storage, 2).text));
    check(member != members_.end() && view.shape.size() == view.strides.size());
    if (std::ranges::count(view.shape, 0) > 0) return;

    const int64_t room = std::ssize(member->second) / element, first = size(item(arguments, 1));
    int64_t count = 1, last = first;
    bool dense = true;
    for (size_t axis = view.shape.size(); axis-- > 0;) {
      const int64_t length = view.shape[axis], stride = view.strides[axis];
      dense = dense && (length == 1 || stride == count);
      check(length <= room / count && (stride == 0 || length - 1 <= (room - last) / stride));
      count *= length;
      last += (length - 1) * stride;
    }
    check(last < room);
    if (dense) view.strides.clear();
    view.bytes = member->second.subspan(first * element, (last - first + 1) * element);
    file_.tensors[name] = std::move(view);
  }

  [[nodiscard]] bool calls(const Pickled& value, std::string_view function) const {
    return value.kind == Kind::call && item(value, 0).kind == Kind::global &&
           item(value, 0).text == function;
  }

  [[nodiscard]] const Pickled& item(const Pickled& value, size_t index) const {
    check(index < value.items.size());
    return pickle_.values[value.items[index]];
  }

  [[nodiscard]] int64_t size(const Pickled& value) const {
    check(value.kind == Kind::integer && value.integer >= 0);
    return value.integer;
  }

  [[nodiscard]] std::vector<int64_t> sizes(const Pickled& list) const {
    check(list.items.size() <= model_limits::axes);
    std::vector<int64_t> all(list.items.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = size(item(list, i));
    return all;
  }

  void check(bool sound) const {
    if (!sound) bad_model("{} is damaged: a tensor does not fit the bytes that it names", source_);
  }

  const std::string& source_;
  std::map<std::string, std::span<const std::byte>> members_;
  std::string folder_;
  Pickle pickle_;
  size_t entries_ = 0;
  PytorchFile file_;
};

}  // namespace

bool is_pytorch(std::span<const std::byte> bytes) {
  return base::as_text(bytes).starts_with("PK\3\4");
}

PytorchFile read_pytorch(std::span<const std::byte> bytes, const std::string& source) {
  return Reader(bytes, source).read();
}

}  // namespace harken::checkpoint
