// The file that whisper.cpp's command writes for -oj and -ojf.
#pragma once

#include <string>

#include "harken/engine.h"
#include "server/whisper_cpp/passages.h"

namespace harken::whisper_cpp {

class JsonFile {
 public:
  struct Form {
    std::string model;    // As it was typed.
    bool tokens = false;  // Each passage lists its own.
    bool dtw = false;     // Their `t_dtw` has a time.
  };

  explicit JsonFile(Form form) : form_(std::move(form)) {}

  void add(const Passage& passage);
  // The whole file. The segments of `summary` are not read.
  [[nodiscard]] std::string finish(const EngineInfo& engine, const Settings& settings,
                                   const Transcript& summary) const;

 private:
  Form form_;
  std::string entries_;
};

}  // namespace harken::whisper_cpp
