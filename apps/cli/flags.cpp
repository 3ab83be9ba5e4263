#include "flags.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "harken/error.h"
#include "harken/output.h"
#include "paths.h"
#include "terminal.h"
#include "values.h"

namespace harken::cli {
namespace {

constexpr size_t help_indent = 30;

class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) {
    column_width(help_indent);
  }

  std::string make_help(const CLI::App* app, std::string, CLI::AppFormatMode) const override {
    std::string text = app->get_description() + "\n\nUsage: harken " + usage_ + '\n';
    for (const std::string& group : app->get_groups()) {
      if (group.empty()) continue;
      const auto member = [&](const CLI::Option* option) { return option->get_group() == group; };
      text += make_group(group, false, app->get_options(member));
    }
    return app->get_footer().empty() ? text : text + '\n' + app->get_footer() + '\n';
  }

 private:
  std::string usage_;
};

// Anything glued to -o is more likely another tool's flag than a path. Switches may come first, as
// in -qosrt.
void refuse_glued_output(const std::string& word) {
  if (word.starts_with("--")) return;
  const std::string letters = word.substr(std::min(word.find_first_not_of("-q"), word.size()));
  if (!letters.starts_with('o') || letters.size() == 1) return;
  std::string ours = "-o, a space and the path";
  for (const Format format : all_formats()) {
    if (base::lower_case(letters.substr(1)) == format_name(format))
      ours = fmt::format("-f {}", format_name(format));
  }
  usage_error(fmt::format("unknown option {}; write {}", word, ours));
}

bool is_truth_value(std::string_view typed) {
  return base::folded(typed) == "true" || base::folded(typed) == "false";
}

}  // namespace

struct Flags::State {
  CLI::App app;
  std::string heading = "Options";
  OwnAdvice own_advice = nullptr;

  void finish(CLI::Option* option) const {
    option->group(option->get_description().empty() ? "" : heading);
  }

  [[nodiscard]] const CLI::Option* find(const std::string& name) const {
    return app.get_option_no_throw(name);
  }

  // CLI11 takes the "False" of "--flag False" for an input, and splits inputs like "[a,b]". So
  // inputs are set aside here, and it sees only options.
  std::vector<std::string> separate(Arguments arguments, std::vector<std::string>& inputs) const {
    std::vector<std::string> options;
    for (auto next = arguments.begin(); next != arguments.end();) {
      const std::string& typed = *next++;
      std::string word = typed.starts_with('-') ? trimmed(typed) : typed;
      // In "-qm tiny", the next word is the value of -m.
      if (word.size() == 3 && word.starts_with("-q") && find("-q") && find({'-', word[2]})) {
        options.emplace_back("-q");
        word.erase(1, 1);
      }
      if (word == "--") {
        inputs.insert(inputs.end(), next, arguments.end());
        break;
      }
      const size_t equals = word.starts_with("--") ? word.find('=') : word.npos;
      std::string name = word.substr(0, equals);
      if (word.starts_with("--")) {
        name = base::lower_case(name);
        std::ranges::replace(name, '_', '-');
      }
      const CLI::Option* option = word.starts_with('-') ? find(name) : nullptr;

      if (word.size() < 2 || word[0] != '-' || (!option && is_taken(base::text_path(word)))) {
        inputs.push_back(word);
      } else if (!option) {
        if (find("-m") || find("-o"))
          refuse_foreign_flag(
              word, [this](const std::string& ours) { return find(ours) != nullptr; }, own_advice);
        if (find("-o")) refuse_glued_output(word);
        options.push_back(word);
      } else if (option->get_expected_min() > 0) {
        if (equals == word.npos && next == arguments.end()) usage_error(name + " needs a value");
        options.push_back(name);
        options.push_back(equals == word.npos ? *next++ : word.substr(equals + 1));
      } else if (equals != word.npos) {
        options.push_back(name + word.substr(equals));
      } else if (next != arguments.end() && name.starts_with("--") && is_truth_value(*next)) {
        options.push_back(name + "=" + trimmed(*next++));
      } else {
        options.push_back(name);
      }
    }
    return options;
  }
};

Flags::Flags(const std::string& usage, const std::string& about, const std::string& footer)
    : state_(std::make_unique<State>()) {
  state_->app.description(about)->footer(footer)->allow_extras();
  state_->app.formatter(std::make_shared<HelpFormatter>(usage));
  state_->app.set_help_flag("-h,--help", "Show this help")->group("");
}

Flags::~Flags() = default;

void Flags::answer_foreign_flags(OwnAdvice advice) { state_->own_advice = advice; }

void Flags::heading(const std::string& title) { state_->heading = title; }

void Flags::value(const std::string& names, const std::string& placeholder, const std::string& help,
                  const Setter& set) {
  const size_t start = names.find("--");
  const std::string name = names.substr(start, names.find(',', start) - start);
  const auto apply = [name, set](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) set(value);
    } catch (const Error& error) {
      usage_error(name + ": " + error.what());
    }
    return true;
  };
  state_->finish(state_->app.add_option(names, CLI::callback_t(apply), help)
                     ->type_name(placeholder)
                     ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll));
}

void Flags::text(const std::string& names, const std::string& placeholder, const std::string& help,
                 std::string& into) {
  value(names, placeholder, help, [&into](const std::string& typed) { into = typed; });
}

void Flags::count(const std::string& names, const std::string& help, int& into, int least,
                  int most) {
  value(names, "N", help, [&into, least, most](const std::string& typed) {
    into = static_cast<int>(parse_integer(typed, least, most));
  });
}

void Flags::toggle(const std::string& names, const std::string& help,
                   const std::function<void(bool)>& set) {
  state_->finish(state_->app.add_flag_function(names, [set](int64_t sum) { set(sum > 0); }, help));
}

void Flags::toggle(const std::string& names, const std::string& help, bool& into) {
  toggle(names, help, [&into](bool on) { into = on; });
}

std::vector<std::string> Flags::parse(Arguments arguments) {
  std::vector<std::string> inputs;
  std::vector<std::string> options = state_->separate(arguments, inputs);
  std::ranges::reverse(options);  // As CLI11 wants them.
  try {
    state_->app.parse(options);
  } catch (const CLI::CallForHelp&) {
    print(state_->app.help());
    throw HelpShown();
  } catch (const CLI::ParseError& error) {
    usage_error(error.what());
  }
  for (const std::string& unknown : state_->app.remaining()) {
    usage_error("unknown option " + unknown + "; --help lists the options");
  }
  return inputs;
}

void Flags::parse_options_only(Arguments arguments) {
  for (const std::string& extra : parse(arguments)) {
    usage_error("unexpected argument '" + extra + "'; --help shows the usage");
  }
}

}  // namespace harken::cli
