#ifndef INFER_SRC_IMPORT_KIT_IDIOMS_H_
#define INFER_SRC_IMPORT_KIT_IDIOMS_H_

// The small expansions that nearly every translation uses.

#include "import/kit/arithmetic.h"      // IWYU pragma: export
#include "import/kit/dims.h"            // IWYU pragma: export
#include "import/kit/rearrangements.h"  // IWYU pragma: export
#include "import/kit/refusal.h"         // IWYU pragma: export

#endif  // INFER_SRC_IMPORT_KIT_IDIOMS_H_
