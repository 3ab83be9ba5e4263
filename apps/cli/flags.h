// A command's options. This keeps CLI11, which is slow to compile, to one file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "commands.h"
#include "foreign_flags.h"

namespace harken::cli {

struct HelpShown {};

// Long names also work with underscores. `names` is like "-m,--model"; any further long name is an
// alias. The help leaves out an option with no `help`.
class Flags {
 public:
  using Setter = std::function<void(const std::string&)>;

  // `usage` is what follows "harken".
  Flags(const std::string& usage, const std::string& about, const std::string& footer = {});
  ~Flags();

  void answer_foreign_flags(OwnAdvice advice);
  void heading(const std::string& title);
  // `set` runs once for each use, in the order in which the options were declared.
  void value(const std::string& names, const std::string& placeholder, const std::string& help,
             const Setter& set);
  void text(const std::string& names, const std::string& placeholder, const std::string& help,
            std::string& into);
  void count(const std::string& names, const std::string& help, int& into, int least, int most);
  // May be followed by True or False.
  void toggle(const std::string& names, const std::string& help,
              const std::function<void(bool)>& set);
  void toggle(const std::string& names, const std::string& help, bool& into);

  // Returns the arguments that are not options. Throws HelpShown after printing the help.
  std::vector<std::string> parse(Arguments arguments);
  void parse_options_only(Arguments arguments);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace harken::cli
