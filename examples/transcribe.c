/* Prints a recording's text as it is found, until Ctrl-C: transcribe FILE [MODEL] */
#include <harken/harken.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int interrupted;

static void on_interrupt(int number) { interrupted = number; }

static int32_t should_cancel(void* user) {
  (void)user;
  return interrupted;
}

static void on_segment(void* user, const harken_segment* segment) {
  fprintf(user, "[%6.2f - %6.2f]%s\n", segment->start, segment->end, segment->text);
}

static void on_log(void* user, int32_t level, const char* message) {
  (void)user;
  fprintf(stderr, "%s%s\n", level == HARKEN_LOG_WARNING ? "warning: " : "", message);
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("usage: transcribe FILE [MODEL]\n", stderr);
    return 2;
  }
  signal(SIGINT, on_interrupt);
  const harken_callbacks callbacks = {.size = sizeof callbacks,
                                      .user = stdout,
                                      .on_segment = on_segment,
                                      .on_log = on_log,
                                      .should_cancel = should_cancel};
  harken_engine_options options;
  harken_engine_options_init(&options, sizeof options);
  options.model = argc > 2 ? argv[2] : NULL;

  harken_engine* engine;
  harken_status status = harken_engine_open(&options, &callbacks, &engine);
  if (status == HARKEN_OK) status = harken_transcribe_file(engine, argv[1], NULL, &callbacks, NULL);
  if (status != HARKEN_OK) fprintf(stderr, "%s\n", harken_last_error());
  harken_engine_close(engine);
  return status == HARKEN_OK ? 0 : 1;
}
