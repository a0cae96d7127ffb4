#include "cli/dispatch.h"

int main(int argc, char** argv) { return infer::cli::Main(argc, argv); }
