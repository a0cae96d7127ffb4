#ifndef INFER_SRC_PLATFORM_NO_CANCEL_H_
#define INFER_SRC_PLATFORM_NO_CANCEL_H_

#include <pthread.h>

namespace infer {

// While it lives, pthread_cancel waits. It would otherwise unwind through code that lets no
// exception out, which aborts. The request takes effect in the host's own code afterwards.
class NoCancel {
 public:
  NoCancel() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_); }
  ~NoCancel() { pthread_setcancelstate(saved_, nullptr); }
  NoCancel(const NoCancel&) = delete;
  NoCancel& operator=(const NoCancel&) = delete;

 private:
  int saved_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_NO_CANCEL_H_
