// The opcodes are those of Python's pickletools.
#include "checkpoint/pickle.h"

#include <cstring>
#include <map>

#include "base/files.h"
#include "checkpoint/bad_model.h"
#include "checkpoint/limits.h"

namespace harken::checkpoint {
namespace {

using Kind = Pickled::Kind;
using Items = std::vector<uint32_t>;

class Machine {
 public:
  Machine(std::string_view bytes, const std::string& source) : rest_(bytes), source_(source) {}

  Pickle run() {
    for (uint64_t code = number(1); code != '.'; code = number(1)) {
      if (!scalar(code) && !container(code) && !bookkeeping(code))
        bad_model("{} uses pickle's opcode {:#04x}, which torch.save does not write", source_,
                  code);
    }
    const uint32_t root = pop();
    return {std::move(values_), root};
  }

 private:
  bool scalar(uint64_t code) {
    const auto integer = [&](int64_t value) { return push({Kind::integer, value}); };
    const auto text = [&](int width) {
      return push({.kind = Kind::text, .text = take(number(width))});
    };
    const auto skip = [&](uint64_t count) { return push({.text = take(count)}); };
    switch (code) {
      case 'K':  // BININT1
        return integer(static_cast<int64_t>(number(1)));
      case 'M':  // BININT2
        return integer(static_cast<int64_t>(number(2)));
      case 'J':  // BININT
        return integer(static_cast<int32_t>(number(4)));
      case 0x8a: {  // LONG1. One that is negative or huge is no size.
        const uint64_t width = number(1);
        if (width == 0 || width > 7) return skip(width);
        const uint64_t value = number(width);
        return value >> ((8 * width) - 1) != 0 ? skip(0) : integer(static_cast<int64_t>(value));
      }
      case 'N':   // NONE
      case 0x88:  // NEWTRUE
      case 0x89:  // NEWFALSE
        return skip(0);
      case 'G':  // BINFLOAT
        return skip(8);
      case 'U':   // SHORT_BINSTRING
      case 'C':   // SHORT_BINBYTES
      case 0x8c:  // SHORT_BINUNICODE
        return text(1);
      case 'T':  // BINSTRING
      case 'B':  // BINBYTES
      case 'X':  // BINUNICODE
        return text(4);
      case 'c':  // GLOBAL
        line();
        return push({.kind = Kind::global, .text = line()});
      case 0x93:  // STACK_GLOBAL
        return push({.kind = Kind::global, .text = values_[pop(2)[1]].text});
      default:
        return false;
    }
  }

  bool container(uint64_t code) {
    const auto make = [&](Kind kind, Items items) {
      return push({.kind = kind, .items = std::move(items)});
    };
    const auto extend = [&](const Items& more) {
      Items& items = values_[top()].items;
      items.insert(items.end(), more.begin(), more.end());
      return true;
    };
    switch (code) {
      case '}':  // EMPTY_DICT
        return make(Kind::dictionary, {});
      case ']':   // EMPTY_LIST
      case ')':   // EMPTY_TUPLE
      case 0x8f:  // EMPTY_SET
        return make(Kind::list, {});
      case 0x85:  // TUPLE1
      case 0x86:
      case 0x87:
        return make(Kind::list, pop(code - 0x84));
      case 't':  // TUPLE
        return make(Kind::list, pop_to_mark());
      case 'a':  // APPEND
        return extend(pop(1));
      case 's':  // SETITEM
        return extend(pop(2));
      case 'e':   // APPENDS
      case 'u':   // SETITEMS
      case 0x90:  // ADDITEMS
        return extend(pop_to_mark());
      case 'R':   // REDUCE
      case 0x81:  // NEWOBJ
        return make(Kind::call, pop(2));
      case 'Q':  // BINPERSID
        return make(Kind::persistent, pop(1));
      default:
        return false;
    }
  }

  bool bookkeeping(uint64_t code) {
    if (code == 0x80 || code == 0x95) {  // PROTO, FRAME
      take(code == 0x80 ? 1 : 8);
    } else if (code == '(') {  // MARK
      marks_.push_back(stack_.size());
    } else if (code == 'b' || code == '0') {  // BUILD, POP
      pop();
    } else if (code == 'q' || code == 'r' || code == 0x94) {  // BINPUT, LONG_BINPUT, MEMOIZE
      const uint64_t place = code == 0x94 ? memo_.size() : number(code == 'q' ? 1 : 4);
      memo_[place] = top();
    } else if (code == 'h' || code == 'j') {  // BINGET, LONG_BINGET
      const auto found = memo_.find(number(code == 'h' ? 1 : 4));
      if (found == memo_.end()) refuse();
      stack_.push_back(found->second);
    } else {
      return false;
    }
    return true;
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint64_t number(uint64_t width) {
    uint64_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  bool push(Pickled value) {
    if (values_.size() == model_limits::pickled_values)
      bad_model("{} holds more than {} values", source_, model_limits::pickled_values);
    stack_.push_back(static_cast<uint32_t>(values_.size()));
    values_.push_back(std::move(value));
    return true;
  }

  [[nodiscard]] uint32_t top() const {
    if (stack_.empty()) refuse();
    return stack_.back();
  }

  uint32_t pop() { return pop(1)[0]; }

  Items pop(size_t count) {
    if (count > stack_.size()) refuse();
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) refuse();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  [[noreturn]] void refuse() const {
    bad_model("{} is damaged: its list of tensors cannot be read", source_);
  }

  std::string_view rest_;
  const std::string& source_;
  std::vector<Pickled> values_;
  Items stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, uint32_t> memo_;
};

}  // namespace

Pickle read_pickle(std::span<const std::byte> bytes, const std::string& source) {
  if (bytes.size() > model_limits::header_bytes) {
    bad_model("{} has a list of tensors of more than {} bytes", source, model_limits::header_bytes);
  }
  return Machine(base::as_text(bytes), source).run();
}

}  // namespace harken::checkpoint
