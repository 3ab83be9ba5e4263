#include "commands.h"

int main(int argc, char** argv) { return harken::cli::run_program(argc, argv); }
