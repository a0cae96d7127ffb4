#ifndef INFER_EXPORT_H_
#define INFER_EXPORT_H_

// Marks what the shared library exports. Everything else in it is hidden.
#ifndef INFER_API
#define INFER_API __attribute__((visibility("default")))
#endif

#endif  // INFER_EXPORT_H_
