#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <thread>

#include "base/text_file.h"
#include "bindings.h"
#include "cli/commands.h"
#include "cli/visible.h"
#include "harken/align.h"
#include "harken/error.h"
#include "harken/languages.h"
#include "harken/output.h"
#include "options.h"

namespace harken::python {
namespace {

// Before 3.14, Python ends a daemon thread that wants the GIL back during shutdown by unwinding its
// stack, which aborts the process on the way through C++. Like 3.14, this parks the thread instead.
void take_gil(PyThreadState* state) {
  struct Guard {
    bool unwinding = true;
    ~Guard() {
      while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.unwinding = false;
}

const char* class_name(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "InvalidArgumentError";
    case ErrorCode::bad_input:
      return "BadInputError";
    case ErrorCode::bad_model:
      return "BadModelError";
    case ErrorCode::too_large:
      return "TooLargeError";
    case ErrorCode::io:
      return "FileError";
    case ErrorCode::network:
      return "NetworkError";
    case ErrorCode::no_device:
      return "NoDeviceError";
    case ErrorCode::device_failure:
      return "DeviceError";
    case ErrorCode::out_of_memory:
      return "OutOfMemoryError";
    case ErrorCode::cancelled:
      return "CancelledError";
  }
  return "Error";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](ErrorCode code, std::string_view message) {
    const nb::object type = nb::module_::import_("harken.errors").attr(class_name(code));
    PyErr_SetObject(type.ptr(), to_text(cli::visible_line(message)).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    raise(ErrorCode::out_of_memory, "out of memory; try a smaller model or batch");
  }
}

int run_command(const nb::list& arguments) {
  std::vector<std::string> words;
  for (const nb::handle argument : arguments) {
    words.emplace_back(nb::cast<nb::bytes>(argument).c_str());
  }
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& word : words) pointers.push_back(word.data());
  return cli::run_program(static_cast<int>(pointers.size()), pointers.data());
}

// The file's bytes, and the writer's warnings.
nb::tuple render_file(const std::string& source, const std::string& format, const nb::dict& shape) {
  auto options = from_keywords<OutputOptions>(shape);
  std::vector<std::string> warnings;
  options.on_warning = [&](const std::string& text) { warnings.push_back(text); };
  const std::string file =
      unlocked([&] { return render(parse_transcript(source), parse_format(format), options); });
  nb::list texts;
  for (const std::string& warning : warnings) texts.append(to_text(warning));
  return nb::make_tuple(nb::bytes(file.data(), file.size()), texts);
}

nb::str align_json(const std::string& script, const std::string& heard) {
  return to_text(unlocked(
      [&] { return render(align(parse_script(script), parse_transcript(heard)), Format::json); }));
}

nb::dict language_names() {
  nb::dict names;
  for (const Language& language : languages()) {
    names[to_text(language.code)] = to_text(language.name);
  }
  return names;
}

}  // namespace

nb::object to_array(std::vector<float> values) {
  auto* held = new std::vector<float>(std::move(values));
  const nb::capsule owner(
      held, [](void* pointer) noexcept { delete static_cast<std::vector<float>*>(pointer); });
  return nb::ndarray<nb::numpy, float>(held->data(), {held->size()}, owner).cast();
}

nb::str to_text(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void without_gil(const std::function<void()>& work) {
  std::exception_ptr failure;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  take_gil(state);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace harken::python

NB_MODULE(_core, module) {
  using namespace harken::python;
  // A daemon thread's model outlives the interpreter, through no fault of anyone's.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = HARKEN_VERSION;
  module.def("run_command", run_command);
  module.def("never_destroy", [](nb::handle object) { object.inc_ref(); });
  module.def("render", render_file);
  module.def("align", align_json);
  module.def("check_script", [](const std::string& script) { harken::parse_script(script); });
  module.def("visible", [](const nb::bytes& bytes) {
    return to_text(harken::cli::visible_line({bytes.c_str(), bytes.size()}));
  });
  module.def("decode_text", [](const nb::bytes& bytes) {
    return to_text(harken::base::decode_text({bytes.c_str(), bytes.size()}));
  });
  module.def("languages", language_names);
  bind_jobs(module);
  bind_speech(module);
  bind_archive(module);
  bind_kernels(module);
}
