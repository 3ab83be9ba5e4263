// Python's pickle format, read as data. A pickle is a program that may call any function. Here a
// call only makes a note of its function and arguments, so nothing in a file can run.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace harken::checkpoint {

// Values name each other by their places in Pickle::values, and may form cycles.
struct Pickled {
  enum class Kind : uint8_t {
    other,
    integer,
    text,
    global,      // `text` is the name, without its module.
    list,        // Or a tuple or a set.
    dictionary,  // `items` are keys and values in turn.
    call,        // `items` are the function, its arguments as a list, and then any keys and values.
    persistent,  // `items` is what names an object outside the pickle.
  };

  Kind kind = Kind::other;
  int64_t integer = 0;
  std::string_view text;
  std::vector<uint32_t> items;
};

struct Pickle {
  std::vector<Pickled> values;
  uint32_t root = 0;
};

// Reads protocols 2 to 5, and borrows `bytes`. Throws ErrorCode::bad_model.
Pickle read_pickle(std::span<const std::byte> bytes, const std::string& source);

}  // namespace harken::checkpoint
