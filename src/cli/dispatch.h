#ifndef INFER_SRC_CLI_DISPATCH_H_
#define INFER_SRC_CLI_DISPATCH_H_

namespace infer::cli {

// The whole command, once in a process. It gives the exit status.
int Main(int argc, char** argv);

}  // namespace infer::cli

#endif  // INFER_SRC_CLI_DISPATCH_H_
