// Every option's name, type, range and help. The command, the server and Python read their options
// through these tables, and the engine checks those of every caller against them.
#pragma once

#include <cmath>
#include <string_view>
#include <variant>

#include "harken/live.h"
#include "harken/options.h"
#include "harken/output.h"

namespace harken::options {

// Both long types are here because uint64_t and size_t are one or the other, by platform.
using Field = std::variant<bool*, int*, unsigned long*, unsigned long long*, double*,
                           std::optional<int>*, std::optional<double>*, std::vector<double>*,
                           std::vector<int>*, std::string*, Task*, Weights*>;

// How a value is written, where its type does not say.
enum class Form { plain, time, size, language };

struct Option {
  std::string_view name;  // Python's keyword and the server's field; with dashes, the flag.
  Field field;
  double least = -INFINITY;
  double most = INFINITY;  // Of a number, of each in a list, or of a text's bytes.
  Form form = Form::plain;
  std::vector<std::string_view> choices;  // In the order of the enumeration.
  std::string_view heading;               // In the command's help.
  std::string_view help;                  // Of a switch, what leaving its default does.
  bool changes_transcript = true;
  bool for_programs = false;  // Neither a flag nor a server's client may set it.
  size_t most_items = 0;      // Of a list.
};

using Table = std::vector<Option>;

// The rows point into `options`.
Table table(TranscribeOptions& options);
Table table(LiveOptions& options);
Table table(EngineOptions& options);
Table table(OutputOptions& options);
Option find(const Table& rows, std::string_view name);

// Stores a value as a user typed it; see option_values.h. "None" empties a field that can be empty.
void set(const Option& option, const std::string& typed);
// The value as a recipe holds it.
std::string spelled(const Option& option);

// The short spellings of the speakers' options, which every reader shares. `diarize` is voices,
// channels or none, and `speakers` is a number or MIN-MAX.
void set_diarize(TranscribeOptions& options, std::string_view typed);
void set_speakers(TranscribeOptions& options, std::string_view typed);
inline constexpr size_t max_speaker_name_bytes = 100;
inline constexpr size_t max_speaker_sample_bytes = 100'000'000;

// Throws for what no model would take.
void check(TranscribeOptions options);
void check(LiveOptions options);
void check(EngineOptions options);
void check(OutputOptions options);

// `live`, with the values of the options that it shares with `recording`.
LiveOptions for_live(TranscribeOptions recording, LiveOptions live);
// The other way round.
TranscribeOptions for_recording(LiveOptions live);

// These spell out all but the model that decides the words, and one output file's bytes. Journals
// hold their fingerprints, so a change of spelling makes every user's finished work look stale.
std::string recipe(Weights weights, TranscribeOptions options);
std::string recipe(Weights weights, TranscribeOptions options, Format format,
                   const OutputOptions& output);

}  // namespace harken::options
