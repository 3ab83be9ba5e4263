#include "options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace harken::python {
namespace {

// False for a value of the wrong type.
template <class T>
bool take(const options::Option& option, nb::handle value, T& field) {
  if constexpr (std::is_enum_v<T>) {
    std::string word;
    if (!nb::try_cast(value, word)) return false;
    const auto found = std::ranges::find(option.choices, word);
    if (found == option.choices.end()) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} is one of {}, not '{:.80}'", option.name,
                              fmt::join(option.choices, ", "), word));
    }
    field = static_cast<T>(found - option.choices.begin());
    return true;
  } else if constexpr (std::is_same_v<T, bool>) {
    int number = 0;
    if (nb::try_cast(value, field)) return true;
    if (!nb::try_cast(value, number)) return false;
    field = number != 0;
    return true;
  } else {
    return nb::try_cast(value, field);
  }
}

[[noreturn]] void refuse_type(const std::string& name, nb::handle value) {
  throw nb::type_error(fmt::format("{} cannot be {:.80}", name, nb::repr(value).c_str()).c_str());
}

// `others` are the names that the caller reads itself.
void take_keywords(const nb::dict& given, const options::Table& rows,
                   const std::vector<std::string_view>& others) {
  for (const auto& keyword : given) {
    const auto name = nb::cast<std::string>(keyword.first);
    if (std::ranges::count(others, name) > 0) continue;
    const nb::handle value = keyword.second;
    const auto option = std::ranges::find(rows, name, &options::Option::name);
    if (option == rows.end()) {
      std::vector<std::string_view> names = others;
      std::ranges::transform(rows, std::back_inserter(names), &options::Option::name);
      throw nb::type_error(
          fmt::format("there is no option '{}'; there are {}", name, fmt::join(names, ", "))
              .c_str());
    }
    const auto take_into = [&](auto* field) { return take(*option, value, *field); };
    if (!std::visit(take_into, option->field) && !value.is_none()) refuse_type(name, value);
  }
}

template <class T>
std::optional<T> keyword(const nb::dict& given, const char* name) {
  std::optional<T> value;
  if (given.contains(name) && !nb::try_cast(given[name], value)) refuse_type(name, given[name]);
  return value;
}

}  // namespace

void take_keywords(const nb::dict& given, const options::Table& rows) {
  take_keywords(given, rows, {});
}

template <>
TranscribeOptions from_keywords(const nb::dict& given) {
  TranscribeOptions result;
  take_keywords(given, options::table(result), {"diarize", "speakers", "known_speakers"});
  if (const auto how = keyword<std::string>(given, "diarize")) options::set_diarize(result, *how);
  if (const auto count = keyword<std::string>(given, "speakers"))
    options::set_speakers(result, *count);
  using Samples = std::vector<std::pair<std::string, nb::bytes>>;
  for (const auto& [name, bytes] : keyword<Samples>(given, "known_speakers").value_or(Samples())) {
    result.known_speakers.push_back(
        {name, std::make_shared<const std::string>(bytes.c_str(), bytes.size())});
  }
  return result;
}

}  // namespace harken::python
