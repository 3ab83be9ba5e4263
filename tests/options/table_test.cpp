// Each row of the tables, through each reader. A new row is covered without an edit here.
// tests/python/test_module.py does the same for Python.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "cli/settings.h"
#include "harken/option_table.h"
#include "server/audio_form.h"
#include "server/realtime_settings.h"

namespace harken::options {
namespace {

// A valid value that is not the default.
std::string unusual(const Option& option) {
  if (option.form == Form::language) return "de";
  if (!option.choices.empty()) return std::string(option.choices.back());
  if (std::holds_alternative<std::string*>(option.field)) return "Ada";
  if (std::holds_alternative<std::vector<double>*>(option.field)) return "0.25,1.5";
  if (std::holds_alternative<std::vector<int>*>(option.field)) return "-1,13";
  if (const auto* on = std::get_if<bool*>(&option.field)) return **on ? "false" : "true";
  const double number = std::isinf(option.most) ? 7 : option.most;
  return fmt::format("{}", fmt::format("{}", number) == spelled(option) ? option.least : number);
}

TranscribeOptions from_command(std::string name, const std::string& typed) {
  std::ranges::replace(name, '_', '-');
  return cli::parse_settings(std::vector<std::string>{"a.wav", "--" + name, typed}).transcribe;
}

TranscribeOptions from_form(const std::string& name, const std::string& typed) {
  // The default format has no place for speakers.
  return server::parse_audio_form({{name, typed}, {"response_format", "verbose_json"}}, {})
      .job.options;
}

LiveOptions from_session(const std::string& name, const server::Json& value) {
  server::RealtimeSettings settings{.live = {}};
  settings.update({{"input_audio_transcription", server::Json::object({{name, value}})}});
  return settings.live;
}

template <class Options>
std::string value_in(Options options, std::string_view name) {
  return spelled(find(table(options), name));
}

// Calls `test` with each row's name, an unusual value, and options that hold just that.
template <class Options, class Test>
void for_each_row(Test test) {
  Options defaults;
  for (const Option& option : table(defaults)) {
    SCOPED_TRACE(std::string(option.name));
    Options changed;
    set(find(table(changed), option.name), unusual(option));
    ASSERT_NE(value_in(changed, option.name), spelled(option));
    EXPECT_NO_THROW(check(changed));
    test(option, std::string(option.name), changed);
  }
}

TEST(Table, EveryRowReachesTheCommandAndTheForm) {
  for_each_row<TranscribeOptions>(
      [](const Option& option, const std::string& name, const auto& changed) {
        const std::string typed = unusual(option);
        if (option.for_programs) {
          EXPECT_THROW(from_command(name, typed), Error);
          EXPECT_EQ(value_in(from_form(name, typed), name), spelled(option));
        } else {
          EXPECT_EQ(value_in(from_command(name, typed), name), value_in(changed, name));
          EXPECT_EQ(value_in(from_form(name, typed), name), value_in(changed, name));
        }
      });
}

TEST(Table, EveryLiveRowReachesARealtimeSession) {
  for_each_row<LiveOptions>([](const Option& option, const std::string& name, const auto& changed) {
    EXPECT_EQ(value_in(from_session(name, unusual(option)), name),
              option.for_programs ? spelled(option) : value_in(changed, name));
  });
  EXPECT_EQ(from_session("beam_size", 2).search.beam_size, 2);
  EXPECT_EQ(from_session("temperature", {0, 0.5}).search.temperatures, (std::vector{0.0, 0.5}));
  EXPECT_THROW(from_session("prompt", 5), server::HttpError);
}

TEST(Table, EveryReaderRefusesANumberPastItsRange) {
  TranscribeOptions defaults;
  for (const Option& option : table(defaults)) {
    if (std::isinf(option.most) || std::holds_alternative<std::string*>(option.field)) continue;
    const std::string name(option.name);
    const std::string typed = fmt::format("{}", option.most + 1);
    EXPECT_THROW(check(from_command(name, typed)), Error) << name;
    if (!option.for_programs) {
      EXPECT_ANY_THROW(check(from_form(name, typed))) << name;
    }

    TranscribeOptions stored;
    Option unchecked = find(table(stored), name);
    unchecked.most = INFINITY;
    set(unchecked, typed);
    EXPECT_THROW(check(stored), Error) << name;
  }
}

TEST(Table, ADecimalCommaIsNoLadderOfTemperatures) {
  EXPECT_THROW(from_command("temperature", "0,2"), Error);
  EXPECT_EQ(from_command("temperature", "0,1").search.temperatures, (std::vector{0.0, 1.0}));
  for (const char* typed : {"0,1", "0,2", "1,0"})
    EXPECT_THROW(from_form("temperature", typed), server::HttpError);
  EXPECT_EQ(from_form("temperature", "0,0.5").search.temperatures, (std::vector{0.0, 0.5}));
  EXPECT_EQ(from_session("temperature", {0, 2}).search.temperatures, (std::vector{0.0, 2.0}));
}

TEST(Table, ASessionTakesHotwordsAsAList) {
  EXPECT_EQ(from_session("hotwords", server::Json::array({"Ada", "Bo"})).hotwords, "Ada, Bo");
}

TEST(Table, AListOfLanguagesIsCheckedAndHasOneSpelling) {
  EXPECT_EQ(from_command("language", "English, de,en").language, "de,en");
  EXPECT_EQ(from_session("languages", server::Json::array({"en", "de-AT"})).language, "de,en");
  EXPECT_THROW(from_session("languages", server::Json::array({"en", "xx"})), server::HttpError);
}

TEST(Table, AFormsTemperatureOfZeroLeavesFallbackOn) {
  EXPECT_EQ(from_form("temperature", "0").search.temperatures, SearchOptions().temperatures);
  EXPECT_EQ(from_form("temperature", "0.5").search.temperatures, std::vector{0.5});
}

TEST(Recipe, ChangesWithEveryRowThatChangesATranscript) {
  for_each_row<TranscribeOptions>([](const Option& option, const std::string&,
                                     const auto& changed) {
    EXPECT_EQ(recipe(Weights::f16, changed) != recipe(Weights::f16, {}), option.changes_transcript);
  });
}

TEST(Recipe, IsSpelledAsStoredJournalsHaveIt) {
  const std::string usual =
      " 0\n 0 \"\" \"\" false\ntrue 0.5 false true 0 none none false\n"
      "5 1 5 none 2.4 -1 0.6 0 true 0 0.2 0.4 0.6 0.8 1";
  EXPECT_EQ(recipe(Weights::automatic, {}), usual);
  EXPECT_EQ(recipe(Weights::automatic, {.word_timestamps = true}, Format::txt, {}), usual);
  EXPECT_EQ(recipe(Weights::automatic, {}, Format::srt, {}), usual + "\n42 2 0 7 false");
  EXPECT_EQ(recipe(Weights::int8, {.language = "de",
                                   .task = Task::translate,
                                   .search = {.length_penalty = 0.5, .temperatures = {0.3}},
                                   .prompt = "a \"b\"",
                                   .hotwords = "c",
                                   .start = 1.5,
                                   .end = 90,
                                   .track = 2,
                                   .channel = 1}),
            " 3\nde 1 \"a \\\"b\\\"\" \"c\" false\ntrue 0.5 false true 1.5 90 2 false\n"
            "5 1 5 0.5 2.4 -1 0.6 0 true 0.3\nchannel 1");
}

}  // namespace
}  // namespace harken::options
