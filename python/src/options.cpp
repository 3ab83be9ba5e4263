#include "options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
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

}  // namespace

void take_keywords(const nb::dict& given, const options::Table& rows) {
  for (const auto& keyword : given) {
    const auto name = nb::cast<std::string>(keyword.first);
    const nb::handle value = keyword.second;
    const auto option = std::ranges::find(rows, name, &options::Option::name);
    if (option == rows.end()) {
      std::vector<std::string_view> names(rows.size());
      std::ranges::transform(rows, names.begin(), &options::Option::name);
      throw nb::type_error(
          fmt::format("there is no option '{}'; there are {}", name, fmt::join(names, ", "))
              .c_str());
    }
    const auto take_into = [&](auto* field) { return take(*option, value, *field); };
    if (!std::visit(take_into, option->field) && !value.is_none()) {
      throw nb::type_error(
          fmt::format("{} cannot be {:.80}", name, nb::repr(value).c_str()).c_str());
    }
  }
}

}  // namespace harken::python
